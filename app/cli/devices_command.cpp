#include "app/cli/devices_command.hpp"

#include <memory>
#include <nlohmann/json.hpp>
#include <print>

#include "app/session/device_list.hpp"

namespace clearslice::cli {
namespace {

void print_sections(const std::vector<DeviceSection>& sections) {
  for (const DeviceSection& section : sections) {
    std::println("{}{}: {}", &section == sections.data() ? "" : "\n", section.device, section.title);
    for (const DeviceProperty& property : section.properties) std::println("  {:26}{}", property.label, property.text);
  }
}

void print_sections_as_json(const std::vector<DeviceSection>& sections) {
  using Json = nlohmann::ordered_json;
  Json devices = Json::array();
  for (const DeviceSection& section : sections) {
    Json& entry = devices.emplace_back(Json{{"device", section.device}, {"name", section.title}});
    for (const DeviceProperty& property : section.properties) {
      const auto store_value = [&]<class T>(const T& value) {
        if constexpr (std::is_same_v<T, std::monostate>) {
          entry[property.key] = property.text;
        } else {
          entry[property.key] = value;
        }
      };
      std::visit(store_value, property.value);
    }
  }
  std::println("{}", Json{{"devices", devices}}.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

Command make_devices_command() {
  struct DevicesOptions {
    bool measures_bandwidth = false;
    bool prints_json = false;
  };
  const auto options = std::make_shared<DevicesOptions>();
  return {
      "devices",
      "Describes the processor, each GPU and the display",
      {{"Report",
        {{"--bandwidth", "", "Measures copies to, from and on each GPU", make_flag_setter(options->measures_bandwidth)},
         {"--json", "", "Prints JSON", make_flag_setter(options->prints_json)}}}},
      [options](const ProgressCallbacks& progress) {
        std::vector<DeviceSection> sections = describe_devices(options->measures_bandwidth);
        sections.push_back(describe_display(progress));
        options->prints_json ? print_sections_as_json(sections) : print_sections(sections);
      }};
}

}  // namespace clearslice::cli
