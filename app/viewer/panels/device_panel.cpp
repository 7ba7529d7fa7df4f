#include "app/session/device_list.hpp"
#include "app/viewer/panels/action_controls.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/widgets/controls.hpp"
#include "core/analysis/measure.hpp"

namespace clearslice::viewer {
namespace {

std::string format_duration(std::optional<std::chrono::duration<double, std::milli>> time) {
  return time ? format_short_number(time->count(), 2) + " ms" : "–";
}

void draw_device_choice(Services& services) {
  const std::vector<DeviceSection>& devices = get_devices(services);
  begin_row("Runs on", "Filtering and drawing move there at once, with the same results");
  if (!begin_dropdown("Runs on", services.preview.get_device() ? services.preview.get_device()->name : "Starting…"))
    return;
  const std::string in_use = get_active_device_id(services);
  for (const DeviceSection& device : devices) {
    ImGui::BeginDisabled(device.device == "cuda");
    if (draw_list_item(device.title, device.device == in_use, {}, device.device) && device.device != in_use) {
      services.preview.set_device(parse_device(device.device));
    }
    record_widget_rect(device.device);
    ImGui::EndDisabled();
  }
  ImGui::EndCombo();
}

}  // namespace

void draw_device_panel(Session& session, const WindowInfo& window_info) {
  draw_device_choice(session.services);
  const Preview& preview = session.services.preview;
  const bool has_total_time = preview.get_frame().is_filtered && !preview.get_frame().request.source->is_paged();
  const std::chrono::duration<double> total_time(preview.get_counters().seconds);
  draw_labelled_value("Filter", format_duration(preview.get_times().denoise_time) + " in view, " +
                                    format_duration(has_total_time ? std::optional(total_time) : std::nullopt) +
                                    " in all");
  show_tooltip("The visible voxels are filtered first, and then the rest");
  draw_labelled_value("Render", format_duration(preview.get_times().draw_time));
  show_tooltip("Drawing the panes that last changed");
  draw_labelled_value("Frame", format_duration(window_info.frame_time));
  show_tooltip("From that change until the window was drawn");
  begin_row("");
  draw_action_button(session, "devices", "All devices…", ImGui::GetContentRegionAvail().x);
}

}  // namespace clearslice::viewer
