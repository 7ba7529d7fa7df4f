"""Our stores, as zarr-python and ngff-zarr read them."""

import ngff_zarr
import numpy as np
import pytest
import zarr

import clearslice

FILTER = ("--sigma-space=1", "--sigma-range=30")


def read_files(store):
    paths = (path for path in store.rglob("*") if path.is_file() and not path.name.startswith("."))
    return {path.relative_to(store): path.read_bytes() for path in paths}


def halve(array, axes):
    for axis in axes:
        count = array.shape[axis]
        array = (array.take(range(0, count, 2), axis) + array.take(np.arange(1, count + 1, 2), axis, mode="clip")) / 2
    return array


@pytest.mark.parametrize(
    ("shape", "dtype", "spacing", "halved_axes"),
    [
        ((71, 130, 531), "u2", (1, 1, 1), [(0, 1, 2), (0, 1, 2)]),
        ((5, 1100, 70), "f4", (3, 1, 1), [(1, 2), (1, 2), (0, 1, 2)]),
        ((1031, 1100), "i1", (1, 1), [(0, 1)] * 3),
    ],
)
def test_pyramid_is_valid_and_has_block_means(shape, dtype, spacing, halved_axes, tmp_path, make_array):
    expected = make_array(shape, dtype)
    expected[..., :64, :64] = 0
    clearslice.write(tmp_path / "out.zarr", expected, spacing=spacing, unit="um")
    images = ngff_zarr.from_ngff_zarr(tmp_path / "out.zarr", validate=True).images
    assert len(images) == len(halved_axes) + 1
    assert (tuple(images[0].scale.values()), images[0].axes_units["x"]) == (spacing, "micrometer")
    np.testing.assert_array_equal(images[0].data, expected)
    group = zarr.open_group(tmp_path / "out.zarr", mode="r")
    for level, axes in enumerate(halved_axes, 1):
        mean = halve(group[str(level - 1)][:].astype(float), axes)
        np.testing.assert_allclose(group[str(level)][:], mean, atol=1e-4 if dtype == "f4" else 0.5)
        assert images[level].translation["x"] == (2**level - 1) / 2


def test_channel_styles_and_time_step_are_kept(tmp_path, make_array, run_command):
    array = make_array((2, 2, 3, 20, 300))
    channels = [
        {"label": name, "color": colour, "window": {"min": 0, "max": 65535, "start": 5, "end": 90}}
        for name, colour in [('DAPI "a"', "0000FF"), ("GFP", "00FF80")]
    ]
    axes = [{"name": "t", "type": "time", "unit": "minute"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space"} for name in "zyx"]
    dataset = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [2, 1, 1, 1, 1]}]}
    attributes = {"multiscales": [{"axes": axes, "datasets": [dataset]}], "omero": {"channels": channels}}
    zarr.open_group(tmp_path / "in.zarr", attributes=attributes, zarr_format=2).create_array("0", data=array)
    run_command("convert", tmp_path / "in.zarr", tmp_path / "out.ome.zarr")
    image = ngff_zarr.from_ngff_zarr(tmp_path / "out.ome.zarr", validate=True).images[0]
    np.testing.assert_array_equal(image.data, array)
    assert (image.scale["t"], image.axes_units["t"]) == (120, "second")
    assert zarr.open_group(tmp_path / "out.ome.zarr").attrs["ome"]["omero"]["channels"] == channels


@pytest.mark.parametrize("part_count", [4, 9])
def test_concurrent_parts_equal_the_single_run(part_count, tmp_path, make_array, run_command, start_command):
    source = tmp_path / "in.npy"
    np.save(source, make_array((2, 140, 40, 300)))
    # BM4D sums integers. The bilateral filter's rounding depends on its tiles, so its integer results can differ by 1.
    options = ("--method=bm4d", "--noise-sigma=10")
    run_command("filter", source, tmp_path / "single.zarr", *options)
    arguments = ("filter", source, tmp_path / "parts.zarr", *options)
    for process in [start_command(*arguments, f"--part={k}/{part_count}") for k in range(1, part_count)]:
        assert process.communicate() and process.returncode == 0
    assert "unfinished" in run_command("info", tmp_path / "parts.zarr", status=1)
    with pytest.raises(FileNotFoundError):
        zarr.open(tmp_path / "parts.zarr", mode="r")
    run_command(*arguments, f"--part={part_count}/{part_count}")
    assert read_files(tmp_path / "parts.zarr") == read_files(tmp_path / "single.zarr")
    assert "other data or settings" in run_command(*arguments, "--strength=2", "--part=1/2", status=1)


def test_layer_in_a_temporary_file_gives_the_same_store(tmp_path, make_array, run_command):
    np.save(tmp_path / "in.npy", make_array((66, 500, 700), "u1"))
    run_command("convert", tmp_path / "in.npy", tmp_path / "memory.zarr")
    run_command("convert", tmp_path / "memory.zarr", tmp_path / "file.zarr", "--memory=40M")
    assert read_files(tmp_path / "file.zarr") == read_files(tmp_path / "memory.zarr")


def test_only_a_store_is_replaced_and_never_the_input(tmp_path, make_array, run_command):
    source, store = tmp_path / "in.npy", tmp_path / "out.zarr"
    np.save(source, make_array((4, 20, 300)))
    (store / "notes").mkdir(parents=True)
    assert "not a Zarr store" in run_command("convert", source, store, "--force", status=1)
    (store / "notes").rmdir()
    run_command("convert", source, store)
    assert "--force" in run_command("convert", source, store, status=1)
    assert "over the input" in run_command("convert", store / "1", store, "--force", status=1)
    run_command("convert", source, f"{store}/", "--force", "--crop=0:9,0:9,0:2")
    assert sorted(path.name for path in store.iterdir()) == ["0", "zarr.json"]
    assert sorted(tmp_path.iterdir()) == [source, store]


def test_batch_repeats_a_store_only_when_a_chunk_has_changed(tmp_path, make_array, run_command):
    array = zarr.create_array(tmp_path / "in.zarr", data=make_array((4, 20, 30)))
    arguments = ("filter", tmp_path / "in.zarr", "--output-dir", tmp_path / "out", *FILTER)
    run_command(*arguments)
    run_command(*arguments)
    array[:] = 5
    run_command(*arguments, "--force")
    assert (clearslice.read(tmp_path / "out" / "in.ome.zarr").array == 5).all()
