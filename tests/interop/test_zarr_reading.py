"""Stores that zarr-python and ngff-zarr write."""

import json
import shutil

import ngff_zarr
import numcodecs
import numpy as np
import pytest
import zarr
from zarr import codecs

import clearslice

SHAPE = (9, 21, 35)
LAYOUTS = {
    "v2 blosc": {"zarr_format": 2, "compressors": numcodecs.Blosc("lz4", shuffle=2)},
    "v2 zlib, Fortran order": {"zarr_format": 2, "compressors": numcodecs.Zlib(), "order": "F"},
    "v2 lz4, shuffle": {"zarr_format": 2, "compressors": numcodecs.LZ4(), "filters": [numcodecs.Shuffle(2)]},
    "v2 bz2, nested": {
        "zarr_format": 2,
        "compressors": numcodecs.BZ2(),
        "chunk_key_encoding": {"name": "v2", "separator": "/"},
    },
    "v3 zstd": {},
    "v3 uncompressed, big-endian": {"compressors": None, "serializer": codecs.BytesCodec(endian="big")},
    "v3 gzip, checksum": {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]},
    "v3 transposed": {"filters": [codecs.TransposeCodec(order=(2, 0, 1))]},
    "v3 shards": {"shards": (8, 16, 32), "compressors": codecs.BloscCodec()},
    "v3 shards, index first": {"shards": {"shape": (4, 24, 16), "index_location": "start"}},
}


def edit_json(path, change):
    metadata = json.loads(path.read_text())
    change(metadata)
    path.write_text(json.dumps(metadata))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_values_and_missing_chunks(layout, tmp_path, make_array, run_command):
    expected = make_array(SHAPE)
    expected[:, 8:, :16] = expected[8:] = 7  # these chunks are not stored
    path = tmp_path / "array.zarr"
    zarr.create_array(path, data=expected, chunks=(4, 8, 16), fill_value=7, **LAYOUTS[layout])
    np.testing.assert_array_equal(clearslice.read(path).array, expected)
    run_command("convert", path, tmp_path / "crop.npy", "--crop=13:33,7:18,3:9")
    np.testing.assert_array_equal(np.load(tmp_path / "crop.npy"), expected[3:9, 7:18, 13:33])


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("dtype", ["?", "i1", ">i2", "u4", "i8", "f2", "f4", ">f8"])
def test_types_and_their_fill_values(version, dtype, tmp_path, make_array):
    fill_value = {"b": True, "i": -3, "u": 3, "f": np.nan}[np.dtype(dtype).kind]
    array = zarr.create_array(
        tmp_path, shape=(6, 10), dtype=dtype, chunks=(4, 4), fill_value=fill_value, zarr_format=version
    )
    array[:4] = make_array((4, 10), dtype)
    np.testing.assert_array_equal(clearslice.read(tmp_path).array, array[:])


def write_pyramid(path, array, version="0.5"):
    image = ngff_zarr.to_ngff_image(
        array,
        dims=["t", "c", "z", "y", "x"],
        scale={"t": 1, "c": 1, "z": 2000, "y": 0.5, "x": 0.25},
        translation={"t": 0, "c": 0, "z": 3000, "y": -4, "x": 5},
        axes_units={"z": "nanometer", "y": "micrometer", "x": "micrometer"},
    )
    method = ngff_zarr.Methods.ITKWASM_BIN_SHRINK
    ngff_zarr.to_ngff_zarr(path, ngff_zarr.to_multiscales(image, [2], method, chunks=8), version=version)


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_ome_axes_units_and_translation(version, tmp_path, make_array):
    array = make_array((2, 3, 8, 20, 30))
    write_pyramid(tmp_path / "image.ome.zarr", array, version)
    image = clearslice.read(tmp_path / "image.ome.zarr")
    assert (image.axes, image.unit) == ("tzyxc", "um")
    np.testing.assert_array_equal(image.array, np.moveaxis(array, 1, -1))
    np.testing.assert_allclose([image.spacing, image.origin], [(2, 0.5, 0.25), (5, -4, 3)])
    reduced_path = next((tmp_path / "image.ome.zarr").glob("scale1/*/"))
    np.testing.assert_allclose(clearslice.read(reduced_path).spacing, (4, 1, 0.5))


def test_array_of_a_group_is_selected_by_name(tmp_path, make_array, run_command):
    group = zarr.open_group(tmp_path, attributes={"mean": np.nan}, zarr_format=2)
    group.create_array("raw/volume", data=make_array(SHAPE))
    expected = make_array((5, 6, 7))
    group.create_array("movie", data=expected, attributes={"_ARRAY_DIMENSIONS": ["time", "lat", "lon"]})
    assert "raw/volume" in run_command("filter", tmp_path, tmp_path / "out.tif", status=2)
    image = clearslice.read(tmp_path, series="movie")
    assert image.axes == "tyx"
    np.testing.assert_array_equal(image.array, expected)


@pytest.mark.parametrize("layout", ["v2 blosc", "v3 zstd", "v3 uncompressed, big-endian", "v3 shards"])
def test_truncated_chunk_is_named(layout, tmp_path, make_array, run_command):
    zarr.create_array(tmp_path, data=make_array(SHAPE), chunks=(4, 8, 16), **LAYOUTS[layout])
    name = "0.1.0" if layout.startswith("v2") else "c/0/1/0"
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-9])
    assert f"{tmp_path}: chunk {name}: " in run_command("info", tmp_path, status=1)


def test_missing_codec_is_named(tmp_path, make_array, run_command):
    zarr.create_array(tmp_path, data=make_array(SHAPE), zarr_format=2, compressors=numcodecs.LZMA())
    assert "codec 'lzma' is not supported" in run_command("info", tmp_path, status=1)


def test_missing_level_is_named(tmp_path, make_array, run_command):
    write_pyramid(tmp_path / "image.zarr", make_array((1, 1, 8, 20, 30)))
    shutil.rmtree(tmp_path / "image.zarr" / "scale1")
    assert "'scale1/image', which is missing" in run_command("info", tmp_path / "image.zarr", status=1)


@pytest.mark.parametrize("kind", ["relative", "absolute", "link"])
def test_metadata_cannot_leave_the_store(kind, tmp_path, make_array, run_command):
    store = tmp_path / "image.zarr"
    write_pyramid(store, make_array((1, 1, 8, 20, 30)))
    shutil.copytree(store / "scale0" / "image", tmp_path / "private")
    (store / "link").symlink_to(tmp_path / "private")
    path = {"relative": "../private", "absolute": str(tmp_path / "private"), "link": "link"}[kind]
    edit_json(
        store / "zarr.json", lambda root: root["attributes"]["ome"]["multiscales"][0]["datasets"][0].update(path=path)
    )
    assert "outside the dataset's directory" in run_command("info", store, status=1)
