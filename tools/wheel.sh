#!/usr/bin/env bash
# wheel.sh BUILD TREE PYTHON_PREFIX DIST: implements ./run wheel. TREE is the unpacked archive of package.sh.
set -euo pipefail
build=$1 tree=$2 tools=$3/bin dist=$4
root=$(dirname "$0")/..
version=$("$tree/bin/clearslice" --version | cut -d' ' -f2)
stage=$build/wheel
package=$stage/clearslice
information=$stage/clearslice-$version.dist-info
rm -rf "$stage"
mkdir -p "$package/lib" "$information/licenses" "$stage/clearslice-$version.data/scripts"

cp -r "$tree/bin" "$root"/python/clearslice/{*.py,*.pyi,py.typed} "$build"/python/clearslice/_core.abi3.so "$package"
cp -L "$tree"/lib*/libclearslice.so.0 "$tree"/lib*/clearslice/* "$package/lib"
cp -r "$tree"/share/doc/Clearslice/{LICENSE,third-party} "$information/licenses"
install -m 755 "$root/python/command.py" "$stage/clearslice-$version.data/scripts/clearslice"

# A process loads one library of each name, so ours get names that NumPy's and PyTorch's cannot have. SDL3 keeps its
# name, by which SDL2 opens it.
replacements=()
for library in "$package"/lib/*; do
  name=${library##*/}
  soname=$("$tools/patchelf" --print-soname "$library")
  if [[ $name != "${soname:-$name}" ]]; then
    rm "$library" # a second copy, from a symbolic link's target
    continue
  fi
  [[ $name != libSDL3* && $name != libclearslice* ]] || continue
  replacements+=(--replace-needed "$name" "libclearslice-${name#lib}")
  "$tools/patchelf" --set-soname "libclearslice-${name#lib}" "$library"
  mv "$library" "$package/lib/libclearslice-${name#lib}"
done
# Some symbols of libstdc++ are unique in a process whatever the library's name, and sharing them between two versions
# crashes. So its symbols are renamed too.
nm --dynamic --defined-only --without-symbol-versions "$package/lib/libclearslice-stdc++.so.6" |
  awk '$2 != "A" && !seen[$3]++ { print $3, "clearslice" $3 }' >"$build/symbols.txt"
for file in "$package"/{lib/*,bin/*,_core.abi3.so}; do
  "$tools/patchelf" --rename-dynamic-symbols "$build/symbols.txt" "$file"
  "$tools/patchelf" "${replacements[@]}" "$file"
  "$tools/patchelf" --set-rpath "\$ORIGIN/$(realpath --relative-to="${file%/*}" "$package/lib")" "$file"
done

cat >"$information/METADATA" <<END
Metadata-Version: 2.4
Name: clearslice
Version: $version
Summary: Denoise images and volumes with the bilateral filter or BM4D, on the CPU or an NVIDIA GPU
License-Expression: Apache-2.0
Requires-Python: >=3.12
Requires-Dist: numpy
END
# The toolchain's sysroot has glibc 2.34.
printf 'Wheel-Version: 1.0\nGenerator: clearslice\nRoot-Is-Purelib: false\nTag: cp312-abi3-manylinux_2_34_%s\n' \
  "$(uname -m)" >"$information/WHEEL"
mkdir -p "$dist"
"$tools/wheel" pack --dest-dir "$dist" "$stage" >&2
echo "$dist/clearslice-$version-cp312-abi3-manylinux_2_34_$(uname -m).whl"
