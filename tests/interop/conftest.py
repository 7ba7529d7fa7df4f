import subprocess
from pathlib import Path

import numpy as np
import pytest

import clearslice

PROGRAM = Path(clearslice.__file__).parent / "bin" / "clearslice"


def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.filterwarnings("ignore"))  # the other programs' own warnings


@pytest.fixture
def make_array():
    def make_random_array(shape, dtype="u2"):
        return np.random.default_rng(0).uniform(1, 120, shape).astype(dtype)

    return make_random_array


@pytest.fixture
def start_command():
    return lambda *arguments: subprocess.Popen(
        [PROGRAM, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


@pytest.fixture
def run_command(start_command):
    """Returns a function that returns the output, or the error message if `status` is not 0."""

    def run_program(*arguments, status=0):
        with start_command(*arguments) as process:
            output, message = process.communicate()
        assert process.returncode == status, message
        assert status == 0 or message.count("\n") == 1, message
        return message if status else output

    return run_program
