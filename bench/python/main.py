"""Times the Python package beside its peers, in one process. A peer that is not installed is left out."""

import functools
import importlib.util
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import clearslice

RADIUS = 5
SIGMA_SPACE = 2.5
SIGMA_RANGE = 25


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def measure_ms(function: Callable[[], object], run_count: int = 7) -> float:
    def measure_once() -> float:
        start = time.perf_counter()
        function()
        return 1000 * (time.perf_counter() - start)

    return statistics.median(measure_once() for _ in range(run_count))


def print_row(label: str, ms: float, own_ms: float | None = None) -> None:
    print(f"{label:52} {ms:10.3f} ms" + (f" {ms / own_ms:8.1f}x" if own_ms else ""), flush=True)


def make_steps(*shape: int) -> Any:
    steps = 100 + np.arange(shape[-1]) // 37 % 2 * 60
    return (steps + 10 * np.random.default_rng(0).standard_normal(shape, np.float32)).astype(np.float32)


def apply_filter(array: Any, **options: Any) -> Any:
    return clearslice.bilateral_filter(array, SIGMA_SPACE, SIGMA_RANGE, radius=RADIUS, **options)


def time_joint_channels() -> None:
    """Prints the time for each value, relative to four channels."""
    for shape, radius in (((500, 1000), 2), ((500, 1000), 5), ((32, 128, 128), 3)):
        times = {}
        for count in (4, 6, 9, 32, 200):
            options: dict[str, Any] = {"radius": radius, "channel_axis": -1, "channels": "joint", "device": "cpu"}
            array = make_steps(*shape, count)
            denoise = functools.partial(clearslice.bilateral_filter, array, radius / 2, 20 * count**0.5, **options)
            times[count] = measure_ms(denoise, 3) / count
        ratios = ", ".join(f"{count}: {ms / times[4]:.1f}x" for count, ms in times.items())
        print(f"{shape}, radius {radius}, joint channels {ratios}", flush=True)


def time_host_arrays() -> None:
    image = make_steps(2160, 3840)
    own_ms = measure_ms(lambda: apply_filter(image, device="cpu"))
    print_row("3840x2160 float32, radius 5, on the CPU", own_ms)
    if is_installed("cv2"):
        import cv2

        print_row(
            "  OpenCV", measure_ms(lambda: cv2.bilateralFilter(image, 2 * RADIUS + 1, SIGMA_RANGE, SIGMA_SPACE)), own_ms
        )
    if is_installed("skimage"):
        from skimage.restoration import denoise_bilateral

        print_row(
            "  scikit-image",
            measure_ms(lambda: denoise_bilateral(image, 2 * RADIUS + 1, SIGMA_RANGE, SIGMA_SPACE), 1),
            own_ms,
        )
    volume = make_steps(200, 300, 301)
    for label, array in (
        ("32x32", make_steps(32, 32)),
        ("301x300x200", volume),
        ("the same in Fortran order", np.asfortranarray(volume)),
    ):
        print_row(
            f"{label}, radius 2",
            measure_ms(functools.partial(clearslice.bilateral_filter, array, 0.8, 25, device="cpu")),
        )
    print_row("301x300x200, automatic settings", measure_ms(lambda: clearslice.denoise(volume, device="cpu"), 3))

    cube = make_steps(64, 64, 64)
    own_ms = measure_ms(lambda: clearslice.denoise(cube, method="bm4d", noise_sigma=10, device="cpu"))
    print_row("64x64x64, BM4D", own_ms)
    if is_installed("bm4d"):
        import bm4d

        print_row("  the bm4d package", measure_ms(lambda: bm4d.bm4d(cube, 10), 1), own_ms)


