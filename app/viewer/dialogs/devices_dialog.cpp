#include <algorithm>

#include "app/session/device_list.hpp"
#include "app/viewer/dialogs/dialogs.hpp"
#include "app/viewer/widgets/containers.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {
namespace {

constexpr float label_width = 190;

void draw_device_section(const DeviceSection& section, bool is_in_use) {
  draw_bold_text(section.title, colours::accent);
  if (section.device != "display") {
    ImGui::SameLine();
    draw_plain_text(section.device + (is_in_use ? ", in use" : ""), colours::muted);
  }
  for (const DeviceProperty& entry : section.properties) draw_labelled_value(entry.label, entry.text, label_width);
  ImGui::Dummy(scale_size(0, 4));
}

}  // namespace

bool draw_devices_dialog(Services& services, const WindowInfo& window_info) {
  const std::vector<DeviceSection>& devices = get_devices(services);
  const bool has_gpu =
      std::ranges::any_of(devices, [](const DeviceSection& entry) { return entry.device.starts_with("cuda:"); });
  const Modal modal("Clearslice " CLEARSLICE_VERSION, {640, has_gpu ? 700 : 500});
  draw_paragraph("For research, and not for diagnosis.");
  if (begin_list("devices", -Modal::get_buttons_height())) {
    const bool on_cpu = get_active_device_id(services) == "cpu";
    draw_device_section(
        make_display_section(window_info.renderer, on_cpu ? "the CPU draws the panes" : window_info.sharing_error),
        false);
    for (const DeviceSection& device : devices)
      draw_device_section(device, device.device == get_active_device_id(services));
  }
  ImGui::EndChild();
  ImGui::Spacing();
  ImGui::BeginDisabled(!has_gpu || is_listing_devices(services));
  if (draw_button("Measure bandwidth")) measure_bandwidth(services);
  ImGui::EndDisabled();
  ImGui::SameLine();
  return modal.draw_buttons("Close", nullptr) == Modal::Response::none;
}

}  // namespace clearslice::viewer
