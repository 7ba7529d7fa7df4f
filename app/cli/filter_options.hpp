#pragma once

#include "app/cli/command.hpp"
#include "core/denoise/filter_settings.hpp"
#include "pipeline/devices.hpp"

namespace clearslice::cli {

struct FilterRequest {
  bool is_enabled = false;        // at least one filter option was given, --auto included
  bool has_noise_source = false;  // --noise-sigma, --noise-model or --noise-region was given
  std::vector<const FilterField*> given_fields;
  // The modification made by each option, in application order.
  std::vector<std::function<void(FilterSettings&)>> changes;

  // Returns `base`, such as a workspace's settings, with `changes` applied. Throws UsageError if an option has no
  // effect on the resulting method.
  FilterSettings apply_changes(FilterSettings base = {}) const;
};

// Each option writes to the object passed by reference, which must outlive it.
OptionGroup make_filter_options(FilterRequest& request);
Option make_device_option(DeviceChoice& choice);
Option make_device_list_option(std::vector<DeviceChoice>& devices);
Option make_memory_option(std::size_t& bytes);

}  // namespace clearslice::cli
