#pragma once

#include "core/image/image.hpp"
#include "core/io/base/file.hpp"
#include "core/io/base/output_file.hpp"

namespace clearslice {

// Writes a looping APNG file. It appears at `path` only when `finish` succeeds.
class AnimatedPngWriter {
 public:
  AnimatedPngWriter(const std::filesystem::path& path, int frame_count, double frames_per_second, OutputRules rules);

  void add_frame(const Image& image);  // all frames have the same size and type
  void finish();

 private:
  void write_chunk(std::string_view type, std::string_view data);

  OutputFile output_;
  io::File file_;
  std::uint32_t frame_count_;
  double frames_per_second_;
  std::uint32_t sequence_number_ = 0;
};

}  // namespace clearslice
