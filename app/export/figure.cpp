#include "app/export/figure.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "app/export/vector_formats.hpp"
#include "app/workspace/image_fields.hpp"
#include "app/workspace/workspace.hpp"
#include "core/base/text.hpp"
#include "core/image/boxes.hpp"
#include "core/render/extent.hpp"
#include "core/render/spline.hpp"

namespace clearslice {
namespace {

constexpr double min_side_with_overlays = 600;

glm::ivec2 resolve_size(glm::ivec2 requested_size, glm::dvec2 size) {
  if (requested_size.x > 0 || requested_size.y > 0) {
    size = {requested_size.x > 0 ? requested_size.x : requested_size.y * size.x / size.y,
            requested_size.y > 0 ? requested_size.y : requested_size.x * size.y / size.x};
  }
  size = glm::max(glm::round(size), 1.0);
  check_image_size(size);
  return size;
}

SceneImageOptions resolve_image_options(const Figure& figure, const Header& header) {
  SceneImageOptions options = figure.image_options;
  options.size = compute_figure_size(figure, header, options.size);
  return options;
}

}  // namespace

glm::ivec2 compute_figure_size(const Figure& figure, const Header& header, glm::ivec2 requested_size) {
  const View& view = figure.view;
  const glm::ivec2 copies = count_pane_copies(figure.view, figure.filter.has_value());
  if (header.is_volume() && view.layout == Layout::row)
    return resolve_size(requested_size, {1800 * copies.y, 600 * copies.x});
  if (header.is_volume() && view.layout != Layout::single)
    return resolve_size(requested_size, copies.x == 1 ? glm::ivec2(1600, 1200) : 1200 * copies);
  const PaneId id = header.is_volume() || has_curve(view) ? view.main_pane : PaneId::axial;
  if (!header.is_volume() && has_curve(view) && id != PaneId::volume)
    return resolve_size(requested_size, glm::ivec2(1500, 1000) * copies);
  if (id == PaneId::volume) return resolve_size(requested_size, 1000 * copies);
  const double voxel_size = get_min_spacing_in_plane(header, get_pane_plane(view, header, id));
  return compute_single_pane_size(figure, glm::max(glm::round(compute_fitted_extent(header, id) / voxel_size), 1.0),
                                  requested_size, true);
}

glm::ivec2 compute_single_pane_size(const Figure& figure, glm::dvec2 pane_size, glm::ivec2 requested_size,
                                    bool allows_enlarging) {
  if (allows_enlarging && has_overlays(figure.view))
    pane_size *= std::ceil(min_side_with_overlays / std::max(pane_size.x, pane_size.y));
  const glm::dvec2 copies = count_pane_copies(figure.view, figure.filter.has_value());
  const glm::dvec2 size =
      pane_size * copies + (copies - 1.0) * (1.0 * get_pane_gap(figure.view, pane_size.y * copies.y));
  return resolve_size(requested_size,
                      allows_enlarging ? size * std::min(1.0, max_scene_image_side / std::max(size.x, size.y)) : size);
}

int convert_millimetres_to_pixels(double millimetres, double dpi) {
  return static_cast<int>(std::clamp(std::round(millimetres / 25.4 * dpi), 1.0, 1e9));
}

FigureSource::SceneRequest make_scene_request(const Figure& figure, const Header& header, std::vector<Pane> panes) {
  for (Pane& pane : panes) pane.stage = Stage::after;  // the original needs the same boxes as the result
  return {figure.view, figure.view.compare == CompareMode::before ? std::nullopt : figure.filter,
          compute_sampled_boxes(figure.view, header, panes)};
}

void append_measured_boxes(const View& view, const Header& header, std::vector<Box>& boxes) {
  for (const Measurement& measurement : view.measurements)
    append_box_difference(compute_sampled_box(measurement, header), std::vector(boxes), boxes);
}

namespace {

Drawing make_drawing(FigureSource& source, const Figure& figure, const ProgressCallbacks& progress) {
  const Header& header = source.get_header();
  check_view(figure.view, header);
  const SceneImageOptions options = resolve_image_options(figure, header);
  const bool is_filtered = figure.filter.has_value();
  std::vector<Pane> panes = lay_out_image_panes(figure.view, header, is_filtered, options);
  double ray_count = 0;
  for (const Pane& pane : panes) ray_count += pane.casts_rays() ? pane.rect.size().x * pane.rect.size().y : 0;
  if (source.get_source().is_paged()) std::erase_if(panes, std::mem_fn(&Pane::casts_rays));
  std::optional<Drawing> drawing;
  FigureSource::SceneRequest request = make_scene_request(figure, header, panes);
  request.ray_count = ray_count;
  if (figure.filter && figure.pinned && figure.view.compare != CompareMode::after) {
    request.filter = figure.filter;
    request.pinned = figure.pinned;
  }
  if (figure.view.show_measurements) append_measured_boxes(figure.view, header, request.boxes);
  source.visit_scene(request, progress.make_subrange(0, 0.5), [&](const Scene& scene) {
    drawing = draw_scene(scene, is_filtered, options, progress.make_subrange(0.5, 1));
  });
  return std::move(*drawing);
}

bool is_vector_path(const std::filesystem::path& path) {
  return get_lower_case_extension(path) == ".svg" || get_lower_case_extension(path) == ".pdf";
}

void save_vector_figure(const Image& image, std::span<const Overlay> overlays, const SceneImageOptions& options,
                        const std::filesystem::path& path, OutputRules rules) {
  const std::optional opaque = options.is_transparent ? std::nullopt : std::optional(remove_alpha(image));
  const auto encode = get_lower_case_extension(path) == ".svg" ? encode_svg : encode_pdf;
  write_whole_file(path, encode(opaque ? *opaque : image, overlays, options.dpi > 0 ? options.dpi : 96),
                   std::move(rules));
}

}  // namespace

Image draw_figure(FigureSource& source, const Figure& figure, const ProgressCallbacks& progress) {
  return rasterise_drawing(make_drawing(source, figure, progress));
}

Image draw_figure_preview(FigureSource& source, const Figure& figure, glm::ivec2 max_size,
                          const ProgressCallbacks& progress) {
  const SceneImageOptions full_options = resolve_image_options(figure, source.get_header());
  const double factor = std::min({1.0, 1.0 * max_size.x / full_options.size.x, 1.0 * max_size.y / full_options.size.y});
  Figure preview = figure;
  preview.image_options.size = glm::max(glm::round(glm::dvec2(full_options.size) * factor), 1.0);
  preview.image_options.format = PixelFormat::rgba8;
  const auto compute_scale = [&](const SceneImageOptions& options) {
    return compute_overlay_scale(
        lay_out_image_panes(figure.view, source.get_header(), figure.filter.has_value(), options), options);
  };
  preview.image_options.text_scale *= compute_scale(full_options) * factor / compute_scale(preview.image_options);
  return draw_figure(source, preview, progress);
}

void check_image_path(const std::filesystem::path& path, const SceneImageOptions& options) {
  const std::string extension = get_lower_case_extension(path);
  const bool is_jpeg = extension == ".jpg" || extension == ".jpeg";
  if (!is_jpeg && extension != ".png" && extension != ".tif" && extension != ".tiff" && !is_vector_path(path)) {
    throw UsageError("{}: image extension '{}' is not .png, .jpg, .tif, .svg or .pdf", path.string(), extension);
  }
  if (is_vector_path(path) && options.format != PixelFormat::rgba8)
    throw UsageError("{}: SVG and PDF figures have 8 bits; use .png or .tif for 16", path.string());
  if (is_jpeg && (options.is_transparent || options.format != PixelFormat::rgba8)) {
    throw UsageError("{}: JPEG supports neither transparency nor 16 bits; use .png or .tif", path.string());
  }
}

void check_output_path(const std::filesystem::path& path, const OutputRules& rules) {
  const OutputFile discarded(path, rules);
}

OutputRules protect_inputs(const FigureSource& source, OutputRules rules) {
  rules.inputs.append_range(source.get_source().get_info().sources | std::views::transform(&SourceFile::path));
  rules.inputs.append_range(source.get_source().get_layers().list_files() | std::views::transform(&SourceFile::path));
  return rules;
}

OutputRules protect_filter_inputs(const FilterSettings& filter, OutputRules rules) {
  for (const auto member : filter_path_members) {
    if ((filter.*member).empty()) continue;
    FilterSettings single_input;
    single_input.*member = filter.*member;
    try {
      rules.inputs.append_range(list_extra_files(single_input) | std::views::transform(&SourceFile::path));
    } catch (const Error&) {
      rules.inputs.push_back(filter.*member);  // an unreadable input does not prevent outputs that do not need it
    }
  }
  return rules;
}

void save_figure(FigureSource& source, const Figure& figure, const std::filesystem::path& path, OutputRules rules,
                 const ProgressCallbacks& progress) {
  check_image_path(path, figure.image_options);
  rules = protect_inputs(source, std::move(rules));
  check_output_path(path, rules);
  if (!is_vector_path(path)) return save_figure_image(draw_figure(source, figure, progress), figure, path, rules);
  const Drawing drawing = make_drawing(source, figure, progress);
  save_vector_figure(drawing.image, drawing.overlays, figure.image_options, path, std::move(rules));
}

void save_figure_image(const Image& image, const Figure& figure, const std::filesystem::path& path, OutputRules rules) {
  check_image_path(path, figure.image_options);
  if (is_vector_path(path)) return save_vector_figure(image, {}, figure.image_options, path, std::move(rules));
  WriteOptions options{.rules = std::move(rules), .dpi = figure.image_options.dpi};
  if (get_lower_case_extension(path) == ".png")
    options.attachment = serialize_embedded_settings(figure.view, figure.filter, figure.image_options, figure.pinned);
  if (figure.image_options.is_transparent) return write_image(path, image, options);
  write_image(path, remove_alpha(image), options);
}

}  // namespace clearslice
