#pragma once

#include <tiffio.h>

#include "core/io/formats/tiff/file.hpp"

namespace clearslice::io {

// An open libtiff handle, used by one thread at a time.
class TiffFile::Handle {
 public:
  explicit Handle(const fs::path& path);
  Handle(const Handle&) = delete;
  ~Handle() { TIFFClose(tiff); }

  // Throws an Error with libtiff's last message if `succeeded` is false.
  void throw_if_failed(bool succeeded);

  template <class T>
  T get_field(std::uint32_t tag, T value = 0) const {
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
  }

  TIFF* tiff = nullptr;
  std::string error;
  bool has_truncated_tag = false;
};

}  // namespace clearslice::io
