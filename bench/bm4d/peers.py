"""peers.py PEER INPUT.npy OUTPUT.npy SIGMA: runs another BM3D or BM4D on white noise, and prints its time in ms."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]


def measure_ms(function: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    function()
    return 1000 * (clock() - start)


def run_vapoursynth(namespace: str, noisy: Samples, sigma: float) -> tuple[Samples, float]:
    """Returns the result of both stages and the time for one frame. The CPU plug-in gets one frame for each core."""
    import vapoursynth as vs

    height, width = noisy.shape
    blank = vs.core.std.BlankClip(width=width, height=height, format=vs.GRAYS, length=1)
    frame = blank.get_frame(0).copy()
    np.copyto(np.asarray(frame[0]), noisy / 255)
    source = blank.std.ModifyFrame(blank, lambda **_: frame).std.Loop(10_000)
    # Its sigma has a scale of its own; this factor gives the highest PSNR on Set12.
    options = {"sigma": 1.44 * sigma, "block_step": 3, "bm_range": 16}
    denoise = getattr(vs.core, namespace).BM3D
    clip = denoise(source, ref=denoise(source, **options), **options)
    if namespace == "bm3dcpu":
        frame_count = len(os.sched_getaffinity(0))
        with ThreadPoolExecutor(frame_count) as executor:
            ms = measure_ms(lambda: list(executor.map(clip.get_frame, range(frame_count)))) / frame_count
    else:
        indices = iter(range(1, clip.num_frames))
        ms = statistics.median(measure_ms(lambda: clip.get_frame(next(indices))) for _ in range(11))
    return np.array(clip.get_frame(0)[0], np.float32) * np.float32(255), ms


def run_bm4d(noisy: Samples, sigma: float) -> tuple[Samples, float]:
    """Returns the result and the CPU time of all threads."""
    import bm4d

    results: list[Samples] = []
    ms = measure_ms(lambda: results.append(bm4d.bm4d(noisy, sigma).astype(np.float32)), time.process_time)
    return np.ascontiguousarray(results[0]), ms


def main() -> None:
    peer, input_path, output_path, sigma = sys.argv[1:]
    noisy = np.load(input_path).squeeze()
    result, ms = run_bm4d(noisy, float(sigma)) if peer == "bm4d" else run_vapoursynth(peer, noisy, float(sigma))
    np.save(output_path, result)
    print(ms, end="")


if __name__ == "__main__":
    main()
