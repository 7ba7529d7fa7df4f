"""Converts keyword arguments to and from the text of command-line options."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _core

Spacing = float | Sequence[float] | None


def format_value(value: object) -> str:
    if type(value) in (str, int, float):  # the checks for abstract classes are slow
        return str(value)
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0:
        return ",".join(map(format_value, value))
    return str(value.item() if hasattr(value, "item") else value).lower()


def format_options(options: Mapping[str, object]) -> dict[str, str]:
    return {name: format_value(value) for name, value in options.items() if value is not None}


def parse_value(text: str) -> Any:
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return True if text == "true" else text


def parse_options(options: Mapping[str, str]) -> dict[str, Any]:
    paths = ("mask", "guide", "noise-model")
    return {key.replace("-", "_"): text if key in paths else parse_value(text) for key, text in options.items()}


@functools.lru_cache(typed=True)
def _name_axes(shape: tuple[int, ...], **named_axes: int | None) -> str:
    letters = [""] * len(shape)
    for name, axis in named_axes.items():
        if axis is None:
            continue
        if not -len(shape) <= axis < len(shape) or letters[axis]:
            raise ValueError(f"{name} is {axis}, which is not a free axis of shape {shape}")
        letters[axis] = name[0]
    count = letters.count("")
    if count not in (2, 3):
        raise ValueError(
            f"array has {count} spatial axes in shape {shape}, expected 2 or 3; "
            "name the others with channel_axis, time_axis or batch_axis"
        )
    spatial = iter("zyx"[-count:])
    return "".join(letter or next(spatial) for letter in letters)


def make_layout(shape: Sequence[int], spacing: Spacing, unit: str | None, **named_axes: int | None) -> _core.Layout:
    """`named_axes` are channel_axis, time_axis and batch_axis. The other axes are (z,) y and x."""
    layout = _core.Layout()
    layout.axes = _name_axes(tuple(shape), **named_axes)
    override_geometry(layout, spacing, unit)
    return layout


def override_geometry(layout: _core.Layout, spacing: Spacing, unit: str | None) -> None:
    if spacing is not None:
        values = spacing if isinstance(spacing, Iterable) else [spacing] * (3 if "z" in layout.axes else 2)
        try:
            layout.spacing = [float(value) for value in values]
        except (TypeError, ValueError):
            raise TypeError(f"spacing is {spacing!r}, expected a number or one for each spatial axis") from None
    if unit is not None:
        layout.unit = unit
