#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "app/session/number_format.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/widgets/controls.hpp"
#include "core/base/text.hpp"

namespace clearslice::viewer {
namespace {

std::string format_value_list(std::span<const double> values) {
  constexpr std::size_t max_count = 5;
  const auto texts =
      values | std::views::take(max_count) | std::views::transform([](double value) { return format_quantity(value); });
  return std::format("{}{}", join(texts, ", "), values.size() > max_count ? ", …" : "");
}

void draw_readout_item(std::string_view label, std::string_view value, float min_width = 0) {
  draw_plain_text(label, colours::muted);
  ImGui::SameLine(0, scale_size(6));
  draw_plain_text(value);
  ImGui::SameLine(0, std::max(scale_size(16), scale_size(min_width) - measure_text_width(value)));
}

// Returns false, without drawing, if the cursor is outside the image.
bool draw_cursor_readout(const PreviewFrame& shown) {
  if (!shown.measurements.probe) return false;
  const Header& header = shown.request.source->get_header();
  const glm::dvec3 world = *shown.request.measurements.cursor;
  const glm::dvec3 index = glm::floor(header.geometry.to_index(world) + 0.5);
  if (index != glm::clamp(index, glm::dvec3(0), glm::dvec3(header.size - 1))) return false;

  const std::size_t axes = header.is_volume() ? 3 : 2;
  draw_readout_item("Index", format_value_list({&index.x, axes}), 34.0F * axes);
  if (header.geometry.unit != LengthUnit::none) {
    const double finest = header.geometry.get_min_spacing(false) * header.geometry.get_world_scale();
    std::array<double, 3> position{};
    for (int axis = 0; axis < 3; ++axis) position[axis] = round_for_span(world[axis], 30 * finest);
    const std::string values =
        format_value_list(std::span(position).first(header.geometry.is_patient_space ? 3 : axes));
    draw_readout_item(header.geometry.is_patient_space ? "LPS" : "Position",
                      values + " " + get_world_unit_name(header.geometry), 30 + 42.0F * axes);
  }
  const auto& [before, after] = *shown.measurements.probe;
  draw_readout_item(shown.request.filter ? "Original" : "Value", format_value_list(before), 52);
  if (shown.request.filter) draw_readout_item("Filtered", after ? format_value_list(*after) : "…");
  for (const auto& [layer, values] : std::views::enumerate(shown.measurements.layer_probes))
    draw_readout_item(std::format("Layer {}", layer + 1), std::isnan(values[0]) ? "–" : format_value_list(values));
  return true;
}

std::string get_tool_hint(const InteractionState& interaction) {
  switch (interaction.tool) {
    case Tool::levels: return "Drag across for the window, and up or down for the level";
    case Tool::line: return "Drag a line for its length  ·  M shows its profile";
    case Tool::box:
    case Tool::ellipse: return "Drag over a region for its mean and deviation  ·  M shows the table";
    case Tool::cuboid: return "Drag a box, then drag its corners in another pane for its depth";
    case Tool::sphere: return "Drag from the centre of a sphere to its surface";
    case Tool::angle:
      return std::array{"Click the end of one arm", "Click the vertex",
                        "Click the end of the other arm"}[interaction.picked_points.size()];
    case Tool::crop: return "Drag a box in one pane, then in another for its depth";
    case Tool::curve: return "Click points along the structure, in any slice. Drag a point to move it";
    case Tool::arrow: return "Drag from the arrow's tail to its tip";
    case Tool::text: return "Click where the label belongs, and type it";
    case Tool::inset: return "Drag a box over the detail to magnify";
    case Tool::flat_region: return "Drag a box over a region that holds nothing but noise";
    case Tool::three_points:
      return std::format("Click point {} of 3, in any slice", interaction.picked_points.size() + 1);
    default: return "Hold O for the original  ·  ? lists all keys";
  }
}

void draw_job_progress(Services& services, const Area& area) {
  const std::vector<Jobs::Status> jobs = services.jobs.list_visible();
  const FixedWindow surface("work", area, colours::bar, compute_bar_padding(area));
  const std::string suffix = jobs.size() > 1 ? std::format(" (+{})", jobs.size() - 1) : "";
  const std::string title =
      elide_text(jobs.empty() ? "Filtering" : jobs[0].title, scale_size(170) - measure_text_width(suffix)) + suffix;
  align_right(measure_text_width(title) + scale_size(88) +
              (jobs.empty() ? 0 : scale_size(8) + ImGui::GetFrameHeight()));
  ImGui::AlignTextToFramePadding();
  draw_plain_text(title, colours::label);
  ImGui::SameLine();
  draw_progress_bar(jobs.empty() ? services.preview.get_counters().progress.load() : jobs[0].progress, scale_size(80));
  ImGui::SameLine();
  if (!jobs.empty() && draw_icon_button(Icon::close, "Cancel job", "Cancel")) services.jobs.cancel(jobs[0].id);
}

}  // namespace

void draw_status_bar(Session& session, const Area& area, const WindowInfo& window_info) {
  ImGui::PushFont(nullptr, 15);
  const auto& device = session.services.preview.get_device();
  const std::string reason = device && !device->cpu_reason.empty() ? device->cpu_reason : window_info.sharing_error;
  std::string summary = device ? device->name : "Starting…";
  for (const std::string& part : {window_info.transport, reason}) summary += part.empty() ? "" : "  ·  " + part;
  const std::string shown = elide_text(summary, area.size().x * 0.36F);

  Area remaining = area;
  {
    const FixedWindow surface("device", remaining.cut_right(std::ceil(measure_text_width(shown)) + scale_size(28)),
                              colours::bar, compute_bar_padding(area));
    ImGui::AlignTextToFramePadding();
    draw_plain_text(shown, colours::muted);
    if (ImGui::IsItemHovered()) ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
    if (ImGui::IsItemClicked()) session.interaction.prompts.dialog = Dialog::devices;
    show_tooltip(summary);
  }
  const bool has_jobs = !session.services.jobs.list_visible().empty();
  if (!window_info.hides_names && (has_jobs || session.services.preview.get_counters().progress < 1)) {
    draw_job_progress(session.services, remaining.cut_right(scale_size(has_jobs ? 310 : 170)));
  }
  {
    const FixedWindow surface("readout", remaining, colours::bar, compute_bar_padding(area));
    ImGui::AlignTextToFramePadding();
    const bool shows_instructions = session.interaction.tool >= Tool::angle;
    if (shows_instructions || !draw_cursor_readout(session.services.preview.get_frame()))
      draw_plain_text(session.documents.get_active() ? get_tool_hint(session.interaction) : "",
                      shows_instructions ? colours::accent : colours::muted);
  }
  ImGui::PopFont();
}

}  // namespace clearslice::viewer
