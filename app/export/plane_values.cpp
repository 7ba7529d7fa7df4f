#include "app/export/plane_values.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <glm/geometric.hpp>
#include <ranges>

#include "core/analysis/csv.hpp"
#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/image/convert.hpp"
#include "core/image/crop.hpp"
#include "core/render/extent.hpp"
#include "core/render/interpolate.hpp"
#include "core/render/spline.hpp"
#include "core/render/view_fields.hpp"

namespace clearslice {
namespace {

constexpr int samples_per_read = 1 << 18;

Header make_plane_header(const Header& header, const View& view, const PlaneGrid& grid, VoxelType type) {
  const Plane& plane = grid.plane;
  const Pane pane{.rect = {{0, 0}, grid.size}, .plane = plane};
  Header result{.size = {grid.size, 1}, .encoding = {type}, .is_linear_light = header.is_linear_light};
  if (grid.stores_magnitudes || (view.channel && header.channel_count > 1)) {
    result.channel_names = {get_channel_name(header, view.channel.value_or(header.channel_count))};
  } else {
    result.channel_count = header.channel_count;
    result.kind = header.kind;
    result.encoding.alpha = header.encoding.alpha;
    result.channel_names = header.channel_names;
    result.channel_styles = header.channel_styles;
  }
  const double per_unit = header.geometry.get_world_scale();
  if (grid.rows) {
    result.geometry = {.spacing = glm::dvec3(plane.pixel_size / per_unit), .unit = header.geometry.unit};
    return result;
  }
  result.geometry = {.origin = pane.to_world({0.5, 0.5}) / per_unit,
                     .spacing = glm::dvec3(plane.pixel_size / per_unit),
                     .direction = {plane.right, plane.down, plane.get_normal()},
                     .unit = header.geometry.unit,
                     .is_patient_space = header.geometry.is_patient_space};
  return result;
}

// Fills `values` with the interleaved channels of the pixels from index `first` on. With `stores_magnitudes`, channel 0
// of each pixel receives its magnitude. `indices` is scratch memory with one element per pixel.
void read_slab_values(const Scene& scene, const Pane& pane, bool stores_magnitudes, std::int64_t first,
                      std::span<glm::dvec3> indices, std::span<double> values) {
  const Geometry& geometry = scene.header.geometry;
  const SlabSamples slab = compute_slab_samples(scene.view, scene.header, pane);
  const int width = pane.rect.size().x;
  std::vector reductions(slab.count > 1 ? values.size() : 0, Reduction<double>(scene.view.combine));
  for (int depth = 0; depth < slab.count; ++depth) {
    const auto to_index = [&](glm::dvec2 pixel) {
      const Plane& plane = pane.rows ? pane.get_row_plane(static_cast<int>(pixel.y)) : pane.plane;
      return geometry.to_index(pane.to_world(pixel + 0.5) + plane.get_normal() * (slab.first + depth * slab.step));
    };
    const bool is_affine = geometry.slice_positions.empty() && !pane.rows;
    const glm::dvec3 origin = to_index({0, 0});
    const glm::dmat3 to_steps = glm::inverse(geometry.get_step_matrix()) * pane.plane.pixel_size;
    const glm::dvec3 right = to_steps * pane.plane.right;
    const glm::dvec3 down = to_steps * pane.plane.down;
    parallel_for_ranges(std::ssize(indices), 1 << 14, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const glm::dvec2 pixel(glm::ivec2((first + i) % width, (first + i) / width));
        indices[i] = is_affine ? origin + pixel.x * right + pixel.y * down : to_index(pixel);
      }
    });
    scene.renderer.read(pane.stage, scene.view.interpolation, indices, values);
    for (std::size_t i = 0; stores_magnitudes && i < values.size(); i += scene.header.channel_count) {
      values[i] = compute_magnitude(values.subspan(i, scene.header.count_signal_channels()));
    }
    for (std::size_t i = 0; i < reductions.size(); ++i) reductions[i].add(values[i]);
  }
  for (std::size_t i = 0; i < reductions.size(); ++i) values[i] = reductions[i].get_result();
}

