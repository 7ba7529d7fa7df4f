#!/usr/bin/env bash
# Runs the installation step of ./run with a mock installer that fails.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
cat >"$directory/micromamba" <<'END'
#!/bin/sh
echo "nothing provides the package; driver version: [${CONDA_OVERRIDE_CUDA-detected}]"
exit 1
END
chmod +x "$directory/micromamba"

export PATH=$directory:$PATH CLEARSLICE_CACHE=$directory/cache CONDA_OVERRIDE_CUDA=12.8
# shellcheck source=tools/environment.sh
source "$root/tools/environment.sh"
if output=$(ensure_environment cuda 2>&1); then
  exit_with_error "a failed installation was reported as a success"
fi
grep -F "nothing provides the package; driver version: []" <<<"$output"
