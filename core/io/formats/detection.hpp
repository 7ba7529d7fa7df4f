#pragma once

#include <filesystem>
#include <string>

namespace clearslice {

// Whether `path` has the extension of a readable format, for file dialogs. DICOM files may have any other name too.
bool has_image_extension(const std::filesystem::path& path);

// Whether `path` is the directory of a Zarr group or array, even an unfinished one, or one of its metadata files.
bool is_zarr_path(const std::filesystem::path& path);

// Returns the file name without its image extension: "scan" for "data/scan.nii.gz".
std::string get_image_stem(const std::filesystem::path& path);

}  // namespace clearslice
