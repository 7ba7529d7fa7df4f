#include "app/session/device_list.hpp"

#include "app/session/process.hpp"
#include "core/base/text.hpp"

namespace clearslice {
namespace {

constexpr const char* listing_slot = "devices";

void list_devices(Services& services, bool measures_bandwidth) {
  services.jobs.start({.slot = listing_slot, .work = [&services, measures_bandwidth](const ProgressCallbacks&) {
                         return [&services, found = describe_devices(measures_bandwidth)] { services.devices = found; };
                       }});
}

}  // namespace

const std::vector<DeviceSection>& get_devices(Services& services) {
  if (!services.devices) {
    services.devices.emplace();
    list_devices(services, false);
  }
  return *services.devices;
}

void measure_bandwidth(Services& services) { list_devices(services, true); }

bool is_listing_devices(const Services& services) { return services.jobs.has_slot(listing_slot); }

DeviceSection make_display_section(const std::string& renderer, const std::string& sharing_error) {
  const bool is_shared = sharing_error.empty();
  DeviceSection section{
      "display",
      "Display",
      {{"renderer", "OpenGL", renderer}, {"pbo_shared", "PBO shared", is_shared ? "yes" : "no", is_shared}}};
  if (is_shared) return section;
  section.properties.push_back({"reason", "Because", sharing_error});
  section.properties.push_back(
      {"advice", "What to try",
       "CUDA and OpenGL must run on one NVIDIA GPU. On a laptop with two, set __NV_PRIME_RENDER_OFFLOAD=1 and "
       "__GLX_VENDOR_LIBRARY_NAME=nvidia. WSL 2 and remote displays cannot share."});
  return section;
}

DeviceSection describe_display(const ProgressCallbacks& progress) {
  const auto make_no_display_section = [](const char* reason) {
    return DeviceSection{"display", "No display", {{"reason", "Because", reason}}};
  };
  if (!has_display()) return make_no_display_section("neither DISPLAY nor WAYLAND_DISPLAY is set");
  const std::optional<ProcessResult> result = run_process({get_viewer_path().string(), "display"}, progress);
  const std::vector<std::string_view> lines = split(result ? std::string_view(result->output) : "", '\n');
  if (lines.size() < 2) return make_no_display_section("the viewer cannot open a window; start it to see why");
  return make_display_section(std::string(lines[0]), std::string(lines[1]));
}

std::string get_active_device_id(const Services& services) {
  const auto& device = services.preview.get_device();
  return !device ? "" : device->cuda_index ? "cuda:" + std::to_string(*device->cuda_index) : "cpu";
}

}  // namespace clearslice