Image sample_plane(FigureSource& source, const Figure& figure, const PlaneGrid& grid, VoxelType type,
                   const ProgressCallbacks& progress) {
  const Header& header = source.get_header();
  const View& view = figure.view;
  check_view(view, header);
  Pane pane{.rect = {{0, 0}, grid.size}, .plane = grid.plane, .rows = grid.rows};
  if (figure.filter && view.compare != CompareMode::before)
    pane.stage = view.compare == CompareMode::removed ? Stage::removed : Stage::after;
  Image image(make_plane_header(header, view, grid, type));
  const MutableVolumeView destination = image.get_frame();
  const auto fill_image = [&](const Scene& scene) {
    const std::int64_t pixel_count = count_voxels(destination.size);
    const std::int64_t batch_size = std::min<std::int64_t>(pixel_count, samples_per_read / header.channel_count);
    std::vector<glm::dvec3> indices(batch_size);
    std::vector<double> values(batch_size * header.channel_count);
    for (std::int64_t first = 0; first < pixel_count; first += batch_size) {
      progress.report_progress(0.5 + 0.5 * static_cast<double>(first) / static_cast<double>(pixel_count));
      const int count = static_cast<int>(std::min(batch_size, pixel_count - first));
      read_slab_values(scene, pane, grid.stores_magnitudes, first, std::span(indices).first(count),
                       std::span(values).first(count * header.channel_count));
      for (int i = 0; i < count && destination.channel_count == 1; ++i)
        values[i] = values[i * header.channel_count + view.channel.value_or(0)];
      convert_voxels({reinterpret_cast<const std::byte*>(values.data()),
                      {count, 1, 1},
                      destination.channel_count,
                      {VoxelType::float64}},
                     {destination.data + first * destination.channel_count * get_type_size(type),
                      {count, 1, 1},
                      destination.channel_count,
                      destination.encoding});
    }
  };
  FigureSource::SceneRequest request = make_scene_request(figure, header, {pane});
  request.is_unrounded = true;
  source.visit_scene(request, progress.make_subrange(0, 0.5), fill_image);
  return image;
}

// `plane` must have the type float64.
void make_invalid_pixels_transparent(const MutableVolumeView& plane) {
  for (const auto pixel :
       std::span(plane.get_data<double>(), plane.get_sample_count()) | std::views::chunk(plane.channel_count)) {
    if (std::ranges::any_of(pixel, [](double value) { return std::isnan(value); })) std::ranges::fill(pixel, 0.0);
  }
}

void save_plane_csv(FigureSource& source, const Figure& figure, const PlaneGrid& grid,
                    const std::filesystem::path& path, const WriteOptions& options, const ProgressCallbacks& progress) {
  constexpr double max_value_count = 1 << 24;
  if (options.type) throw UsageError("{}: --type does not apply to CSV output", path.string());
  if (const double value_count = 1.0 * grid.size.x * grid.size.y * source.get_header().channel_count;
      value_count > max_value_count) {
    throw UsageError("{}: {:.0f} values exceed the CSV limit of {:.0f}; write .npy or .nrrd", path.string(),
                     value_count, max_value_count);
  }
  check_output_path(path, options.rules);
  if (grid.rows)
    throw UsageError("{}: CSV has world coordinates, which a straightened slice lacks; write .npy or .nrrd",
                     path.string());
  write_whole_file(path, format_plane_csv(sample_plane_values(source, figure, grid, progress)), options.rules);
}

}  // namespace

PlaneGrid make_centred_grid(const Header& header, Plane plane, std::optional<double> pixel_size) {
  plane.pixel_size = pixel_size.value_or(get_min_spacing_in_plane(header, plane));
  std::vector<glm::dvec3> outline = compute_cross_section(header, plane);
  if (outline.empty()) outline.assign_range(get_volume_corners(header));
  glm::dvec2 half_extent(0);
  for (const glm::dvec3& point : outline) {
    half_extent = glm::max(half_extent, glm::abs(plane.project_vector(point - plane.centre)));
  }
  return {plane, glm::clamp(glm::round(2.0 * half_extent / plane.pixel_size), 1.0, 2e9)};
}

