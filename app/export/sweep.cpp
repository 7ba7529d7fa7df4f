#include "app/export/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <glm/geometric.hpp>

#include "app/export/animated_png.hpp"
#include "app/export/movie_writer.hpp"
#include "core/analysis/measure.hpp"
#include "core/base/text.hpp"
#include "core/image/crop.hpp"
#include "core/render/extent.hpp"
#include "core/render/navigation.hpp"
#include "core/render/spline.hpp"

namespace clearslice {
namespace {

namespace fs = std::filesystem;

constexpr int max_default_montage_steps = 16;

int get_swept_axis(const View& view, const Header& header) {
  return find_nearest_axis(header.geometry, get_pane_plane(view, header, get_main_slice_pane(view)));
}

double get_setting_value(SweepKind kind, const FilterSettings& filter, const Header& header) {
  const auto convert_to_pixels = [&](const Length& length) {
    return header.geometry.to_pixels(length, is_filtered_along_z(filter, header));
  };
  switch (kind) {
    case SweepKind::sigma_space: return convert_to_pixels(filter.sigma_space.at(0));
    case SweepKind::sigma_range: return filter.sigma_range.at(0);
    case SweepKind::sigma_guide: return filter.sigma_guide.empty() ? 0 : convert_to_pixels(filter.sigma_guide[0]);
    case SweepKind::radius:
      return filter.radius ? convert_to_pixels(*filter.radius)
                           : compute_default_radius(convert_to_pixels(filter.sigma_space.at(0)));
    case SweepKind::strength: return filter.strength;
    default: return filter.iterations;
  }
}

void move_to_slice(View& view, const Header& header, double slice) {
  const glm::dvec3 normal = get_pane_plane(view, header, get_main_slice_pane(view)).get_normal();
  glm::dvec3 index = header.geometry.to_index(get_volume_centre(header));
  index[get_swept_axis(view, header)] = slice;
  view.crosshair += normal * glm::dot(header.geometry.to_world(index) - view.crosshair, normal);
}

using DrawStep = std::function<Image(int step)>;

void save_montage(const DrawStep& draw_step, const Figure& figure, const Sweep& sweep, const fs::path& path,
                  const OutputRules& rules) {
  const glm::ivec2 cell_size = figure.image_options.size;
  const int step_count = sweep.step_count;
  const int column_count = count_montage_columns(step_count);
  const int gap = get_pane_gap(figure.view, cell_size.y);
  glm::ivec2 size = glm::ivec2(column_count, (step_count + column_count - 1) / column_count) * (cell_size + gap) - gap;
  if (sweep.montage_width > 0) size.x = std::max(sweep.montage_width, column_count * cell_size.x);
  check_image_size(size);
  check_output_path(path, rules);
  Image sheet = make_blank_image(size, figure.image_options.format,
                                 get_gap_colour(figure.view, figure.image_options.is_transparent));
  for (int step = 0; step < step_count; ++step) {
    paste_image(draw_step(step), sheet,
                {step % column_count * (size.x - cell_size.x) / std::max(1, column_count - 1),
                 step / column_count * (cell_size.y + gap)});
  }
  save_figure_image(sheet, figure, path, rules);
}

fs::path make_frame_name(const fs::path& path, int step) {
  return std::format("{}-{:04}{}", path.stem().string(), step, path.extension().string());
}

}  // namespace

bool is_movie_path(const fs::path& path) {
  return get_lower_case_extension(path) == ".mp4" || get_lower_case_extension(path) == ".apng";
}

void check_sweep(const Sweep& sweep, const Figure& figure, const Header& header) {
  const Sweep full_sweep = make_default_sweep(sweep.kind, figure, header);
  if (sweep.step_count < 1 || sweep.step_count > max_sweep_steps)
    throw UsageError("step count {} is outside the range 1 to {}", sweep.step_count, max_sweep_steps);
  for (const double end : {sweep.from, sweep.to}) {
    if ((sweep.kind == SweepKind::slices || sweep.kind == SweepKind::time) &&
        (end < full_sweep.from || end > full_sweep.to)) {
      throw UsageError("sweep index {} is outside the range {} to {}", to_text(end), to_text(full_sweep.from),
                       to_text(full_sweep.to));
    }
  }
  make_step_figure(figure, sweep, header, 0);
  make_step_figure(figure, sweep, header, sweep.step_count - 1);
}

double get_swept_value(const Figure& figure, SweepKind kind, const Header& header) {
  return kind == SweepKind::time ? figure.view.frame : get_setting_value(kind, *figure.filter, header);
}

int count_montage_columns(int step_count) {
  return step_count <= 3 ? step_count : static_cast<int>(std::ceil(std::sqrt(step_count)));
}

Sweep make_default_sweep(SweepKind kind, const Figure& figure, const Header& header, bool is_montage) {
  Sweep sweep{.kind = kind, .is_montage = is_montage};
  const int max_step_count = is_montage ? max_default_montage_steps : max_sweep_steps;
  if (kind == SweepKind::time || kind == SweepKind::slices) {
    if (kind == SweepKind::time && header.frame_count == 1)
      throw UsageError("a time sweep needs at least 2 frames, but the data has 1");
    if (kind == SweepKind::slices && !header.is_volume())
      throw UsageError("a slice sweep needs at least 2 slices, but the data has 1");
    const Box crop = resolve_crop(figure.view.crop, header.size);
    const int axis = get_swept_axis(figure.view, header);
    const int count = kind == SweepKind::time ? header.frame_count : crop.size()[axis];
    sweep.from = kind == SweepKind::time ? 0 : crop.begin[axis];
    sweep.to = sweep.from + count - 1;
    sweep.step_count = std::min(count, max_step_count);
  } else if (kind == SweepKind::angle) {
    if (!header.is_volume()) throw UsageError("an angle sweep needs at least 2 slices, but the data has 1");
    sweep.step_count = is_montage ? 12 : 72;
    sweep.to = 360 - 360.0 / sweep.step_count;
  } else {
    if (!figure.filter) throw UsageError("a sweep of {} needs a filter", to_name(kind));
    if (!is_used_by(get_filter_field(to_name(kind)), figure.filter->method))
      throw UsageError("a sweep of {} needs the bilateral method; sweep the strength of {}", to_name(kind),
                       to_name(figure.filter->method));
    const double value = get_setting_value(kind, *figure.filter, header);
    const bool is_integer_sweep = kind == SweepKind::iterations;
    sweep.from = is_integer_sweep ? 1 : value / 2;
    sweep.to = is_integer_sweep ? 4 : value > 0 ? 2 * value : 1.5;
    if (kind == SweepKind::strength) sweep.to = std::min(sweep.to, max_strength);
    sweep.step_count = is_integer_sweep || is_montage ? 4 : 16;
  }
  return sweep;
}

Figure make_step_figure(const Figure& figure, const Sweep& sweep, const Header& header, int step) {
  const double value = std::lerp(sweep.from, sweep.to, sweep.step_count > 1 ? step / (sweep.step_count - 1.0) : 0);
  Figure result = figure;
  View& view = result.view;
  if (sweep.kind == SweepKind::slices) {
    // Round to stored slices, unless there are more steps than slices.
    move_to_slice(view, header, std::abs(sweep.to - sweep.from) + 1 >= sweep.step_count ? std::round(value) : value);
  } else if (sweep.kind == SweepKind::time) {
    view.frame = static_cast<int>(std::lround(value));
  } else if (sweep.kind == SweepKind::angle && view.main_pane == PaneId::volume) {
    has_curve(view) ? void(view.curve_angle = std::fmod(view.curve_angle + value, 360)) : orbit_camera(view, value, 0);
  } else if (sweep.kind == SweepKind::angle) {
    rotate_planes(view, header, view.main_pane == PaneId::axial ? PaneId::coronal : PaneId::axial, value);
    result.image_options.caption = format_short_number(value) + "\u00b0";
  } else {
    const FilterField& field = get_filter_field(to_name(sweep.kind));
    const bool is_relative = sweep.kind == SweepKind::sigma_range && result.filter.value().is_range_relative;
    const std::string text = std::format("{:.4g}{}", sweep.kind == SweepKind::iterations ? std::round(value) : value,
                                         is_relative ? "σ" : "");
    field.parse(result.filter.value(), text);
    result.image_options.caption = std::format("{} {}", field.label, text);
  }
  return result;
}

fs::path save_sweep(FigureSource& source, const Figure& base_figure, const Sweep& sweep, const fs::path& path,
                    OutputRules rules, const ProgressCallbacks& progress) {
  const Header& header = source.get_header();
  check_sweep(sweep, base_figure, header);
  rules = protect_inputs(source, std::move(rules));
  source.set_request_count(sweep.step_count);
  Figure figure = base_figure;
  figure.image_options.size = compute_figure_size(figure, header, figure.image_options.size);
  // A montage is viewed as one image, so its text scales with the column count unless `dpi` fixes the text size.
  if (sweep.is_montage && figure.image_options.dpi == 0)
    figure.image_options.text_scale *= std::min(2.0, std::sqrt(count_montage_columns(sweep.step_count)));
  const DrawStep draw_step = [&](int step) {
    const ProgressCallbacks step_progress =
        progress.make_subrange(1.0 * step / sweep.step_count, (step + 1.0) / sweep.step_count);
    return draw_figure(source, make_step_figure(figure, sweep, header, step), step_progress);
  };

  if (is_movie_path(path) && sweep.is_montage) throw UsageError("{}: a movie cannot be a montage", path.string());
  if (get_lower_case_extension(path) == ".mp4" &&
      (figure.image_options.is_transparent || figure.image_options.format != PixelFormat::rgba8))
    throw UsageError("{}: MP4 supports neither transparency nor 16 bits; use .apng", path.string());
  if (is_movie_path(path) && (get_lower_case_extension(path) == ".apng" || !can_write_movies())) {
    fs::path output = get_lower_case_extension(path) == ".apng" ? path : fs::path(path).replace_extension(".apng");
    if (output != path)
      progress.report_notice(
          std::format("ffmpeg is not on PATH, so the movie is the animated PNG {}", output.string()));
    AnimatedPngWriter movie(output, sweep.step_count, sweep.frames_per_second, rules);
    for (int step = 0; step < sweep.step_count; ++step)
      movie.add_frame(figure.image_options.is_transparent ? draw_step(step) : remove_alpha(draw_step(step)));
    movie.finish();
    return output;
  }
  if (is_movie_path(path)) {
    MovieWriter movie(path, figure.image_options.size, sweep.frames_per_second, rules);
    for (int step = 0; step < sweep.step_count; ++step) movie.add_frame(draw_step(step).get_frame());
    movie.finish();
    return path;
  }
  check_image_path(path, figure.image_options);
  if (sweep.is_montage) {
    save_montage(draw_step, figure, sweep, path, rules);
    return path;
  }

  fs::path first = path.parent_path() / make_frame_name(path, 0);
  OutputFile output(first, rules);
  std::vector staged{output.get_staged_path()};
  for (int step = 1; step < sweep.step_count; ++step)
    staged.push_back(output.add_side_file(make_frame_name(path, step)));
  if (const fs::path next = path.parent_path() / make_frame_name(path, sweep.step_count); fs::exists(next)) {
    throw Error("{}: a frame of a longer sweep exists; remove the old frames or choose another name", next.string());
  }
  for (int step = 0; step < sweep.step_count; ++step)
    save_figure_image(draw_step(step), make_step_figure(figure, sweep, header, step), staged[step], {});
  output.commit();
  return first;
}

}  // namespace clearslice
