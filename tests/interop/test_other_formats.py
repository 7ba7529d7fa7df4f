"""MGH from NiBabel, WebP from Pillow, and tiled TIFF from tifffile."""

import json

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import clearslice


@pytest.mark.parametrize(("name", "dtype"), [("a.mgh", "u1"), ("a.mgz", "i2"), ("a.mgz", "f4")])
def test_mgh_values_and_geometry(name, dtype, tmp_path, make_array):
    array = make_array((7, 8, 9, 2), dtype)
    affine = np.array([[-1, 0, 0, 10], [0, 0, 3, -20], [0, -2, 0, 30], [0, 0, 0, 1]])
    nibabel.save(nibabel.MGHImage(array, affine), tmp_path / name)
    image = clearslice.read(tmp_path / name)
    np.testing.assert_array_equal(image.array, array.T)
    steps = np.transpose(image.direction) * image.spacing[::-1]
    np.testing.assert_allclose(np.column_stack([steps, image.origin]), affine[:3] * [[-1], [-1], [1]])


@pytest.mark.parametrize(("channel_count", "is_lossless"), [(3, False), (4, True)])
def test_webp_values_and_orientation(channel_count, is_lossless, tmp_path, make_array):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(make_array((20, 30, channel_count), "u1")).save(
        tmp_path / "a.webp", lossless=is_lossless, exif=exif
    )
    with Image.open(tmp_path / "a.webp") as stored:
        np.testing.assert_array_equal(clearslice.read(tmp_path / "a.webp").array, ImageOps.exif_transpose(stored))


@pytest.mark.parametrize(("shape", "axes"), [((3, 2, 100, 150), "ZCYX"), ((100, 150, 3), "YXS")])
def test_tiled_tiff_is_read_by_boxes_and_has_its_levels(shape, axes, tmp_path, make_array, run_command):
    array = make_array(shape)
    is_ome = axes == "ZCYX"
    path = tmp_path / ("a.ome.tif" if is_ome else "a.tif")
    options = {"tile": (32, 48), "compression": "zlib", "photometric": "minisblack" if is_ome else "rgb"}
    with tifffile.TiffWriter(path) as file:
        file.write(array, subifds=1 if is_ome else None, metadata={"axes": axes} if is_ome else None, **options)
        file.write(array[..., ::2, ::2] if is_ome else array[::2, ::2], subfiletype=1, metadata=None, **options)
    expected = np.moveaxis(array, 1, -1) if is_ome else array
    np.testing.assert_array_equal(clearslice.read(path).array, expected)
    assert json.loads(run_command("info", "--json", path))["levels"] == [[75, 50, 3 if is_ome else 1]]
    run_command("convert", path, tmp_path / "crop.npy", f"--crop=50:149,30:99,0:{3 if is_ome else 1}")
    np.testing.assert_array_equal(np.load(tmp_path / "crop.npy"), expected[..., 30:99, 50:149, :])
