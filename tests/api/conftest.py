import subprocess
from pathlib import Path

import numpy as np
import pytest

import clearslice


@pytest.fixture
def make_steps():
    """Returns a function that makes float32 bands of 40 and 80, with Gaussian noise."""

    def make_array(shape, sigma=8):
        noise = np.random.default_rng(0).normal(0, sigma, shape)
        return (40 + np.indices(shape)[1] // 13 % 2 * 40 + noise).clip(0).astype(np.float32)

    return make_array


@pytest.fixture
def run_command():
    program = Path(clearslice.__file__).parent / "bin" / "clearslice"
    return lambda *arguments: subprocess.check_output([program, *arguments], text=True)


@pytest.fixture
def run_filter(tmp_path, run_command):
    def filter_array(array, *options):
        np.save(tmp_path / "input.npy", array)
        run_command("filter", tmp_path / "input.npy", tmp_path / "output.npy", "--force", *options)
        return np.load(tmp_path / "output.npy").reshape(array.shape)

    return filter_array
