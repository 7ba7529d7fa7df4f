#pragma once

#include <glm/vec2.hpp>
#include <reproc++/reproc.hpp>

#include "core/image/volume_view.hpp"
#include "core/io/base/output_file.hpp"

namespace clearslice {

// Writes an MP4 file through ffmpeg. The file appears at `path` only when `finish` succeeds.
class MovieWriter {
 public:
  MovieWriter(const std::filesystem::path& path, glm::ivec2 size, double frames_per_second, OutputRules rules);

  void add_frame(const VolumeView& rgba8);
  void finish();

 private:
  void wait_for_encoder(bool is_input_complete);

  std::filesystem::path path_;
  OutputFile output_;
  std::filesystem::path log_path_;
  reproc::process encoder_;  // declared last, so that it exits before the staging directory is removed
};

}  // namespace clearslice