PlaneGrid make_full_plane_grid(const View& view, const Header& header, PaneId id) {
  if (id == PaneId::volume && has_curve(view)) return make_curved_grid(view, header, {}, {});
  const Header cropped = crop_header(header, resolve_crop(view.crop, header.size));
  Plane plane = get_pane_plane(view, header, id);
  plane.centre = get_centre_in_plane(cropped, plane);
  return make_centred_grid(cropped, plane, {});
}

PlaneGrid make_curved_grid(const View& view, const Header& header, std::optional<double> pixel_size,
                           std::optional<glm::ivec2> size) {
  constexpr double max_side = 1 << 20;
  const Spline spline(view);
  const double pixel = pixel_size.value_or(get_min_spacing(header));
  const glm::dvec3 sides = glm::dvec3(header.size) * header.geometry.spacing * header.geometry.get_world_scale();
  const glm::dvec2 fitted(2 * std::floor(std::max({sides.x, sides.y, sides.z}) / pixel / 2) + 1,
                          std::floor(spline.get_length() / pixel + 1e-6) + 1);
  if (!size && std::max(fitted.x, fitted.y) > max_side)
    throw UsageError("the straightened slice has size {:.0f} x {:.0f}; the limit for a side is {:.0f}", fitted.x,
                     fitted.y, max_side);
  const glm::ivec2 resolved = size.value_or(fitted);
  return {.plane = {.pixel_size = pixel},
          .size = resolved,
          .rows = spline.make_rows(size ? spline.get_length() / 2 : (fitted.y - 1) * pixel / 2, pixel, resolved.y)};
}

Image sample_plane_values(FigureSource& source, const Figure& figure, const PlaneGrid& grid,
                          const ProgressCallbacks& progress) {
  return sample_plane(source, figure, grid, VoxelType::float64, progress);
}

void save_plane_values(FigureSource& source, const Figure& figure, const PlaneGrid& grid,
                       const std::filesystem::path& path, WriteOptions options, const ProgressCallbacks& progress) {
  options.rules = protect_inputs(source, std::move(options.rules));
  if (get_lower_case_extension(path) == ".csv") return save_plane_csv(source, figure, grid, path, options, progress);
  // The description records the plane's position, for formats without geometry fields.
  const std::string position = grid.rows
                                   ? std::format("--curve {} --right {}", get_view_field("curve").print(figure.view),
                                                 format_point(Spline(figure.view).get_frame(0).right))
                                   : std::format("--center {} --right {} --down {}", format_point(grid.plane.centre),
                                                 format_point(grid.plane.right), format_point(grid.plane.down));
  options.description = std::format("clearslice slice {} --pixel {}{}", position, to_text(grid.plane.pixel_size),
                                    figure.filter ? ' ' + to_flags(redact_paths(*figure.filter)) : "");
  const VoxelType type = options.type.value_or(VoxelType::float32);
  // The Writer is created before sampling, so that an invalid output fails early. Its range errors name the file.
  options.type = type;
  options.opaque_alpha = get_opaque_alpha(source.get_header().encoding.type);
  const VoxelType sample_type =
      type == VoxelType::float32 && is_exact_in_float(source.get_header().encoding.type) ? type : VoxelType::float64;
  Header header = make_plane_header(source.get_header(), figure.view, grid, sample_type);
  if (header.channel_count == 1) header.channel_names.clear();  // avoids a notice that the format drops the name
  // An integer type has no NaN, so invalid samples use the source's padding value.
  if (is_integer(type)) header.encoding.padding = source.get_header().encoding.recode(sample_type).padding;
  Writer writer(path, header, options, progress);
  Image plane = sample_plane(source, figure, grid, sample_type, progress);
  if (is_integer(type) && header.has_alpha()) make_invalid_pixels_transparent(plane.get_frame());
  writer.append(plane.get_frame());
  writer.finish();
}

}  // namespace clearslice
