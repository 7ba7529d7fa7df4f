#pragma once

#include "app/session/services.hpp"

namespace clearslice {

// Returns the cached device list. It is empty until the job that the first call starts has finished.
const std::vector<DeviceSection>& get_devices(Services& services);
// Refreshes the device list, and measures each GPU's upload, download and on-device copy bandwidth.
void measure_bandwidth(Services& services);
bool is_listing_devices(const Services& services);

// `sharing_error` is empty if CUDA shares the pixel buffer with OpenGL.
DeviceSection make_display_section(const std::string& renderer, const std::string& sharing_error);
// Builds the display section in a program that does not link OpenGL. It runs `clearslice-view display`, which prints
// the renderer and the sharing error on one line each.
DeviceSection describe_display(const ProgressCallbacks& progress);

// Returns "cpu" or "cuda:N", or an empty string while a device is being opened.
std::string get_active_device_id(const Services& services);

}  // namespace clearslice
