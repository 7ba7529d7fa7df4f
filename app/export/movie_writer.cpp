#include "app/export/movie_writer.hpp"

#include <algorithm>
#include <csignal>
#include <format>
#include <fstream>
#include <tuple>

#include "app/export/sweep.hpp"
#include "core/base/text.hpp"

namespace clearslice {
namespace {

std::vector<std::string> make_ffmpeg_arguments(const std::filesystem::path& output, glm::ivec2 size,
                                               double frames_per_second) {
  // Every ffmpeg encoder accepts a bit rate. It is high, because these movies must preserve noise.
  const double bits_per_second = std::clamp(1.5 * size.x * size.y * frames_per_second, 1e6, 2e8);
  return {"ffmpeg", "-loglevel", "error",
          // The input.
          "-f", "rawvideo", "-pix_fmt", "rgba", "-s", std::format("{}x{}", size.x, size.y), "-framerate",
          to_text(frames_per_second), "-i", "pipe:0",
          // Even dimensions and 4:2:0 chroma subsampling, for compatibility with players.
          "-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p", "-colorspace", "smpte170m",
          // The output.
          "-b:v", std::format("{:.0f}", bits_per_second), "-movflags", "+faststart", "-f", "mp4",
          "file:" + output.string()};
}

// The process is killed when its handle is destroyed, and its output is discarded.
reproc::options make_process_options() {
  reproc::options options;
  options.stop.first = {reproc::stop::kill, reproc::infinite};
  options.redirect.out.type = options.redirect.err.type = reproc::redirect::discard;
  return options;
}

}  // namespace

MovieWriter::MovieWriter(const std::filesystem::path& path, glm::ivec2 size, double frames_per_second,
                         OutputRules rules)
    : path_(path), output_(path, std::move(rules)), log_path_(output_.get_staged_path().parent_path() / "ffmpeg.log") {
#ifdef SIGPIPE
  std::signal(SIGPIPE, SIG_IGN);  // writing to a failed encoder must not terminate this process
#endif
  const std::string log = log_path_.string();
  reproc::options options = make_process_options();
  options.redirect.err = {.type = reproc::redirect::path_, .path = log.c_str()};
  if (const std::error_code error =
          encoder_.start(make_ffmpeg_arguments(output_.get_staged_path(), size, frames_per_second), options)) {
    throw Error("{}: a movie needs ffmpeg on PATH ({}); write numbered frames or a montage instead", path.string(),
                error.message());
  }
}

void MovieWriter::add_frame(const VolumeView& rgba8) {
  for (std::size_t offset = 0; offset < rgba8.get_byte_size();) {
    const auto [count, error] = encoder_.write(rgba8.get_data<std::uint8_t>() + offset, rgba8.get_byte_size() - offset);
    if (error && error != std::errc::interrupted) wait_for_encoder(false);
    if (!error) offset += count;
  }
}

void MovieWriter::finish() {
  wait_for_encoder(true);
  output_.commit();
}

void MovieWriter::wait_for_encoder(bool is_input_complete) {
  std::ignore = encoder_.close(reproc::stream::in);
  if (encoder_.wait(reproc::infinite).first == 0 && is_input_complete) return;
  std::ifstream log(log_path_);
  std::string cause;
  std::getline(log, cause);
  throw Error("{}: ffmpeg failed: {}", path_.string(), cause.empty() ? "no error output" : cause);
}

bool can_write_movies() {
  return !reproc::process().start(std::vector<std::string>{"ffmpeg", "-version"}, make_process_options());
}

}  // namespace clearslice
