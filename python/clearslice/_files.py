"""Reads and writes files, with their geometry and metadata."""

import dataclasses
from os import PathLike
from typing import Any

from . import _core
from ._arrays import check_array, export_array
from ._options import Spacing, format_options, make_layout, override_geometry

Path = str | PathLike[str]


@dataclasses.dataclass(eq=False)
class Image:
    """An array with its geometry. Every function takes one in place of an array.

    `axes` has a letter of "tzyxc" for each axis, and `spacing` a value for (z,) y and x. `origin` is the world x, y
    and z of the first voxel, in `unit`. `direction` has the world unit vectors of the x, y and z axes.
    """

    array: Any
    axes: str
    spacing: tuple[float, ...]
    unit: str
    origin: tuple[float, ...]
    direction: tuple[tuple[float, ...], ...]
    _layout: _core.Layout = dataclasses.field(repr=False)

    @property
    def metadata(self) -> dict[str, str]:
        """The file's other metadata, such as its DICOM attributes. A repeated name has its values on several lines."""
        entries: dict[str, list[str]] = {}
        for name, value in self._layout.list_metadata():
            entries.setdefault(name, []).append(value)
        return {name: "\n".join(values) for name, values in entries.items()}


def unpack_image(source: Any, spacing: Spacing, unit: str | None, **named_axes: int | None) -> tuple[Any, _core.Layout]:
    """Returns the array and the layout of an Image or an array."""
    array = source.array if isinstance(source, Image) else source
    check_array(array, "array")
    if not isinstance(source, Image):
        return array, make_layout(array.shape, spacing, unit, **named_axes)
    for name, axis in named_axes.items():
        if axis is not None:
            raise ValueError(f"{name} is {axis}, but an Image has its own axes, {source.axes!r}")
    layout = _core.Layout(source._layout)
    layout.axes, layout.spacing, layout.unit, layout.origin = source.axes, source.spacing, source.unit, source.origin
    layout.direction = [value for vector in source.direction for value in vector]
    override_geometry(layout, spacing, unit)
    return array, layout


def read(path: Path, **options: object) -> Image:
    """Reads a file, a directory of slices or a "sample:" name into a NumPy array of physical values.

    The options are the command line's input options, such as `series`, `axes` and `raw_size`. Raises OSError.
    """
    array, layout = _core.read_image(path, format_options(options))
    direction = tuple(tuple(layout.direction[i : i + 3]) for i in (0, 3, 6))
    return Image(array, layout.axes, tuple(layout.spacing), layout.unit, tuple(layout.origin), direction, layout)


def write(
    path: Path,
    image: Any,
    *,
    spacing: Spacing = None,
    unit: str | None = None,
    channel_axis: int | None = None,
    time_axis: int | None = None,
    overwrite: bool = False,
) -> None:
    """Writes an Image or an array in the format of the path's extension. Raises OSError.

    An Image of unchanged shape keeps its file's metadata and stored type. The files that it was read from are never
    replaced.
    """
    array, layout = unpack_image(image, spacing, unit, channel_axis=channel_axis, time_axis=time_axis)
    _core.write_image(path, export_array(array, None), layout, overwrite)