def time_sizes() -> None:
    """Prints the time of each function for a tiny volume, a usual one, and ten times that."""
    volumes = [make_steps(*shape) for shape in ((8, 16, 16), (40, 256, 256), (400, 256, 256))]
    with tempfile.TemporaryDirectory() as directory:
        path = f"{directory}/volume.nii"

        def write_and_read(array: Any) -> None:
            clearslice.write(path, array, overwrite=True)
            clearslice.read(path)

        functions: dict[str, Callable[[Any], object]] = {
            "bilateral_filter": lambda array: clearslice.bilateral_filter(array, 1, 25),
            "  strided": lambda array: clearslice.bilateral_filter(array.T, 1, 25),
            "  with a mask": lambda array: clearslice.bilateral_filter(array, 1, 25, mask=array > 90),
            "  with a guide": lambda array: clearslice.bilateral_filter(array, 1, 25, guide=array),
            "  as a batch": lambda array: clearslice.bilateral_filter(array, 1, 25, batch_axis=0),
            "  as a time series": lambda array: clearslice.bilateral_filter(array, 1, 25, time_axis=0, temporal=True),
            "denoise": clearslice.denoise,
            "  by BM4D": lambda array: clearslice.denoise(array, method="bm4d"),
            "estimate_noise": clearslice.estimate_noise,
            "write": lambda array: clearslice.write(path, array, overwrite=True),
            "  and read": write_and_read,
        }
        print(f"{'ms for':20}" + "".join(f"{volume.shape!s:>18}" for volume in volumes))
        for label, function in functions.items():
            times = (measure_ms(functools.partial(function, volume), 3) for volume in volumes)
            print(f"{label:20}" + "".join(f"{ms:18.2f}" for ms in times), flush=True)


def synchronise_after(function: Callable[[], object]) -> Callable[[], object]:
    import torch

    function()
    return lambda: (function(), torch.cuda.synchronize())


def compare_with_monai() -> None:
    """MONAI's window is a box with a radius of 2.5 sigma_space."""
    import torch
    from monai.networks.layers import BilateralFilter

    for shape, radius in (((2160, 3840), 5), *(((512, 512, 512), radius) for radius in (2, 3, 5))):
        tensor = torch.from_numpy(make_steps(*shape)).cuda()
        sigmas = (radius / 2.5 - 0.01, SIGMA_RANGE)
        own = functools.partial(clearslice.bilateral_filter, tensor, *sigmas, radius=radius, shape="box")
        peer = functools.partial(BilateralFilter.apply, tensor[None, None], *sigmas, False)
        own_ms = measure_ms(synchronise_after(own))
        print_row(f"{shape} CUDA tensor, box of radius {radius}", own_ms)
        difference = (own() - peer()).abs().max()
        print_row(f"  MONAI, which differs by up to {difference:.1g}", measure_ms(synchronise_after(peer)), own_ms)


def time_cuda_tensors() -> None:
    import torch

    tensor = torch.from_numpy(make_steps(2160, 3840)).cuda()
    own_ms = measure_ms(synchronise_after(lambda: apply_filter(tensor, shape="box")), 101)
    print_row("3840x2160 float32 CUDA tensor, box of radius 5", own_ms)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        synchronise_after(lambda: apply_filter(tensor, shape="box"))()
    print_row("  its kernels", sum(event.self_device_time_total for event in profile.key_averages()) / 2000)
    queue_calls = synchronise_after(lambda: [apply_filter(tensor, shape="box").shape for _ in range(100)])
    print_row("  each of 100 consecutive calls", measure_ms(queue_calls) / 100)
    if is_installed("kornia"):
        from kornia.filters import bilateral_blur

        peer = synchronise_after(
            lambda: bilateral_blur(tensor[None, None], 2 * RADIUS + 1, SIGMA_RANGE, (SIGMA_SPACE,) * 2)
        )
        print_row("  kornia", measure_ms(peer), own_ms)
    small = tensor[:32, :32].contiguous()
    print_row("32x32 CUDA tensor", measure_ms(synchronise_after(lambda: apply_filter(small)), 1001))
    print_row("  torch.neg, for comparison", measure_ms(synchronise_after(small.neg), 1001))
    free_bytes = torch.cuda.mem_get_info()[0]
    measure_memory_growth(small)
    print(f"  and {(free_bytes - torch.cuda.mem_get_info()[0]) // 1024} KiB on the GPU")


def measure_memory_growth(array: Any) -> None:
    def read_resident_kib() -> int:
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * resource.getpagesize() // 1024

    start_kib = read_resident_kib()
    for _ in range(10_000):
        apply_filter(array)
    print(f"10,000 calls add {read_resident_kib() - start_kib} KiB of resident memory")


def main() -> None:
    for script in ("pass", "import clearslice"):
        print_row(
            f"python -c '{script}'",
            measure_ms(functools.partial(subprocess.run, [sys.executable, "-c", script], check=True)),
        )
    time_host_arrays()
    time_joint_channels()
    time_sizes()
    measure_memory_growth(make_steps(32, 32))
    if is_installed("torch") and importlib.import_module("torch").cuda.is_available():
        time_cuda_tensors()
        if is_installed("monai") and is_installed("monai._C"):
            compare_with_monai()


if __name__ == "__main__":
    main()
