#!/usr/bin/env bash
# package.sh BUILD TOOLCHAIN_PREFIX CUDA_PREFIX [DIST]: implements ./run package. Without DIST, it prints the directory
# that it would archive.
set -euo pipefail
build=$1 toolchain=$2 cuda_toolkit=$3 dist=${4:-}
name=clearslice-$("$build/bin/clearslice" --version | cut -d' ' -f2)-linux-$(uname -m)
stage=$build/stage/$name
rm -rf "$build/stage"
cmake --install "$build" --prefix "$stage" --strip >/dev/null
libraries=("$stage"/lib*/clearslice/*)
strip --strip-unneeded "${libraries[@]}"

# Prints the conda-meta record paths of the packages that provide bundled libraries or are linked statically.
list_package_records() {
  local library package
  for library in "${libraries[@]}"; do grep -lF "\"lib/${library##*/}\"" "$toolchain"/conda-meta/*.json; done
  for package in cli11 font-ttf-roboto freetype glm indicators nlohmann_json utfcpp; do
    printf '%s\n' "$toolchain/conda-meta/$package"-[0-9]*.json
  done
  printf '%s\n' "$cuda_toolkit"/conda-meta/cuda-cudart-static_linux-*.json
}
read_json_field() { sed -n "s/^ *\"$1\": \"\(.*\)\",\?\$/\1/p" "$2" | head -n 1; }

notices=$stage/share/doc/Clearslice/third-party
mkdir -p "$notices"
echo "Clearslice includes these packages from conda-forge, unchanged. Their licences are in the subdirectories." >"$notices/README"
list_package_records | sort -u | while read -r record; do
  package=$(read_json_field name "$record")
  echo "$package $(read_json_field version "$record"): $(read_json_field license "$record")" >>"$notices/README"
  licence_directory=$(read_json_field extracted_package_dir "$record")/info/licenses
  [[ ! -d $licence_directory ]] || cp -r "$licence_directory" "$notices/$package"
done
# These packages have no licence files in info/licenses.
cp -r "$toolchain"/share/licenses/{gcc-libs,libstdc++} "$notices"
cat >>"$notices/README" <<'END'

Roboto is copyright 2011 The Roboto Project Authors, under the SIL Open Font License 1.1: https://openfontlicense.org
Portions of this software are copyright The FreeType Project (https://freetype.org), and are used under the FTL.
This software is based in part on the work of the Independent JPEG Group.
END

if [[ -z $dist ]]; then
  echo "$stage"
  exit
fi
mkdir -p "$dist"
tar -C "$build/stage" --owner=0 --group=0 --numeric-owner --sort=name -c "$name" | xz -T0 >"$dist/.$name.part"
mv "$dist/.$name.part" "$dist/$name.tar.xz"
echo "$dist/$name.tar.xz"
