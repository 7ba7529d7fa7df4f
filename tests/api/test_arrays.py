"""Denoising of NumPy arrays, against the command line."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clearslice

TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float32", "float64", ">i2", ">f4"]


@pytest.mark.parametrize("dtype", TYPES)
def test_each_type_equals_the_command_line(dtype, make_steps, run_filter):
    array = make_steps((9, 30, 41)).astype(dtype)
    result = clearslice.bilateral_filter(array, 1.2, 25, spacing=(2, 1, 0.8))
    assert result.dtype == array.dtype
    expected = run_filter(array, "--sigma-space=1.2", "--sigma-range=25", "--spacing=0.8,1,2")
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("method", ["bilateral", "bm4d"])
@pytest.mark.parametrize(
    ("shape", "channel_axis", "axes"), [((24, 50, 60), None, "zyx"), ((90, 80, 3), -1, "yxc"), ((90, 80, 2), 2, "yxc")]
)
def test_automatic_settings_equal_the_command_line(method, shape, channel_axis, axes, make_steps, run_filter):
    array = make_steps(shape)
    result = clearslice.denoise(array, method=method, channel_axis=channel_axis)
    np.testing.assert_array_equal(result, run_filter(array, f"--method={method}", f"--axes={axes}"))
    assert np.std(result - make_steps(shape, sigma=0)) < 4


def test_filter_equals_the_formula():
    array = np.array([[0, 10, 50]], np.float64)
    weights = np.exp(-0.5 * np.array([1, 0, 1]) - 0.5 * ((array[0] - 10) / 30) ** 2)
    weights *= 1 + 2 * np.exp(-0.5)  # the clamped rows above and below repeat the row
    result = clearslice.bilateral_filter(array, 1, 30, radius=1, shape="box")
    assert result[0, 1] == pytest.approx(weights @ array[0] / weights.sum(), abs=1e-9)


def make_unaligned(array):
    records = np.zeros(array.shape, [("pad", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


@pytest.mark.parametrize(
    "rearrange",
    [np.asfortranarray, np.flip, make_unaligned, lambda a: a[::2, 3:, ::-3], lambda a: np.broadcast_to(a[0], a.shape)],
)
def test_strides_do_not_affect_the_result(rearrange, make_steps):
    array = rearrange(make_steps((20, 40, 150)))
    expected = clearslice.bilateral_filter(np.array(array, order="C"), 1, 20)
    np.testing.assert_array_equal(clearslice.bilateral_filter(array, 1, 20), expected)
    out = np.zeros((*array.shape, 2), np.float32)
    clearslice.bilateral_filter(array, 1, 20, out=out[..., 1])
    np.testing.assert_array_equal(out, np.stack([np.zeros_like(expected), expected], -1))


def test_channels_first_batch_has_independent_items(make_steps):
    items = [make_steps((70, 60, 3), sigma) for sigma in (3, 12)]
    result = clearslice.denoise(np.stack(items).transpose(0, 3, 1, 2).copy(), batch_axis=0, channel_axis=1)
    for item, actual in zip(items, result, strict=True):
        np.testing.assert_array_equal(actual.transpose(1, 2, 0), clearslice.denoise(item, channel_axis=-1))


def test_output_may_be_the_input(make_steps):
    array = make_steps((3, 40, 40))
    expected = clearslice.bilateral_filter(array, 1, 20, time_axis=0)
    assert clearslice.bilateral_filter(array, 1, 20, time_axis=0, out=array) is array
    np.testing.assert_array_equal(array, expected)
    with pytest.raises(ValueError, match="overlaps"):
        clearslice.bilateral_filter(array, 1, 20, time_axis=0, temporal=True, out=array)


def test_mask_guide_and_time_equal_the_command_line(make_steps, run_filter, tmp_path):
    array, guide = make_steps((5, 40, 50)), make_steps((40, 50), 1)
    mask = np.random.default_rng(1).random((40, 50)) > 0.3
    np.save(tmp_path / "mask.npy", mask.astype("u1"))
    np.save(tmp_path / "guide.npy", guide)
    options = ["--axes=tyx", "--sigma-space=2", "--sigma-range=15", f"--mask={tmp_path}/mask.npy"]
    result = clearslice.bilateral_filter(array, 2, 15, time_axis=0, mask=mask, guide=guide)
    np.testing.assert_array_equal(result, run_filter(array, *options, f"--guide={tmp_path}/guide.npy"))
    np.testing.assert_array_equal(result[:, ~mask], array[:, ~mask])
    result = clearslice.bilateral_filter(array, 2, 15, time_axis=0, mask=tmp_path / "mask.npy", temporal=True)
    np.testing.assert_array_equal(result, run_filter(array, *options, "--temporal"))


def test_settings_and_noise_model_repeat_the_result(make_steps):
    array = make_steps((200, 200))
    model = clearslice.estimate_noise(array)
    assert model["sigma"][0] == pytest.approx(8, rel=0.1)
    repeated = clearslice.denoise(array, noise_model=model, **clearslice.choose_settings(array))
    np.testing.assert_array_equal(repeated, clearslice.denoise(array))


def test_noise_free_data_gives_a_warning():
    with pytest.warns(UserWarning, match="no noise"):
        assert clearslice.denoise(np.ones((40, 40)), method="bm4d").min() == 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"array": [[1.0]]}, TypeError, "array is a list"),
        ({"array": np.zeros((4, 4), "f2")}, TypeError, "dtype float16"),
        ({"array": np.zeros((4, 0))}, ValueError, r"shape \(4, 0\)"),
        ({"array": np.zeros((2, 2, 2, 2))}, ValueError, "4 spatial axes"),
        ({"sigma_space": -1}, ValueError, "sigma_space.*-1"),
        ({"strength": float("nan")}, ValueError, "strength.*nan"),
        ({"method": "median"}, ValueError, "method.*median"),
        ({"method": "bm4d", "radius": 3}, ValueError, "radius is 3"),
        ({"sigma": 1}, TypeError, "'sigma'"),
        ({"spacing": (1, 2, 3)}, ValueError, "spacing.*3 values"),
        ({"spacing": (1, 0)}, ValueError, "spacing 0"),
        ({"channel_axis": 2}, ValueError, "channel_axis is 2"),
        ({"mask": np.ones((3, 8))}, ValueError, r"mask: shape \(3, 8\)"),
        ({"out": np.zeros((8, 8), "f4")}, ValueError, "out.*float32"),
        ({"out": np.broadcast_to(0.0, (8, 8))}, ValueError, "read-only"),
        ({"device": "tpu"}, ValueError, "tpu"),
    ],
)
def test_bad_argument_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        clearslice.denoise(**{"array": np.zeros((8, 8))} | arguments)


def test_threads_get_their_own_results(make_steps):
    arrays = [make_steps((12, 60, 60), sigma) for sigma in range(1, 9)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda array: clearslice.bilateral_filter(array, 1.5, 10), arrays))
    for array, result in zip(arrays, results, strict=True):
        np.testing.assert_array_equal(result, clearslice.bilateral_filter(array, 1.5, 10))


def test_interrupt_cancels_a_long_call(make_steps):
    fractions = []

    def send_interrupt(fraction):
        fractions.append(fraction)
        if len(fractions) == 1:
            threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT)).start()

    with pytest.raises(KeyboardInterrupt):
        clearslice.bilateral_filter(make_steps((100, 200, 200)), 8, 20, device="cpu", progress=send_interrupt)
    assert 0 <= fractions[-1] < 1


def test_import_loads_no_array_library_and_no_driver():
    script = "import sys, clearslice; print(sorted({'numpy', 'torch'} & sys.modules.keys()), "
    script += "'libcuda.' in open('/proc/self/maps').read())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] False\n"


def test_integer_photon_counts_get_a_warning():
    counts = np.random.default_rng(0).poisson(0.2 + 0.2 * (np.indices((160, 192))[0] < 80)).astype(np.uint8)
    with pytest.warns(UserWarning, match="float32"):
        clearslice.denoise(counts)
    assert clearslice.denoise(counts.astype(np.float32)).mean() == pytest.approx(0.3, abs=0.02)
