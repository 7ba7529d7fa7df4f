from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

from numpy.typing import NDArray

class Layout:
    axes: str
    spacing: Sequence[float]
    unit: str
    origin: Sequence[float]
    direction: Sequence[float]
    def __init__(self, other: Layout = ..., /) -> None: ...
    def list_metadata(self) -> list[tuple[str, str]]: ...

class Call:
    def __init__(
        self,
        layout: Layout,
        settings: dict[str, str],
        mask: object,
        guide: object,
        device: str,
        stream: int,
        waits: bool,
        progress: Callable[[float], object] | None,
        /,
    ) -> None: ...

def denoise(array: object, out: object, call: Call, /) -> None: ...
def choose_settings(array: object, call: Call, /) -> dict[str, str]: ...
def estimate_noise(array: object, call: Call, /) -> str: ...
def read_image(path: str | PathLike[str], settings: dict[str, str], /) -> tuple[NDArray[Any], Layout]: ...
def write_image(path: str | PathLike[str], array: object, layout: Layout, overwrite: bool, /) -> None: ...
def release_memory() -> None: ...
def list_filter_options() -> list[str]: ...
