"""Adapts each library's arrays to DLPack. No library is imported before the caller has imported it."""

import functools
import sys
from typing import Any

_TYPE_NAMES = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)} | {"float32", "float64"}
_LEGACY_STREAM = 1
_DLPACK_CUDA = 2
_checked_dtypes: set[object] = set()


_LIBRARY_CLASSES = {
    "torch": "Tensor",
    "numpy.ma": "MaskedArray",
    "numpy": "ndarray",
    "cupy": "ndarray",
    "jax": "Array",
}


@functools.cache
def _find_library(array_type: Any) -> str | None:
    for library, class_name in _LIBRARY_CLASSES.items():
        if issubclass(array_type, getattr(sys.modules.get(library), class_name, ())):
            return library
    return None


def check_array(array: Any, name: str, allows_bool: bool = False) -> None:
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"{name} is a {type(array).__name__}, expected an array that supports DLPack")
    if _find_library(array.__class__) == "numpy.ma":
        raise TypeError(f"{name} is a MaskedArray; pass its data, and the inverse of its mask as mask")
    if array.dtype in _checked_dtypes:
        return
    type_name = getattr(array.dtype, "name", str(array.dtype).removeprefix("torch."))
    if type_name in _TYPE_NAMES:
        _checked_dtypes.add(array.dtype)
    elif not (allows_bool and type_name == "bool"):
        raise TypeError(f"{name} has dtype {type_name}, expected an integer type, float32 or float64")


def get_stream(array: Any) -> int | None:
    """Returns the library's current CUDA stream for the array, or None if the library has none."""
    library = _find_library(array.__class__)
    if library == "torch":
        # PyTorch's compiled code calls this too. torch.cuda.current_stream takes microseconds to construct an object.
        return int(sys.modules["torch"]._C._cuda_getCurrentRawStream(array.get_device())) if array.is_cuda else 0
    if library == "cupy":
        return int(sys.modules["cupy"].cuda.get_current_stream(array.device.id).ptr)
    return None


def is_native(array: Any) -> bool:
    """Whether DLPack can describe the array without a copy."""
    return _find_library(array.__class__) != "numpy" or (array.flags.aligned and array.dtype.isnative)


def export_array(array: Any, stream: int | None) -> object:
    """Returns an object that nanobind imports, and whose contents are ready on the stream."""
    library = _find_library(array.__class__)
    if library == "numpy":
        return array if is_native(array) else array.astype(array.dtype.newbyteorder("="))
    if library == "torch" and (stream is not None or not array.is_cuda):
        return sys.modules["torch"].utils.dlpack.to_dlpack(array.detach() if array.requires_grad else array)
    if array.__dlpack_device__()[0] == _DLPACK_CUDA:
        return array.__dlpack__(stream=stream or _LEGACY_STREAM)
    return array.__dlpack__()


def allocate_like(array: Any) -> Any:
    library = _find_library(array.__class__)
    if library == "jax":
        return array.copy().block_until_ready()
    return (sys.modules[library] if library else array.__array_namespace__()).empty_like(array)


def check_output(out: Any) -> None:
    check_array(out, "out")
    library = _find_library(out.__class__)
    if library == "jax" or (library == "numpy" and not out.flags.writeable):
        raise ValueError(f"out is a read-only {type(out).__name__}")
