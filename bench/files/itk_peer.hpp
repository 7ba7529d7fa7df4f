#pragma once

#include <filesystem>

// Equivalent file operations in ITK, the library that SimpleITK wraps.
namespace clearslice::bench {

// Reads the file `path`, or every file in the directory `path`, into newly allocated memory. Returns false if ITK does
// not support the format.
bool read_with_itk(const std::filesystem::path& path);

struct ItkTimes {
  double total_ms;
  double write_ms;
};
// Filters the int16 NIfTI file `input` to `output` with a box window of radius ceil(2.5 * `sigma_space`). If
// `sigma_space` is 0, copies the data unfiltered.
ItkTimes filter_file_with_itk(const std::filesystem::path& input, const std::filesystem::path& output,
                              double sigma_space, double sigma_range);

}  // namespace clearslice::bench
