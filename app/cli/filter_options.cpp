#include "app/cli/filter_options.hpp"

#include <utility>

#include "app/workspace/workspace.hpp"
#include "core/base/text.hpp"
#include "pipeline/memory.hpp"

namespace clearslice::cli {

FilterSettings FilterRequest::apply_changes(FilterSettings base) const {
  for (const auto& change : changes) change(base);
  for (const FilterField* field : given_fields) {
    if (!is_used_by(*field, base.method))
      throw UsageError("--{} needs --method bilateral; the method is {}, which is set with --strength", field->key,
                       to_name(base.method));
  }
  return base;
}

OptionGroup make_filter_options(FilterRequest& request) {
  const auto apply_change = [&request](const std::function<void(FilterSettings&)>& change) {
    FilterSettings trial;
    change(trial);  // reports an invalid value while its option is parsed
    request.changes.push_back(change);
    request.is_enabled = true;
  };
  // Options are applied in declaration order, so each one overrides those above it.
  OptionGroup group{"Filter"};
  group.options.push_back({"--preset", "PATH", "Takes the settings from a preset, a workspace or an exported PNG",
                           [apply_change](const std::string& path) {
                             apply_change(
                                 [preset = open_preset(path)](FilterSettings& settings) { settings = preset; });
                           }});
  group.options.push_back({"--auto", "", "Chooses the sigmas that no option gives from the data's noise",
                           [apply_change](const std::string&) { apply_change(clear_tuned_settings); }});
  for (const FilterField& field : get_filter_fields()) {
    const auto set_field = [apply_change, &request, &field](const std::string& text) {
      // The first noise option replaces that of a preset or a workspace. A second one is rejected by check_settings.
      if (std::string_view(field.key).starts_with("noise-") && !std::exchange(request.has_noise_source, true))
        apply_change(clear_noise_source);
      request.given_fields.push_back(&field);
      apply_change([&field, text](FilterSettings& settings) { field.parse(settings, text); });
    };
    group.options.push_back({std::string("--") + field.key, field.syntax, field.help, set_field});
  }
  return group;
}

Option make_memory_option(std::size_t& bytes) {
  return {"--memory", "SIZE", "The memory limit for voxels, such as 2G; by default half of the available memory",
          make_setter(bytes, parse_bytes)};
}

Option make_device_option(DeviceChoice& choice) {
  return {"--device", "auto|cpu|cuda[:N]", "Where to compute; auto picks whichever finishes first",
          make_setter(choice, parse_device)};
}

Option make_device_list_option(std::vector<DeviceChoice>& devices) {
  return {"--device", "auto|cpu|cuda[:N],...",
          "Where to compute; auto picks whichever finishes first, and several share the work",
          [&devices](const std::string& text) {
            devices.clear();
            for (const std::string_view device : split(text, ',')) devices.push_back(parse_device(device));
          }};
}

}  // namespace clearslice::cli
