"""CuPy and JAX arrays. The tests are skipped without those packages."""

import numpy as np
import pytest

import clearslice


@pytest.mark.parametrize("module", ["cupy", "jax.numpy"])
@pytest.mark.parametrize("options", [{}, {"method": "bm4d"}, {"sigma_space": 1.5, "sigma_range": 20}])
def test_result_has_the_type_and_device_of_the_input(module, options, make_steps):
    array = make_steps((40, 50, 90))
    source = pytest.importorskip(module).asarray(array).transpose(2, 0, 1)[::2]
    result = clearslice.denoise(source, **options)
    assert (type(result), result.device, result.dtype) == (type(source), source.device, source.dtype)
    device = "cpu" if source.__dlpack_device__()[0] == 1 else "cuda"
    expected = clearslice.denoise(array.transpose(2, 0, 1)[::2], device=device, **options)
    np.testing.assert_array_equal(result.tolist(), expected)
