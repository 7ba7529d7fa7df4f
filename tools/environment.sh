# shellcheck shell=bash
# Manages the conda-forge environments of ./run. Each directory name includes a hash of the package list, so clones
# share an environment and a changed list creates a new one. They are stored outside the checkout because the
# compilers do not support spaces in their installation path.

cache=${CLEARSLICE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/clearslice}
list_directory=${root:?}/third_party/environment
micromamba_release=2.3.3-0

log_step() { printf '==> %s\n' "$*" >&2; }
exit_with_error() {
  printf 'run: %s\n' "$*" >&2
  exit 1
}

fetch_micromamba() {
  local platform url published
  case $(uname -sm) in
    "Linux x86_64") platform=linux-64 ;;
    "Linux aarch64") platform=linux-aarch64 ;;
    *) exit_with_error "there is no pinned environment for $(uname -sm); use cmake --preset default" ;;
  esac
  url=https://github.com/mamba-org/micromamba-releases/releases/download/$micromamba_release/micromamba-$platform
  log_step "Fetching micromamba from $url"
  if ! curl -fsSL -o "$1.part" "$url" || ! published=$(curl -fsSL "$url.sha256"); then
    rm -f "$1.part"
    exit_with_error "could not fetch micromamba; put micromamba, mamba or conda on PATH"
  fi
  if ! sha256sum --check --status <<<"${published%%[[:space:]]*}  $1.part"; then
    rm -f "$1.part"
    exit_with_error "the download from $url does not match its published SHA-256 checksum"
  fi
  chmod +x "$1.part"
  mv "$1.part" "$1"
}

# run_installer create|install PREFIX LIST...
run_installer() {
  local subcommand=$1 target=$2 installer packages
  shift 2
  if ! installer=$(type -P micromamba || type -P mamba || type -P conda); then
    installer=$cache/micromamba
    [[ -x $installer ]] || fetch_micromamba "$installer"
  fi
  mapfile -t packages < <(grep -hv '^\(#\|$\)' "$@")
  # An empty CONDA_OVERRIDE_CUDA stops the solver from limiting cuda-version to the installed driver's version.
  # Building needs no driver, and at run time an old driver causes a fallback to the CPU.
  # Output goes to a log file, because --quiet would also suppress errors.
  if ! CONDA_OVERRIDE_CUDA='' MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$cache/mamba} \
    "$installer" "$subcommand" --yes --prefix "$target" --override-channels --channel conda-forge "${packages[@]}" \
    >"$cache/install.log" 2>&1; then
    tail -n 40 "$cache/install.log" >&2
    exit_with_error "${installer##*/} could not $subcommand $target; its complete output is in $cache/install.log"
  fi
}

hash_package_list() { grep -v '^\(#\|$\)' "$list_directory/$1.txt" | sha256sum | cut -c1-10; }

# ensure_environment NAME: installs environment NAME if it is missing, and sets $prefix. The stamp file is written
# last, so an interrupted installation is repeated.
ensure_environment() {
  prefix=$(realpath -m "$cache/$1-$(hash_package_list "$1")")
  [[ ! -e $prefix/complete ]] || return 0
  mkdir -p "$cache"
  {
    flock 8
    if [[ ! -e $prefix/complete ]]; then
      log_step "Installing the $1 environment from conda-forge into $prefix"
      rm -rf "$prefix"
      run_installer create "$prefix" "$list_directory/$1.txt"
      touch "$prefix/complete"
    fi
  } 8>"$cache/lock"
}

ensure_toolchain() {
  ensure_environment cuda
  cuda_toolkit=$prefix
  ensure_environment build
  toolchain=$prefix
}

ensure_test_packages() {
  local stamp
  stamp=$toolchain/test-$(hash_package_list test)
  [[ ! -e $stamp ]] || return 0
  {
    flock 8
    log_step "Installing the test libraries"
    mv "$toolchain/complete" "$toolchain/changing"
    run_installer install "$toolchain" "$list_directory/build.txt" "$list_directory/test.txt"
    mv "$toolchain/changing" "$toolchain/complete"
    touch "$stamp"
  } 8>"$cache/lock"
}

run_with_toolchain() {
  env -u CUDA_PATH -u CUDA_HOME -u CFLAGS -u CXXFLAGS -u CPPFLAGS -u LDFLAGS -u CUDAFLAGS \
    PATH="$toolchain/bin:$PATH" CMAKE_PREFIX_PATH="$toolchain" \
    CC="$toolchain/bin/gcc" CXX="$toolchain/bin/g++" \
    CUDAHOSTCXX="$cuda_toolkit/bin/g++" CUDACXX="$cuda_toolkit/bin/nvcc" CUDAToolkit_ROOT="$cuda_toolkit" \
    CCACHE_DIR="${CCACHE_DIR:-$cache/ccache}" CCACHE_BASEDIR="$root" CCACHE_NOHASHDIR=1 "$@"
}

has_virtual_display() {
  type -P Xvfb xvfb-run xauth xdotool >/dev/null && compgen -G '/usr/lib*/*/libGLX_mesa.so.0' >/dev/null
}

# Without Xvfb and xdotool the window tests are skipped, or fail if CI is set.
ensure_virtual_display() {
  ! has_virtual_display || return 0
  local packages=(xvfb xauth xdotool libgl1-mesa-dri libglx-mesa0) sudo_command=()
  ((EUID == 0)) || sudo_command=(sudo -n)
  if type -P apt-get >/dev/null && "${sudo_command[@]}" true 2>/dev/null; then
    log_step "Installing a virtual display for the window tests: ${packages[*]}"
    "${sudo_command[@]}" apt-get update -qq >&2
    "${sudo_command[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >&2
  elif ! type -P Xvfb xdotool >/dev/null; then
    log_step "The window tests will be skipped: they need ${packages[*]}"
  fi
}
