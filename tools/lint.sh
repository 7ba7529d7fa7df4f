#!/usr/bin/env bash
# lint.sh lint|format LINT_PREFIX TOOLCHAIN_PREFIX CUDA_PREFIX [FILE...]: implements ./run lint and ./run format.
set -euo pipefail
mode=$1 tools=$2/bin toolchain=$3 cuda_toolkit=$4
shift 4
cd "$(dirname "$0")/.."

if (($#)); then
  files=("$@")
else
  mapfile -t files < <(git ls-files --cached --others --exclude-standard '*.cpp' '*.hpp' '*.cu' '*.cuh')
fi

if [[ $mode == format ]]; then
  exec "$tools/clang-format" -i "${files[@]}"
fi
"$tools/clang-format" --dry-run --Werror "${files[@]}"
(($#)) || tools/check_includes.sh
(($#)) || git ls-files -z run '*/run' '*.sh' '*.bash' | xargs -0 "$tools/shellcheck" --external-sources
if (($# == 0)); then
  mapfile -t python_files < <(git ls-files --cached --others --exclude-standard '*.py' '*.pyi')
  "$tools/ruff" format --check --quiet "${python_files[@]}"
  "$tools/ruff" check --quiet "${python_files[@]}"
  printf '%s\n' "${python_files[@]}" | grep -v '^tests/' | xargs -d '\n' "$tools/mypy" --no-error-summary
fi

# Clang reads the pinned GCC's standard library.
triple=$("$toolchain/bin/g++" -dumpmachine)
common=("--target=$triple" "--sysroot=$toolchain/$triple/sysroot" "-isystem$toolchain/include" -Wno-unknown-warning-option)
run_parallel() { xargs -r -d '\n' -P "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@" 2>&1 | sed '/ warnings\? generated/d'; }
list_with_suffix() { printf '%s\n' "${files[@]}" | sed -n "/\\.$1\$/p"; }

# Prints each source's unity file, or the source itself if it has none.
list_translation_units() {
  local source unity_files
  mapfile -t unity_files < <(sed -n 's|^ *"file": "\(.*/Unity/[^"]*\)".*|\1|p' build/compile_commands.json)
  while read -r source; do
    grep -lF -- "$PWD/$source\"" "${unity_files[@]}" || echo "$source"
  done | sort -u
}

status=0
list_with_suffix cpp | list_translation_units | run_parallel -n 1 "$tools/clang-tidy" --quiet -p build "${common[@]/#/--extra-arg=}" \
  "--extra-arg=--gcc-toolchain=$toolchain" || status=1
# Clang rejects nvcc's options, so kernels have their own. Its CUDA wrapper includes a cuRAND header, which is stubbed.
mkdir -p build/lint && touch build/lint/curand_mtgp32_kernel.h
list_with_suffix cu | run_parallel -I{} "$tools/clang-tidy" --quiet {} -- "${common[@]}" -I. -Ibuild/lint -std=c++20 -xcuda --cuda-host-only \
  "--gcc-toolchain=$cuda_toolkit" "--cuda-path=$cuda_toolkit/targets/$(uname -m)-linux" \
  "-isystem$cuda_toolkit/targets/$(uname -m)-linux/include/cccl" \
  -nocudalib -Wno-unknown-cuda-version || status=1
exit "$status"
