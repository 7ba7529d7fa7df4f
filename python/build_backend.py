"""A PEP 517 back end. `./run wheel` installs the pinned compiler and libraries, which pip cannot."""

import shutil
import subprocess
from pathlib import Path


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    output = subprocess.run(["bash", "run", "wheel"], check=True, stdout=subprocess.PIPE, text=True).stdout
    return Path(shutil.copy(output.splitlines()[-1], wheel_directory)).name
