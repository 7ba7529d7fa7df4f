"""Files that h5py writes and reads."""

import json

import h5py
import hdf5plugin
import numpy as np
import pytest

import clearslice

SHAPE = (9, 21, 35)
CHUNKS = {"chunks": (4, 8, 16)}
LAYOUTS = {
    "contiguous": {},
    "uncompressed": CHUNKS,
    "gzip": CHUNKS | {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "lzf": CHUNKS | {"compression": "lzf"},
    "scale-offset": CHUNKS | {"scaleoffset": 0},
    "blosc": CHUNKS | dict(hdf5plugin.Blosc()),
    "bzip2": CHUNKS | dict(hdf5plugin.BZip2()),
    "lz4": CHUNKS | dict(hdf5plugin.LZ4(nbytes=300)),
    "zstd": CHUNKS | dict(hdf5plugin.Zstd()),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scan.h5"


def write_dataset(path, array, name="data", **options):
    with h5py.File(path, "a") as file:
        file.create_dataset(name, data=array, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_values_and_missing_chunks(layout, path, make_array):
    expected = make_array(SHAPE)
    expected[8:] = 7
    with h5py.File(path, "w") as file:
        file.create_dataset("a/b", SHAPE, "u2", fillvalue=7, **LAYOUTS[layout])[:8] = expected[:8]
    np.testing.assert_array_equal(clearslice.read(path).array, expected)


@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "i4", "u8", "f2", ">f4", "f8"])
def test_types(dtype, path, make_array):
    write_dataset(path, make_array(SHAPE, dtype), **LAYOUTS["gzip"])
    np.testing.assert_array_equal(clearslice.read(path).array, make_array(SHAPE, dtype))


def test_dataset_is_selected_by_name(path, make_array, run_command):
    write_dataset(path, make_array(SHAPE), "raw")
    write_dataset(path, make_array((5, 6)), "results/small")
    assert "/results/small, 5 x 6" in run_command("filter", path, path.with_suffix(".tif"), status=2)
    for name in ("/results/small", "results/small", 2):
        assert clearslice.read(path, series=name).array.shape == (5, 6)


def test_data_exchange_projections_are_frames(path, make_array):
    with h5py.File(path, "w") as file:
        file["exchange/data_white"] = make_array((20, 21, 35))
        file["exchange/data"] = make_array(SHAPE)
        file["exchange/theta"] = np.arange(9.0)
        for axis in "xy":
            size = file.create_dataset(f"measurement/instrument/detector/actual_pixel_size_{axis}", data=0.65)
            size.attrs["units"] = "microns"
    image = clearslice.read(path)
    assert (image.axes, image.array.shape, image.spacing, image.unit) == ("tyx", SHAPE, (0.65, 0.65), "um")


def test_nexus_signal_has_its_coordinates(path, make_array):
    with h5py.File(path, "w") as file:
        file["entry/instrument/flat"] = make_array((20, 21, 35))
        file["entry/instrument/volume"] = make_array(SHAPE)
        group = file.create_group("entry/data")
        group.attrs.update(NX_class="NXdata", signal="counts", axes=["z", "y", "x"])
        group["counts"] = h5py.SoftLink("/entry/instrument/volume")
        for name, values in {"z": 3 + 2 * np.arange(9.0), "y": np.arange(22) / 2, "x": -np.arange(35) / 4}.items():
            group.create_dataset(name, data=values).attrs["units"] = "mm"
    image = clearslice.read(path)
    assert (image.array.shape, image.spacing, image.origin, image.unit) == (SHAPE, (2, 0.5, 0.25), (0, 0.25, 3), "mm")
    assert image.direction[0] == (-1, 0, 0)


def test_imaris_padding_geometry_and_channels(tmp_path, make_array, run_command):
    def set_attributes(group, **values):
        group.attrs.update({name: np.frombuffer(str(value).encode(), "S1") for name, value in values.items()})

    array = make_array((2, 2, *SHAPE))
    with h5py.File(tmp_path / "scan.ims", "w") as file:
        for level, frame, channel in np.ndindex(2, 2, 2):
            volume = array[frame, channel, :: level + 1, :: level + 1, :: level + 1]
            group = file.create_group(f"DataSet/ResolutionLevel {level}/TimePoint {frame}/Channel {channel}")
            set_attributes(group, **dict(zip(["ImageSizeZ", "ImageSizeY", "ImageSizeX"], volume.shape, strict=True)))
            group.create_dataset("Data", data=np.pad(volume, (0, 3)), compression="gzip", **CHUNKS)
        extents = {"ExtMin0": 10, "ExtMax0": 27.5, "ExtMin1": 0, "ExtMax1": 21, "ExtMin2": 0, "ExtMax2": 18}
        set_attributes(file.create_group("DataSetInfo/Image"), Unit="um", **extents)
        for channel, name in enumerate(["Nuclei", "Actin"]):
            set_attributes(file.create_group(f"DataSetInfo/Channel {channel}"), Name=name, Color="0 1 0")
    image = clearslice.read(tmp_path / "scan.ims")
    np.testing.assert_array_equal(image.array, np.moveaxis(array, 1, -1))
    assert (image.spacing, image.origin, image.unit) == ((2, 1, 0.5), (10.25, 0.5, 1), "um")
    assert json.loads(run_command("info", "--json", tmp_path / "scan.ims"))["levels"] == [[18, 11, 5]]


def test_missing_filter_is_named(path, make_array, run_command):
    write_dataset(path, make_array(SHAPE), **CHUNKS, **hdf5plugin.Bitshuffle())
    assert "/data: the HDF5 filter 32008" in run_command("info", path, status=1)


def test_corrupt_chunk_and_truncated_file_are_named(path, make_array, run_command):
    write_dataset(path, make_array(SHAPE), **LAYOUTS["gzip"])
    with h5py.File(path) as file:
        offset = file["data"].id.get_chunk_info_by_coord((4, 8, 16)).byte_offset
    contents = bytearray(path.read_bytes())
    contents[offset + 20] ^= 1
    path.write_bytes(contents)
    assert "the chunk at (4, 8, 16): the Fletcher-32 checksum" in run_command("info", path, status=1)
    path.write_bytes(contents[:-100])
    assert "truncated" in run_command("info", path, status=1)


def write_link(path, kind, target):
    with h5py.File(path, "w") as file:
        if kind == "external":
            file["data"] = h5py.ExternalLink(target, "data")
        else:
            layout = h5py.VirtualLayout(SHAPE, "u2")
            layout[:] = h5py.VirtualSource(target, "data", SHAPE)
            file.create_virtual_dataset("data", layout)


@pytest.mark.parametrize("kind", ["external", "virtual"])
def test_links_stay_inside_the_directory_and_must_exist(kind, tmp_path, make_array, run_command):
    (tmp_path / "scan" / "frames").mkdir(parents=True)
    path = tmp_path / "scan" / "master.h5"
    for target in (tmp_path / "private.h5", tmp_path / "scan" / "frames" / "1.h5"):
        write_dataset(target, make_array(SHAPE))
    write_link(path, kind, "frames/1.h5")
    np.testing.assert_array_equal(clearslice.read(path).array, make_array(SHAPE))
    assert "over the input" in run_command("convert", path, path.parent / "frames" / "1.h5", "--force", status=1)
    write_link(path.parent / "indirect.h5", "external", "../private.h5")
    for target in ("../private.h5", str(tmp_path / "private.h5"), "indirect.h5"):
        write_link(path, kind, target)
        assert "outside the dataset's directory" in run_command("info", path, status=1)
    write_link(path, kind, "frames/2.h5")
    assert "the linked file frames/2.h5" in run_command("info", path, status=1)


def test_output_is_a_chunked_dataset_with_its_spacing(path, make_array):
    expected = make_array((2, 70, 20, 150, 2), "f4")
    expected[:, :64, :, :64] = 0
    clearslice.write(path, expected, spacing=(3, 2, 0.5), unit="mm", time_axis=0, channel_axis=4)
    with h5py.File(path) as file:
        dataset = file["data"]
        np.testing.assert_array_equal(dataset, expected)
        assert (dataset.chunks, dataset.compression) == ((1, 64, 20, 64, 1), "gzip")
        assert [axis.label for axis in dataset.dims] == list("tzyxc")
        np.testing.assert_allclose(dataset.attrs["element_size_um"], (3000, 2000, 500))
