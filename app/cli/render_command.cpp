#include <algorithm>
#include <print>
#include <ranges>

#include "app/cli/figure_request.hpp"
#include "app/cli/view_commands.hpp"
#include "app/cli/view_options.hpp"
#include "app/export/contact_sheet.hpp"
#include "app/export/plane_values.hpp"
#include "app/export/sweep.hpp"
#include "app/workspace/image_fields.hpp"
#include "core/analysis/similarity.hpp"
#include "core/base/text.hpp"
#include "core/image/crop.hpp"
#include "core/render/spline.hpp"
#include "pipeline/placed_image.hpp"
#include "pipeline/voxel_statistics.hpp"

namespace clearslice::cli {
namespace {

namespace fs = std::filesystem;

struct RenderRequest : FigureRequest {
  std::vector<std::pair<const ImageField*, std::string>> image_settings;
  std::optional<double> width_mm;
  bool is_contact_sheet = false;
  fs::path reference;
  fs::path csv;
  fs::path saved_workspace;

  std::optional<SweepKind> sweep;
  std::vector<double> sweep_range;
  std::optional<int> step_count;
  std::optional<double> frames_per_second;
  bool is_montage = false;
};

OptionGroup make_export_options(RenderRequest& request) {
  OptionGroup group{"Export"};
  for (const ImageField& field : get_image_fields()) {
    group.options.push_back({std::string("--") + field.key, field.syntax, field.help, [&](const std::string& text) {
                               SceneImageOptions parsed;
                               field.parse(parsed, text);
                               request.image_settings.emplace_back(&field, text);
                             }});
  }
  const auto set_width = [&](const std::string& text) {
    const Length width = parse_length(text);
    if (width.value == 0 || normalize_keyword(text).ends_with("px"))
      throw UsageError("'{}' is not a positive print width, such as 85mm", text);
    request.width_mm = width.value * to_millimetres(width.unit);
  };
  group.options.insert(
      group.options.end(),
      {{"--width", "MM", "The width on paper, such as 85mm, at --dpi or else 300 dpi", set_width},
       {"--contact-sheet", "", "Nine filter settings around the given ones",
        make_flag_setter(request.is_contact_sheet)},
       {"--pin", "PRESET", "A preset, workspace or exported PNG, whose result replaces the original in --compare",
        [&](const std::string& path) { request.pinned = open_preset(path); }},
       {"--reference", "PATH", "Clean data, against which PSNR and SSIM are printed", make_setter(request.reference)},
       {"--csv", "PATH", "Also writes the measurements' numbers", make_setter(request.csv)},
       {"--save-workspace", "PATH", "Also writes a workspace that reproduces this image",
        make_setter(request.saved_workspace)}});
  return group;
}

OptionGroup make_sweep_options(RenderRequest& request) {
  const auto set_sweep_range = [&](const std::string& text) {
    request.sweep_range = parse_numbers(text);
    if (request.sweep_range.size() != 2) throw UsageError("'{}' is not two comma-separated numbers", text);
  };
  return {"Sweep",
          {{"--sweep", "KIND",
            "slices, angle, time, sigma-space, sigma-range, sigma-guide, radius, iterations or strength: numbered "
            "frames, or a "
            "movie when OUT ends in .mp4 or .apng",
            make_setter(request.sweep, parse_name<SweepKind>)},
           {"--sweep-range", "FROM,TO", "The first and the last step", set_sweep_range},
           {"--steps", "N", "The number of steps", make_setter(request.step_count, parse_integer)},
           {"--montage", "", "Puts the steps in one image", make_flag_setter(request.is_montage)},
           {"--fps", "N", "A movie's frames per second",
            [&](const std::string& text) { request.frames_per_second = parse_in_range(text, 0.1, 240); }}}};
}

void check_render_request(const RenderRequest& request) {
  if (!request.sweep && (request.step_count || request.is_montage || request.frames_per_second ||
                         !request.sweep_range.empty() || is_movie_path(request.output))) {
    throw UsageError("a movie, --montage, --steps, --sweep-range and --fps need --sweep");
  }
  if (request.sweep && request.is_contact_sheet) throw UsageError("--sweep and --contact-sheet are mutually exclusive");
  if (request.width_mm && std::ranges::any_of(request.image_settings, [](const auto& setting) {
        return std::string_view(setting.first->key) == "size";
      })) {
    throw UsageError("--size and --width are mutually exclusive");
  }
}

// A comparison, a contact sheet or a sweep of a filter setting requires a filter, and so implies --auto.
bool needs_filter(const RenderRequest& request) {
  const auto is_comparison = [](const auto& setting) {
    return setting.first == "compare" && parse_name<CompareMode>(setting.second) != CompareMode::before;
  };
  return request.is_contact_sheet || request.pinned || request.sweep >= SweepKind::sigma_space ||
         std::ranges::any_of(request.view.settings, is_comparison);
}

// Sets the image size of `figure`, and the pane zoom if `request` specifies a plane or a pixel size.
void fit_figure(Figure& figure, const RenderRequest& request, const Header& header, std::optional<Sweep>& sweep) {
  SceneImageOptions& options = figure.image_options;
  View& view = figure.view;
  for (const auto& [field, text] : request.image_settings) field->parse(options, text);
  if (request.width_mm) {
    if (options.dpi == 0) options.dpi = 300;
    const int width = convert_millimetres_to_pixels(*request.width_mm, options.dpi);
    const int column_count = request.is_montage ? count_montage_columns(std::max(1, sweep->step_count)) : 1;
    options.size = {
        std::max(1, width / column_count - (column_count > 1 ? get_pane_gap(view, 1.0 * width / column_count) : 0)), 0};
    if (request.is_montage) sweep->montage_width = width;
  }
  if (view.main_pane == PaneId::volume && has_curve(view) && (view.layout == Layout::single || !header.is_volume())) {
    const PlaneGrid grid = make_curved_grid(view, header, request.pixel_size, {});
    options.size = compute_single_pane_size(figure, grid.size, options.size, !request.pixel_size);
    if (request.pixel_size) view.curve_zoom = Spline(view).get_length() / options.size.y / *request.pixel_size;
    return;
  }
  if (!request.pixel_size && !request.view.has_plane()) return;
  const bool is_single_pane =
      !header.is_volume() || (view.layout == Layout::single && view.main_pane != PaneId::volume);
  const PaneId id = header.is_volume() ? view.main_pane : PaneId::axial;
  if (view.crop && !request.view.centre && id != PaneId::volume)
    view.get_pane_view(id).centre = make_full_plane_grid(view, header, id).plane.centre;
  const PlaneGrid grid = make_centred_grid(crop_header(header, resolve_crop(view.crop, header.size)),
                                           get_pane_plane(view, header, id), request.pixel_size);
  if (is_single_pane) options.size = compute_single_pane_size(figure, grid.size, options.size, !request.pixel_size);
  options.size = compute_figure_size(figure, header, options.size);
  const View original = view;
  for (const Pane& pane : lay_out_image_panes(original, header, figure.filter.has_value(), options)) {
    const glm::dvec2 fitted = glm::dvec2(grid.size) * grid.plane.pixel_size / glm::dvec2(pane.rect.size());
    if ((!request.pixel_size && !is_single_pane) || pane.rows) continue;
    view.get_pane_view(pane.id).zoom = original.get_pane_view(pane.id).zoom * pane.plane.pixel_size /
                                       request.pixel_size.value_or(std::max(fitted.x, fitted.y));
  }
}

Sweep make_sweep(const RenderRequest& request, const Figure& figure, const Header& header) {
  Sweep sweep = make_default_sweep(*request.sweep, figure, header, request.is_montage);
  if (!request.sweep_range.empty()) {
    sweep.from = request.sweep_range[0];
    sweep.to = request.sweep_range[1];
    const bool is_integer_sweep = request.sweep == SweepKind::slices || request.sweep == SweepKind::time ||
                                  request.sweep == SweepKind::iterations;
    if (is_integer_sweep)
      sweep.step_count =
          static_cast<int>(std::min(std::abs(sweep.to - sweep.from) + 1, request.is_montage ? 16.0 : max_sweep_steps));
  } else if (request.sweep == SweepKind::angle && request.step_count > 0) {
    sweep.to = 360 - 360.0 / *request.step_count;
  }
  sweep.step_count = request.step_count.value_or(sweep.step_count);
  sweep.frames_per_second = request.frames_per_second.value_or(sweep.frames_per_second);
  return sweep;
}

void print_similarity(OpenedFigure& opened, const RenderRequest& request, const ProgressCallbacks& progress) {
  const fs::path& path = request.reference;
  const Figure& figure = opened.figure;
  const Header& header = opened.source->get_header();
  const SourceBlock original = opened.source->get_source().read_frame(figure.view.frame, progress);
  std::unique_ptr<Reader> reader = open_reader(path, {.axes = opened.workspace.read.axes}, progress);
  for (const SourceFile& file : reader->get_dataset_info().sources) opened.rules.inputs.push_back(file.path);
  const Box crop = resolve_crop(figure.view.crop, header.size);
  Image reference = read_reference(std::move(reader), header, figure.view.frame, progress);
  if (figure.view.crop) reference = crop_voxels(reference.get_frame(), crop);
  const auto print_scores = [&](const char* name, const VolumeView& image) {
    const Similarity score = compute_similarity(image, reference.get_frame(), progress);
    std::println("{}: PSNR {:.2f} dB, SSIM {:.4f}", name, score.psnr, score.ssim);
  };
  print_scores("original", figure.view.crop ? crop_voxels(original.voxels, crop).get_frame() : original.voxels);
  if (figure.filter)
    print_scores("filtered", opened.source->compute_result(figure.view, *figure.filter, progress).get_frame());
}

void append_label_rows(std::string& csv, const FigureSource& source, const Figure& figure,
                       const std::optional<SweepColumn>& column, const ProgressCallbacks& progress) {
  for (const LayerView& layer : figure.view.layers) {
    for (const Stage stage : {Stage::before, Stage::after}) {
      if (layer.style == LayerStyle::values || (stage == Stage::after && !figure.filter)) continue;
      const VoxelSelection selection{stage == Stage::after ? figure.filter : std::nullopt, figure.view.frame,
                                     figure.view.crop};
      append_labels_csv(csv, summarise_labels(source.get_source(), selection, layer, source.get_device(), progress),
                        source.get_header(), stage, column);
    }
  }
}

std::string format_measurements_csv(const OpenedFigure& opened, const std::optional<Sweep>& sweep,
                                    const ProgressCallbacks& progress) {
  const Header& header = opened.source->get_header();
  const Figure& figure = opened.figure;
  if (figure.view.measurements.empty() &&
      std::ranges::count(figure.view.layers, LayerStyle::values, &LayerView::style) == std::ssize(figure.view.layers))
    throw UsageError("--csv needs measurements, from --measure or a workspace, or a --layer of labels");
  std::vector<Box> boxes;
  append_measured_boxes(figure.view, header, boxes);
  std::string csv;
  // Measurements have world coordinates, so a sweep of slices or angles does not change them.
  const bool is_swept = sweep && sweep->kind >= SweepKind::time;
  if (is_swept) check_sweep(*sweep, figure, header);
  for (int step = 0; step < (is_swept ? sweep->step_count : 1); ++step) {
    const Figure current = is_swept ? make_step_figure(figure, *sweep, header, step) : figure;
    std::optional<SweepColumn> column;
    if (is_swept)
      column = {sweep->kind == SweepKind::time ? "frame" : to_name(sweep->kind),
                get_swept_value(current, sweep->kind, header)};
    opened.source->visit_scene({current.view, current.filter, boxes}, progress, [&](const Scene& scene) {
      std::string table = csv;  // the callback runs again after a GPU failure
      append_measurements_csv(table, scene, current.filter.has_value(), column);
      csv = std::move(table);
    });
    append_label_rows(csv, *opened.source, current, column, progress);
  }
  return csv;
}

void save_contact_sheet(const OpenedFigure& opened, const fs::path& path, const ProgressCallbacks& progress) {
  Figure figure = opened.figure;
  const Header& header = opened.source->get_header();
  figure.view.layout = Layout::single;
  figure.view.compare = figure.view.compare == CompareMode::removed ? CompareMode::removed : CompareMode::after;
  glm::ivec2 size = figure.image_options.size;
  if (size == glm::ivec2(0)) size.x = 1500;
  size = compute_figure_size(figure, header, size);
  figure.image_options = {.size = size, .dpi = figure.image_options.dpi};
  const Pane pane = lay_out_panes(figure.view, header, true, size, 0).at(0);
  const ContactSheet sheet = draw_contact_sheet(*opened.source, figure.view, *figure.filter, pane, size, progress);
  save_figure_image(sheet.image, figure, path, protect_inputs(*opened.source, opened.rules));
}

void run_render(RenderRequest request, const ProgressCallbacks& progress) {
  check_render_request(request);
  request.filter.is_enabled |= needs_filter(request);
  OpenedFigure opened = open_figure(request, true, progress);
  FigureSource& source = *opened.source;
  Figure& figure = opened.figure;
  if (request.pinned && figure.view.compare == CompareMode::after && !request.view.has_setting("compare"))
    figure.view.compare = CompareMode::side_by_side;
  if (request.sweep == SweepKind::slices && !request.view.has_setting("layout") && !is_workspace_path(request.input))
    figure.view.layout = Layout::single;
  std::optional<Sweep> sweep =
      request.sweep ? std::optional(make_sweep(request, figure, source.get_header())) : std::nullopt;
  fit_figure(figure, request, source.get_header(), sweep);
  if (!request.reference.empty()) print_similarity(opened, request, progress);

  // Validate the additional output paths before the image is written.
  const OutputRules rules = protect_inputs(source, opened.rules);
  for (const fs::path& path : {request.csv, request.saved_workspace}) {
    if (path == request.output || (!path.empty() && request.csv == request.saved_workspace))
      throw UsageError("{}: two outputs have the same path", path.string());
    if (!path.empty()) check_output_path(path, rules);
  }
  const std::string csv = request.csv.empty() ? "" : format_measurements_csv(opened, sweep, progress);
  if (sweep) {
    save_sweep(source, figure, *sweep, request.output, opened.rules, progress);
  } else if (request.is_contact_sheet) {
    save_contact_sheet(opened, request.output, progress);
  } else {
    save_figure(source, figure, request.output, opened.rules, progress);
  }
  if (!request.csv.empty()) write_whole_file(request.csv, csv, rules);
  if (!request.saved_workspace.empty()) {
    save_workspace({opened.workspace.data,
                    opened.workspace.read,
                    figure.filter,
                    get_view_settings(figure.view),
                    figure.image_options,
                    {std::from_range, figure.view.layers | std::views::transform(make_layer_request)},
                    figure.pinned},
                   request.saved_workspace, rules);
  }
}

}  // namespace

Command make_render_command() {
  const auto request = std::make_shared<RenderRequest>();
  std::vector<OptionGroup> groups = make_figure_options(
      *request, "Where to write the image: .png, .jpg, .tif, .svg or .pdf, or .mp4 or .apng for a sweep");
  groups.insert(groups.begin() + 2, {make_display_options(request->view), make_layer_options(request->view),
                                     make_export_options(*request), make_sweep_options(*request)});
  return {"render", "Writes the image that the viewer would show; needs no display", groups,
          [request](const ProgressCallbacks& progress) { run_render(*request, progress); }};
}

}  // namespace clearslice::cli
