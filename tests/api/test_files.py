"""Files, the viewer, and the manual's examples."""

import dataclasses
import json
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import clearslice


@pytest.fixture
def scan_path(tmp_path, run_command):
    run_command("convert", "sample:head", tmp_path / "scan.nii", "--crop=60:120,80:130,90:120")
    return tmp_path / "scan.nii"


def test_image_keeps_its_geometry_and_equals_the_command_line(scan_path, tmp_path, run_command):
    image = clearslice.read(scan_path)
    assert (image.array.shape, image.axes, image.unit, image.origin) == ((30, 50, 60), "zyx", "mm", (-31.5, -41.5, 0))
    clearslice.write(tmp_path / "python.nrrd", clearslice.denoise(image))
    run_command("filter", scan_path, tmp_path / "command.nrrd")
    actual, expected = (clearslice.read(tmp_path / name) for name in ("python.nrrd", "command.nrrd"))
    np.testing.assert_array_equal(actual.array, expected.array)
    assert (actual.origin, actual.spacing, actual.direction) == (image.origin, image.spacing, image.direction)


def test_scaled_values_are_physical_and_keep_their_stored_type(scan_path, tmp_path, run_command):
    stored = clearslice.read(scan_path).array
    header = bytearray(scan_path.read_bytes())
    header[112:120] = np.array([0.5, -100], "<f4").tobytes()  # scl_slope and scl_inter
    scan_path.write_bytes(header)
    image = clearslice.read(scan_path)
    np.testing.assert_array_equal(image.array, stored * np.float32(0.5) - 100)
    clearslice.write(tmp_path / "copy.nii", dataclasses.replace(image, spacing=(3, 2, 1)))
    assert json.loads(run_command("info", "--json", tmp_path / "copy.nii"))["type"] == "int16"
    copy = clearslice.read(tmp_path / "copy.nii")
    np.testing.assert_array_equal(copy.array, image.array)
    assert copy.spacing == (3, 2, 1)


def test_array_is_written_with_its_spacing_and_metadata_is_listed(tmp_path):
    array = np.arange(2 * 6 * 8, dtype="u2").reshape(2, 6, 8)
    clearslice.write(tmp_path / "stack.tif", array, spacing=(0.5, 0.25), unit="um", channel_axis=0)
    image = clearslice.read(tmp_path / "stack.tif")
    assert (image.axes, image.spacing, image.unit) == ("yxc", (0.5, 0.25), "um")
    np.testing.assert_array_equal(image.array, array.transpose(1, 2, 0))
    clearslice.write(tmp_path / "slice.dcm", array[0])
    assert clearslice.read(tmp_path / "slice.dcm").metadata["(0028,0011) Columns"] == "8"


def test_files_are_not_replaced_by_accident(scan_path, tmp_path):
    image = clearslice.read(scan_path)
    with pytest.raises(OSError, match="overwrite"):
        clearslice.write(scan_path, image.array)
    with pytest.raises((OSError, ValueError), match="input"):
        clearslice.write(scan_path, image, overwrite=True)
    with pytest.raises(OSError, match=r"missing\.nii"):
        clearslice.read(tmp_path / "missing.nii")
    with pytest.raises(OSError, match=r"missing\.nii"):
        clearslice.denoise(image, sigma_space=1, sigma_range=5, mask=tmp_path / "missing.nii")


@pytest.fixture
def virtual_display(monkeypatch, tmp_path):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")) and "CI" not in os.environ:
        pytest.skip("Xvfb and xdotool are not installed")
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"], stdout=subprocess.PIPE, text=True
    ) as server:
        monkeypatch.setenv("DISPLAY", ":" + server.stdout.readline().strip())
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
        monkeypatch.setenv("CLEARSLICE_TEST_STATE", str(tmp_path / "state"))
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        yield tmp_path / "state"
        server.terminate()


def wait_for_state(path, text):
    deadline = time.monotonic() + 90
    while not (path.exists() and text in (state := path.read_text()) and "settled=true" in state):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return dict(line.split("=", 1) for line in state.splitlines())


@pytest.mark.parametrize("channel_count", [2, 3])
def test_view_returns_the_settings_that_the_user_ended_with(channel_count, virtual_display, make_steps):
    array = make_steps((channel_count, 64, 64))
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(clearslice.view, array, spacing=(2, 1), channel_axis=0, window="800x600")
        try:
            state = wait_for_state(virtual_display, "flags=--sigma")
            window = subprocess.check_output(["xdotool", "search", "--class", "clearslice"], text=True).split()[-1]
            left, top = (int(value) + 5 for value in state["at BM3D"].split(",")[:2])
            subprocess.run(
                f"xdotool windowfocus {window} mousemove --window {window} {left} {top} sleep 0.3 click 1".split(),
                check=True,
            )
            wait_for_state(virtual_display, "method=bm4d")
        finally:
            subprocess.run(["xdotool", "key", "ctrl+q"], check=True)
    assert future.result() == {"method": "bm4d", "spacing": (2, 1), "channel_axis": 0}
    assert clearslice.denoise(array, **future.result()).shape == array.shape
    assert state["sigma-range"] == clearslice.choose_settings(array, spacing=(2, 1), channel_axis=0)["sigma_range"]


def test_examples_of_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[2] / "docs" / "library.md").read_text()
    names = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        if "torch" not in example and "clearslice.view" not in example:
            exec(example, names)
    assert np.std(names["clean"] - 100) < 2
    assert (tmp_path / "clean.nii.gz").exists()
