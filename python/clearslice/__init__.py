"""Denoise images and volumes in NumPy, PyTorch, CuPy and JAX arrays, on the CPU or an NVIDIA GPU."""

from ._core import release_memory
from ._denoise import bilateral_filter, choose_settings, denoise, estimate_noise
from ._files import Image, read, write
from ._viewer import view

__all__ = [
    "Image",
    "bilateral_filter",
    "choose_settings",
    "denoise",
    "estimate_noise",
    "read",
    "release_memory",
    "view",
    "write",
]
