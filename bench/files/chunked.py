"""Times whole-volume reads and writes of Zarr and HDF5 beside their peers, with equal chunks and codecs."""

import functools
import json
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tensorstore
import zarr

import clearslice

# Each peer has a function that writes the volume to a path, and one that reads our file.
Peers = dict[str, tuple[Callable[[Path], object], Callable[[], object]]]


def remove_output(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def measure_median_ms(function: Callable[[], object], output: Path | None = None) -> float:
    times = []
    for _ in range(5):
        if output:
            remove_output(output)
        start = time.perf_counter()
        function()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def time_format(path: Path, volume: Any, peers: Peers) -> None:
    own_write_ms = measure_median_ms(lambda: clearslice.write(path, volume), path)
    own_read_ms = measure_median_ms(lambda: clearslice.read(path))
    print(f"{path.suffix:6}{'Clearslice':14}{own_write_ms:8.0f} ms{'':7}{own_read_ms:8.0f} ms")
    output = path.with_stem("peer")
    for name, (write, read) in peers.items():
        write_ms, read_ms = measure_median_ms(functools.partial(write, output), output), measure_median_ms(read)
        columns = (
            f"{ms:8.0f} ms{ms / own_ms:6.1f}x" for ms, own_ms in [(write_ms, own_write_ms), (read_ms, own_read_ms)]
        )
        print(f"{'':6}{name:14}{''.join(columns)}")


def time_zarr(path: Path, volume: Any) -> None:
    """Clearslice also writes the reduced levels, and the peers do not."""

    def read_metadata() -> Any:
        return json.loads((path / "0" / "zarr.json").read_text())

    def write_with_zarr(output: Path) -> None:
        output.mkdir()
        (output / "zarr.json").write_text(json.dumps(read_metadata()))
        zarr.open_array(output, mode="r+")[:] = volume

    def open_with_tensorstore(directory: Path, **specification: object) -> Any:
        store = {"driver": "file", "path": str(directory)}
        return tensorstore.open(
            {"driver": "zarr3", "kvstore": store, "context": {"file_io_sync": False}, **specification}
        ).result()

    def write_with_tensorstore(output: Path) -> None:
        open_with_tensorstore(output, metadata=read_metadata(), create=True).write(volume).result()

    peers: Peers = {
        "zarr-python": (write_with_zarr, lambda: zarr.open_array(path / "0", mode="r")[:]),
        "tensorstore": (write_with_tensorstore, lambda: open_with_tensorstore(path / "0").read().result()),
    }
    time_format(path, volume, peers)


def time_hdf5(path: Path, volume: Any) -> None:
    def write_with_h5py(output: Path) -> None:
        with h5py.File(output, "w") as file:
            file.create_dataset("data", data=volume, chunks=(64, 64, 64), shuffle=True, compression=1)

    def read_with_h5py() -> Any:
        with h5py.File(path) as file:
            return file["data"][:]

    time_format(path, volume, {"h5py": (write_with_h5py, read_with_h5py)})


def main() -> None:
    shape = (400, 512, 512)
    steps = 9000 + np.arange(shape[-1]) // 37 % 2 * 6000
    volume = (steps + 300 * np.random.default_rng(0).standard_normal(shape, np.float32)).astype(np.uint16)
    print(f"512x512x400 uint16{'write':>13}{'read':>18}")
    with tempfile.TemporaryDirectory() as directory:
        time_zarr(Path(directory, "volume.zarr"), volume)
        time_hdf5(Path(directory, "volume.h5"), volume)


if __name__ == "__main__":
    main()
