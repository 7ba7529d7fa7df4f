"""Opens an array in the viewer, which is a separate process."""

import os
from typing import Any

from ._files import write
from ._options import Spacing, format_options, parse_options


def view(
    array: Any,
    *,
    spacing: Spacing = None,
    unit: str | None = None,
    channel_axis: int | None = None,
    time_axis: int | None = None,
    **options: object,
) -> dict[str, Any]:
    """Opens the viewer, and returns when it is closed. The options are those of its command line.

    Returns:
        The arguments with which `denoise(array, **settings)` gives the result that was shown last.
    """
    # These are slow to import, and rarely needed.
    import shlex
    import subprocess
    import tempfile

    layout: dict[str, Any] = {"spacing": spacing, "unit": unit, "channel_axis": channel_axis, "time_axis": time_axis}
    with tempfile.TemporaryDirectory(prefix="clearslice-") as directory:
        path = os.path.join(directory, "array.nrrd")
        write(path, array, **layout)
        command = [os.path.join(os.path.dirname(__file__), "bin", "clearslice"), path, "--print-settings"]
        command += [f"--{name.replace('_', '-')}={text}" for name, text in format_options(options).items()]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode != 0:
        raise (ValueError if process.returncode == 2 else RuntimeError)(process.stderr.strip())
    settings: dict[str, str] = {}
    for word in shlex.split(process.stdout):
        if word.startswith("--"):
            key = word.removeprefix("--")
        settings[key] = "true" if word.startswith("--") else word
    # Without a filter, the viewer showed the original.
    return parse_options(settings or {"strength": "0"}) | {
        name: value for name, value in layout.items() if value is not None
    }
