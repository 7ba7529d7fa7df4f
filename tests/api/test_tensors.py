"""PyTorch tensors. The tests are skipped without PyTorch, and those on CUDA without a GPU."""

import numpy as np
import pytest

import clearslice

torch = pytest.importorskip("torch")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "float32", "float64"])
@pytest.mark.parametrize("options", [{}, {"method": "bm4d"}, {"sigma_space": 1.5, "sigma_range": 20}])
def test_non_contiguous_tensor_equals_the_array(device, dtype, options, make_steps):
    array = make_steps((40, 50, 90)).astype(dtype)
    if array.dtype.kind == "f":
        array[3, 4, 6] = np.nan
    tensor = torch.from_numpy(array).to(device).permute(2, 0, 1)[::2]
    result = clearslice.denoise(tensor, **options)
    assert (result.device, result.dtype) == (tensor.device, tensor.dtype)
    expected = clearslice.denoise(array.transpose(2, 0, 1)[::2], device=device, **options)
    np.testing.assert_array_equal(result.cpu().numpy(), expected)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_batch_with_gradient_mask_and_guide(device, make_steps):
    array = make_steps((2, 3, 40, 50))
    tensor = torch.tensor(array, device=device, requires_grad=True)
    options = {"batch_axis": 0, "channel_axis": 1}
    result = clearslice.bilateral_filter(tensor, 2, 20, mask=tensor[:, :1] > 30, guide=tensor[0, 0], **options)
    expected = clearslice.bilateral_filter(
        array, 2, 20, mask=array[:, :1] > 30, guide=array[0, 0], device="cpu", **options
    )
    np.testing.assert_allclose(result.cpu().numpy(), expected, atol=1e-2)


@needs_gpu
@pytest.mark.parametrize("sigma_guide", [0, 0.7])
def test_result_is_independent_of_the_previous_call(sigma_guide, make_steps):
    plain = make_steps((300, 400)).astype("float32")
    with_nan = plain.copy()
    with_nan[100, 100] = np.nan
    for array in (with_nan, plain + 1e6, np.full_like(plain, 7), plain * 1e30, plain + 1):
        tensor = torch.from_numpy(array).cuda()
        clearslice.release_memory()
        expected = clearslice.bilateral_filter(tensor, 2, 20, sigma_guide=sigma_guide)
        clearslice.bilateral_filter(torch.from_numpy(plain).cuda(), 2, 20, sigma_guide=sigma_guide)
        clearslice.bilateral_filter(tensor, 2, 20, sigma_guide=sigma_guide, out=tensor)
        np.testing.assert_array_equal(tensor.cpu().numpy(), expected.cpu().numpy())


@needs_gpu
def test_work_is_ordered_on_the_current_stream(make_steps):
    array = make_steps((64, 256, 256))
    source = torch.from_numpy(array).cuda()
    tensor = torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        tensor.copy_(source)
        result = (clearslice.bilateral_filter(tensor, 2, 20) * 2).cpu()
    np.testing.assert_allclose(result.numpy() / 2, clearslice.bilateral_filter(array, 2, 20, device="cpu"), atol=1e-2)
