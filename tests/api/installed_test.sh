#!/usr/bin/env bash
# installed_test.sh BUILD EXAMPLE: installs BUILD, and builds and runs EXAMPLE against that tree.
set -euo pipefail
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
cd "$directory"

cmake --install "$1" --prefix "$directory/prefix" >/dev/null
cmake -S "$2" -B example -G Ninja "-DCMAKE_PREFIX_PATH=$directory/prefix"
cmake --build example
prefix/bin/clearslice convert sample:head input.nii --crop 60:120,80:140,90:120
example/denoise-example input.nii example.npy | grep sigma-range
prefix/bin/clearslice filter input.nii command.npy
cmp example.npy command.npy
