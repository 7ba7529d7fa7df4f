#include "app/viewer/dialogs/export_form.hpp"

#include <algorithm>

#include "app/session/number_format.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/panels/setting_controls.hpp"
#include "core/render/navigation.hpp"
#include "core/render/spline.hpp"
#include "core/render/view_fields.hpp"

namespace clearslice::viewer {
namespace {

struct Format {
  const char* name;
  const char* extension;
  bool is_16_bit = false;
  bool is_montage = false;
};

constexpr Format figure_formats[] = {{"PNG", "png"},  {"PNG, 16 bits", "png", true},  {"JPEG", "jpg"},
                                     {"TIFF", "tif"}, {"TIFF, 16 bits", "tif", true}, {"SVG", "svg"},
                                     {"PDF", "pdf"}};
constexpr Format sweep_formats[] = {
    {"Numbered PNGs", "png"}, {"Montage", "png", false, true}, {"Animated PNG", "apng"}, {"MP4 movie", "mp4"}};
constexpr Format value_formats[] = {{"NRRD", "nrrd"}, {"TIFF, float", "tif"}, {"NumPy", "npy"}, {"Table, CSV", "csv"}};
constexpr std::array<std::span<const Format>, 3> formats_by_tab{figure_formats, sweep_formats, value_formats};

// Edits a width or height in pixels. An empty field stores 0, which derives it from the aspect ratio.
void draw_side_field(const char* name, int& side) {
  const auto typed = draw_text_field(name, side > 0 ? format_quantity(side, "px") : "", "auto");
  if (typed) side = static_cast<int>(std::clamp(std::strtol(typed->c_str(), nullptr, 10), 0L, 1'000'000L));
}

void draw_number_row(const char* label, const char* help, double& value, std::string_view unit, double low,
                     double high) {
  begin_row(label, help);
  if (draw_number_field(label, value, unit)) value = std::clamp(value, low, high);
}

}  // namespace

ExportForm::ExportForm(const Document& document)
    : document_(document), view_(document.get_view()), options_(document.image_options) {
  view_.show_crosshair = false;
  // The layout and the comparison follow the window.
  for (const auto& [key, text] : document.figure_settings) {
    if (key.starts_with("show-") || key == "panel-letters" || key == "split-channels")
      get_view_field(key).parse(view_, text);
  }
  if (options_.size == glm::ivec2(0)) options_.size.x = 2000;
  if (options_.dpi > 0) width_mm_ = round_for_span(options_.size.x * 25.4 / options_.dpi, 10);
  if (options_.format == PixelFormat::rgba16) formats_[figure_tab] = 1;
}

void ExportForm::draw() {
  const Header& header = document_.get_header();
  const std::array<std::string, 3> tabs{"Picture", "Sweep", "Plane's values"};
  if (draw_segmented_control("Export", tabs, tab_, ImGui::GetContentRegionAvail().x) && tab_ == sweep_tab) {
    const std::optional<FilterSettings>& filter = document_.settings.filter;
    const SweepKind setting =
        filter && filter->method == MethodKind::bm4d ? SweepKind::strength : SweepKind::sigma_range;
    select_sweep(header.frame_count > 1 ? SweepKind::time : header.is_volume() ? SweepKind::slices : setting);
  }
  ImGui::Spacing();
  draw_content_controls();
  if (tab_ == sweep_tab) draw_sweep_controls();
  if (tab_ != values_tab) draw_size_controls();
  draw_format_controls();
  if (tab_ == values_tab) {
    draw_paragraph(
        "Exact values with their geometry, one pixel to the finest voxel, through the interpolation and slab that are "
        "set.");
  } else if (!is_window_ && draw_section_header("Overlays", true)) {
    draw_overlays_panel(view_, header);
  }
}

void ExportForm::draw_content_controls() {
  const Header& header = document_.get_header();
  const View& view = view_;
  std::vector<std::string> names;
  std::vector<std::optional<PaneId>> panes;
  const auto add_choice = [&](std::string name, std::optional<PaneId> pane) {
    names.push_back(std::move(name)), panes.push_back(pane);
  };
  if (tab_ != values_tab || !header.is_volume()) add_choice(header.is_volume() ? "The layout" : "The picture", {});
  for (const PaneId id : slice_panes) {
    if (header.is_volume()) add_choice(get_pane_title(header, id) + " pane", id);
  }
  if (has_curve(view) || (header.is_volume() && tab_ != values_tab))
    add_choice(has_curve(view) ? "Curved slice" : "3D pane", PaneId::volume);
  if (tab_ == figure_tab) names.emplace_back("The whole application");

  is_window_ &= tab_ == figure_tab;
  auto chosen = std::ranges::find(panes, pane_);
  if (chosen == panes.end()) chosen = std::ranges::find(panes, get_main_slice_pane(view));
  int index = static_cast<int>(is_window_ ? std::ssize(panes) : chosen - panes.begin());
  begin_row("Shows");
  draw_dropdown("Shows", names, index);
  is_window_ = index == std::ssize(panes);
  pane_ = is_window_ ? std::nullopt : panes[index];

  if (is_window_) {
    begin_row("");
    draw_toggle("File names", "They are left out unless you ask, as they may identify a patient", shows_names_);
  } else if (document_.settings.filter && tab_ == values_tab) {
    constexpr std::array stages{CompareMode::before, CompareMode::after, CompareMode::removed};
    int stage = view.compare == CompareMode::before ? 0 : view.compare == CompareMode::removed ? 2 : 1;
    const auto stage_names = std::to_array<std::string_view>({"original", "filtered", "removed"});
    if (draw_choice_row("Values", "Removed is the original minus the result", stage_names, stage))
      view_.compare = stages[stage];
  } else if (document_.settings.filter) {
    begin_row("Compare");
    draw_compare_choice(view_.compare, document_.settings.pinned.has_value());
  }
}

void ExportForm::draw_size_controls() {
  int is_print_size = options_.dpi > 0;
  const auto units = std::to_array<std::string_view>({"pixels", "print"});
  if (draw_choice_row("Size in", "A print size is written into the file", units, is_print_size))
    options_.dpi = is_print_size ? 600 : 0;
  if (is_print_size) {
    draw_number_row("Width", "On paper", width_mm_, "mm", 1, 5000);
    draw_number_row("Resolution", "Journals ask for 300 to 600", options_.dpi, "dpi", 10, 4800);
  } else {
    begin_row("Size", "Width and height. An empty one follows the shape of the picture.");
    const float width = compute_equal_width(2);
    ImGui::SetNextItemWidth(width);
    draw_side_field("Width", options_.size.x);
    ImGui::SameLine();
    ImGui::SetNextItemWidth(width);
    draw_side_field("Height", options_.size.y);
  }
  if (!is_window_)
    draw_slider({"Text size", "Of the overlays, which grow with the picture anyway", 0.5, 3, SliderScale::linear, "×"},
                options_.text_scale, 1);
}

void ExportForm::draw_format_controls() {
  std::vector<std::string> names;
  for (const Format& format : formats_by_tab[tab_]) names.emplace_back(format.name);
  begin_row("Format");
  draw_dropdown("Export format", names, formats_[tab_]);
  const std::string_view extension = formats_by_tab[tab_][formats_[tab_]].extension;
  if (extension == "mp4" || extension == "apng")
    draw_number_row("Speed", "Of the movie", sweep_.frames_per_second, "fps", 0.1, 120);
  if (tab_ == values_tab || is_window_ || extension == "jpg" || extension == "mp4") {
    options_.is_transparent = false;
  } else {
    begin_row(""), draw_toggle("Transparent background", "Around the data", options_.is_transparent);
  }
}

void ExportForm::select_sweep(SweepKind kind) {
  sweep_ = {kind};
  previewed_step_ = 1;
  try {
    sweep_ = make_default_sweep(kind, make_figure(), document_.get_header());
  } catch (const UsageError&) {
    return;  // make_request throws the same error, and the dialog shows it
  }
}

void ExportForm::draw_sweep_controls() {
  if (SweepKind kind = sweep_.kind; draw_choice_row("Through", "What changes from step to step", kind))
    select_sweep(kind);
  begin_row("From, to", "Slices, degrees, time points or the setting's values; both ends are shown");
  const float width = compute_equal_width(2);
  ImGui::SetNextItemWidth(width);
  draw_number_field("From", sweep_.from);
  ImGui::SameLine();
  ImGui::SetNextItemWidth(width);
  draw_number_field("To", sweep_.to);
  double steps = sweep_.step_count;
  draw_number_row("Steps", "How many pictures", steps, "", 1, max_sweep_steps);
  sweep_.step_count = static_cast<int>(steps);
  previewed_step_ = std::min(previewed_step_, sweep_.step_count);
  draw_slider({"Preview", "The step that is shown here", 1, steps, SliderScale::integer}, previewed_step_, 1);
}

Figure ExportForm::make_figure() const {
  Figure figure{view_, document_.settings.filter, options_,
                tab_ == values_tab ? std::nullopt : document_.settings.pinned};
  if (is_window_) figure.view = document_.get_view();
  if (pane_) figure.view.layout = Layout::single, figure.view.main_pane = *pane_;
  figure.image_options.format =
      formats_by_tab[tab_][formats_[tab_]].is_16_bit ? PixelFormat::rgba16 : PixelFormat::rgba8;
  return figure;
}

ExportRequest ExportForm::make_request() const {
  const Format& format = formats_by_tab[tab_][formats_[tab_]];
  constexpr std::array kinds{ExportRequest::Kind::figure, ExportRequest::Kind::sweep,
                             ExportRequest::Kind::plane_values};
  ExportRequest result{is_window_ ? ExportRequest::Kind::window : kinds[tab_], make_figure(), sweep_, shows_names_,
                       format.extension};
  result.sweep.is_montage = format.is_montage;
  if (options_.dpi > 0) result.figure.image_options.size = {convert_millimetres_to_pixels(width_mm_, options_.dpi), 0};
  if (tab_ == sweep_tab) make_default_sweep(sweep_.kind, result.figure, document_.get_header());
  if (is_window_ && format.is_16_bit)
    throw UsageError("format '{}' is not available for the whole application, which has 8 bits per channel",
                     format.name);
  if (result.extension == "mp4" && !can_write_movies_)
    throw UsageError("MP4 output needs ffmpeg, which is not on PATH; choose Animated PNG");
  return result;
}

Figure ExportForm::make_preview_figure(const ExportRequest& request) const {
  Figure preview = tab_ == sweep_tab
                       ? make_step_figure(request.figure, request.sweep, document_.get_header(), previewed_step_ - 1)
                       : request.figure;
  preview.image_options.format = PixelFormat::rgba8;
  if (tab_ != values_tab) return preview;
  set_overlays_visible(preview.view, false);
  fit_panes(preview.view, document_.get_header());
  if (preview.view.compare != CompareMode::before && preview.view.compare != CompareMode::removed)
    preview.view.compare = CompareMode::after;
  preview.image_options = {{2000, 0}};
  return preview;
}

}  // namespace clearslice::viewer
