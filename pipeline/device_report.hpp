#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace clearslice {

struct DeviceProperty {
  const char* key;  // the JSON key
  const char* label;
  std::string text;
  std::variant<std::monostate, bool, std::int64_t, double, std::vector<int>> value;  // for JSON; `text` if monostate
};

struct DeviceSection {
  std::string device;  // as parse_device accepts it; "cuda" if no GPU could be enumerated
  std::string title;
  std::vector<DeviceProperty> properties;
};

// Returns a section for the CPU, then one per GPU. A DeviceError is reported as a property and not thrown. CUDA
// initialisation takes about 0.25 s, and `with_bandwidth` adds about 1 s per GPU.
std::vector<DeviceSection> describe_devices(bool with_bandwidth);

}  // namespace clearslice
