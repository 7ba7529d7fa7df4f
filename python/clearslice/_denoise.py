"""Denoising and noise estimation."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

from . import _core
from ._arrays import allocate_like, check_array, check_output, export_array, get_stream, is_native
from ._files import Image, unpack_image
from ._options import Spacing, format_options, parse_options

Array = TypeVar("Array")
Progress = Callable[[float], object] | None

_OPTION_NAMES = {key.replace("-", "_") for key in _core.list_filter_options()}


def _make_call(
    layout: _core.Layout, stream: int | None, options: dict[str, Any], device: str = "auto", progress: Progress = None
) -> _core.Call:
    if unknown := options.keys() - _OPTION_NAMES:
        raise TypeError(
            f"unexpected keyword argument {min(unknown)!r}; the options are {', '.join(sorted(_OPTION_NAMES))}"
        )
    extras: dict[str, object] = {}
    for name in ("mask", "guide"):
        value = options.get(name)
        if value is not None and not isinstance(value, str | os.PathLike):
            array = options.pop(name).array if isinstance(value, Image) else options.pop(name)
            check_array(array, name, allows_bool=True)
            extras[name] = export_array(array, stream)
    return _core.Call(
        layout,
        format_options(options),
        extras.get("mask"),
        extras.get("guide"),
        device,
        stream or 0,
        stream is None,
        progress,
    )


@contextlib.contextmanager
def _store_noise_model(options: dict[str, Any]) -> Iterator[None]:
    """Replaces the mapping options["noise_model"] by the path of a temporary file."""
    import tempfile  # slow to import, and rarely needed

    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(options["noise_model"], file)
        file.flush()
        options["noise_model"] = file.name
        yield


def denoise(
    array: Array,
    *,
    method: str = "bilateral",
    strength: float = 1.0,
    spacing: Spacing = None,
    unit: str | None = None,
    channel_axis: int | None = None,
    time_axis: int | None = None,
    batch_axis: int | None = None,
    mask: Any = None,
    out: Any = None,
    device: str = "auto",
    progress: Progress = None,
    **options: Any,
) -> Array:
    """Denoises a 2D or 3D array, with the settings that are not given chosen from its noise.

    Args:
        array: A NumPy, PyTorch, CuPy or JAX array with the axes (z,) y, x, or an Image.
        method: "bilateral" or "bm4d".
        strength: Multiplies the noise level; 0 returns the input.
        spacing: The voxel size along (z,) y, x, in `unit`, such as "mm".
        channel_axis: The axis of channels. Three or four are filtered jointly, and others separately.
        time_axis: The axis of frames, which share one noise model.
        batch_axis: The axis of independent items.
        mask: An array or a file whose zeros mark voxels that are left unchanged and have no weight.
        out: Receives the result. It may be `array`.
        device: For an array in host memory: "auto", "cpu", "cuda" or "cuda:N".
        progress: Receives a fraction from 0 to 1. An exception that it raises cancels the call.
        **options: The command line's filter options with underscores, such as `sigma_space="1.5mm"`. `guide` may be an
            array, and `noise_model` a result of estimate_noise.

    Returns:
        The result, with the shape, dtype, device and type of `array`. It has no gradient.
    """
    voxels, layout = unpack_image(
        array, spacing, unit, channel_axis=channel_axis, time_axis=time_axis, batch_axis=batch_axis
    )
    if out is not None:
        check_output(out)
    result = allocate_like(voxels) if out is None else out
    stream = get_stream(voxels)
    options.update(method=method, strength=strength, mask=mask)
    destination = export_array(result, stream)
    with _store_noise_model(options) if isinstance(options.get("noise_model"), Mapping) else contextlib.nullcontext():
        _core.denoise(export_array(voxels, stream), destination, _make_call(layout, stream, options, device, progress))
    if not is_native(result):
        result[...] = destination
    return cast(Array, dataclasses.replace(array, array=result) if isinstance(array, Image) else result)


def bilateral_filter(
    array: Array,
    sigma_space: object,
    sigma_range: object,
    *,
    spacing: Spacing = None,
    channel_axis: int | None = None,
    out: Any = None,
    **options: Any,
) -> Array:
    """The textbook bilateral filter. The other arguments are those of `denoise`.

    `sigma_space` is in pixels of the finest axis, or a length such as "1.5mm". `sigma_range` is in the array's values.
    """
    return denoise(
        array,
        sigma_space=sigma_space,
        sigma_range=sigma_range,
        spacing=spacing,
        channel_axis=channel_axis,
        out=out,
        **options,
    )


def _prepare_inspection(
    array: Any,
    spacing: Spacing = None,
    unit: str | None = None,
    channel_axis: int | None = None,
    time_axis: int | None = None,
    **options: Any,
) -> tuple[object, _core.Call]:
    voxels, layout = unpack_image(array, spacing, unit, channel_axis=channel_axis, time_axis=time_axis)
    stream = get_stream(voxels)
    return export_array(voxels, stream), _make_call(layout, stream, options)


def choose_settings(array: Any, **arguments: Any) -> dict[str, Any]:
    """Returns the options that `denoise` would use with these arguments, which repeat its result without the search."""
    return parse_options(_core.choose_settings(*_prepare_inspection(array, **arguments)))


def estimate_noise(array: Any, **arguments: Any) -> dict[str, Any]:
    """Returns the noise model that `clearslice noise --json` prints.

    It takes the `spacing`, `channel_axis`, `time_axis`, `mask` and `noise_region` of `denoise`.
    """
    return cast(dict[str, Any], json.loads(_core.estimate_noise(*_prepare_inspection(array, **arguments))))
