#!/usr/bin/env bash
# wheel_test.sh BUILD SOURCE PYTHON: packs BUILD as ./run wheel does, and uses that wheel in a new virtual environment.
set -euo pipefail
build=$1 source=$2 python=$3
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
cd "$directory"

tree=$("$source/tools/package.sh" "$build" "$CMAKE_PREFIX_PATH" "${CUDAToolkit_ROOT:?}")
wheel=$("$source/tools/wheel.sh" "$build" "$tree" "${python%/bin/*}" "$directory")
"$python" -m venv --system-site-packages environment
environment/bin/pip install --quiet --no-index "$wheel"
environment/bin/clearslice convert sample:head input.nii --crop 60:120,80:140,90:120
environment/bin/python -c '
import clearslice
assert clearslice.denoise(clearslice.read("input.nii")).array.shape == (30, 60, 60)
assert "libclearslice-stdc++" in open("/proc/self/maps").read()'
# A unique symbol under its usual name would be shared with the libstdc++ of PyTorch.
nm --dynamic environment/lib/python*/site-packages/clearslice/lib/libclearslice-stdc++.so.6 |
  awk '$2 == "u" && $3 !~ /^clearslice/ { exit 1 }'
