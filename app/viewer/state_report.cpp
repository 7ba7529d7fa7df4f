#include "app/viewer/state_report.hpp"

#include <format>
#include <fstream>
#include <ranges>

#include "app/session/device_list.hpp"
#include "core/base/text.hpp"
#include "core/render/view_fields.hpp"

namespace clearslice::viewer {
namespace {

struct KeyValueWriter {
  std::string text;

  template <class Value>
  void add(std::string_view key, const Value& value) {
    text += std::format("{}={}\n", key, to_text(value));
  }
  void add(std::string_view key, const Rect& rect) {
    add(key, std::format("{},{},{},{}", rect.begin.x, rect.begin.y, rect.end.x, rect.end.y));
  }
};

void add_document(KeyValueWriter& writer, const Document& document) {
  writer.add("document", document.get_name());
  const glm::ivec3 size = document.get_header().size;
  writer.add("size", std::format("{},{},{}", size.x, size.y, size.z));
  if (const auto& filter = document.settings.filter) {
    writer.add("flags", to_flags(*filter));
    for (const FilterField& field : get_filter_fields()) writer.add(field.key, field.print(*filter));
  }
  if (document.settings.pinned) writer.add("pinned-flags", to_flags(*document.settings.pinned));
  for (const ViewField& field : get_view_fields()) writer.add(field.key, field.print(document.get_view()));
  for (const auto& [index, layer] : std::views::enumerate(document.get_view().layers)) {
    for (const LayerField& field : get_layer_fields())
      writer.add(std::format("layer {} {}", index, field.key), field.print(layer));
  }
  if (const auto& histogram = document.result_histogram.value; histogram && document.get_view().threshold)
    writer.add("threshold-volume", histogram->compute_volume_from(*document.get_view().threshold));
  if (const auto& reference = document.reference; reference && reference->after) {
    writer.add("psnr", join(std::array{reference->before->psnr, reference->after->psnr}, ","));
  }
}

void add_preview_frame(KeyValueWriter& writer, const PreviewFrame& shown, glm::ivec2 origin) {
  writer.add("pane-count", shown.panes.size());
  for (const auto& [i, rendered] : std::views::enumerate(shown.panes)) {
    const Rect& rect = rendered.pane.rect;
    writer.add(std::format("reduced {}", i), rendered.pane.uses_overview);
    writer.add(std::format("at pane {}", i), Rect{rect.begin + origin, rect.end + origin});
  }
  if (shown.request.filter) writer.add("shown-flags", to_flags(*shown.request.filter));
  if (shown.measurements.probe) writer.add("probe", join(shown.measurements.probe->before, ","));
  writer.add("layer-probes", join(shown.measurements.layer_probes | std::views::join, ","));
}

}  // namespace

void StateReport::write(const Session& session, const WindowInfo& window_info, glm::ivec2 canvas_origin, bool is_stable,
                        bool is_sleeping) {
  const Services& services = session.services;
  KeyValueWriter writer;
  writer.add("turns", ++iteration_count_);
  writer.add("sleeps", is_sleeping && services.jobs.is_idle());
  writer.add("settled", is_stable && services.jobs.is_idle() && !session.interaction.prompts.capture &&
                            services.preview.is_idle(session.make_render_request()));
  // A test presses the Pause key after its input, and waits for this count to detect that the input was processed. A
  // minimised window runs the loop without starting an ImGui frame, so the same press must not be counted again.
  const bool is_new_frame = std::exchange(last_frame_, ImGui::GetFrameCount()) != ImGui::GetFrameCount();
  pause_count_ += is_new_frame && ImGui::IsKeyPressed(ImGuiKey_Pause, false) ? 1 : 0;
  writer.add("pauses", pause_count_);
  writer.add("typing", ImGui::GetIO().WantTextInput);

  writer.add("device", get_active_device_id(services));
  writer.add("transport", window_info.transport);
  writer.add("documents", session.documents.size());
  writer.add("voxels-filtered", services.preview.get_counters().voxel_count.load());
  writer.add("notice-count", services.notices.get_total_count());
  writer.add("notices", join(services.notices.get_visible() | std::views::transform(&Notice::text), " | "));
  if (session.documents.get_active()) add_document(writer, session.get_document());
  add_preview_frame(writer, services.preview.get_frame(), canvas_origin);
  for (const auto& [name, rect] : widget_rects_) writer.add("at " + name, rect);

  const std::filesystem::path temporary_path = path_.string() + ".new";
  std::ofstream(temporary_path) << writer.text;
  std::filesystem::rename(temporary_path, path_);
}

}  // namespace clearslice::viewer
