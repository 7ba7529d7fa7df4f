#pragma once

#include "app/export/figure.hpp"

namespace clearslice {

// `slices` moves the main pane's plane along its normal. `angle` rotates it about its vertical axis, or orbits the 3D
// camera around the volume.
enum class SweepKind { slices, angle, time, sigma_space, sigma_range, sigma_guide, radius, iterations, strength };
constexpr auto get_names(SweepKind) {
  return std::to_array<std::string_view>(
      {"slices", "angle", "time", "sigma-space", "sigma-range", "sigma-guide", "radius", "iterations", "strength"});
}

constexpr int max_sweep_steps = 9999;

struct Sweep {
  SweepKind kind = SweepKind::slices;
  // The inclusive range, in slice indices, degrees, frame indices or the setting's values (lengths in pixels).
  double from = 0;
  double to = 0;
  int step_count = 1;
  bool is_montage = false;        // one image, with a cell of the figure's size per step
  int montage_width = 0;          // if positive, the gaps between cells stretch to fill this width
  double frames_per_second = 15;  // of a movie
};

// Covers every slice or frame, a full rotation, or 0.5 to 2 times a setting. Throws UsageError if `kind` does not apply
// to the data or needs a filter that `figure` lacks.
Sweep make_default_sweep(SweepKind kind, const Figure& figure, const Header& header, bool is_montage = false);
int count_montage_columns(int step_count);

// Throws UsageError if the step count or the range of `sweep` is invalid for the data or the settings.
void check_sweep(const Sweep& sweep, const Figure& figure, const Header& header);
// Returns the frame index of `figure` if `kind` is `time`, and otherwise the first value of the swept setting.
double get_swept_value(const Figure& figure, SweepKind kind, const Header& header);
Figure make_step_figure(const Figure& figure, const Sweep& sweep, const Header& header, int step);

bool is_movie_path(const std::filesystem::path& path);  // the extension is .mp4 or .apng

// Writes a movie, a montage if `sweep.is_montage`, or NAME-0000.png, NAME-0001.png and so on. Without ffmpeg, NAME.mp4
// becomes NAME.apng. Either all files are written or none. Returns the path of the first file.
std::filesystem::path save_sweep(FigureSource& source, const Figure& figure, const Sweep& sweep,
                                 const std::filesystem::path& path, OutputRules rules,
                                 const ProgressCallbacks& progress);

bool can_write_movies();  // whether ffmpeg is on PATH

}  // namespace clearslice
