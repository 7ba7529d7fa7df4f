#include "app/cli/view_options.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/render/view_fields.hpp"

namespace clearslice::cli {
namespace {

constexpr auto plane_keys = std::to_array<std::string_view>(
    {"interpolation", "slab", "combine", "frame", "channel", "crop", "curve", "curve-angle"});
constexpr std::string_view overlay_prefix = "show-";

Option make_view_option(ViewRequest& request, const ViewField& field) {
  return {std::string("--") + field.key, field.syntax, field.help, [&](const std::string& text) {
            View parsed;
            field.parse(parsed, text);
            request.settings.emplace_back(field.key, text);
          }};
}

}  // namespace

OptionGroup make_plane_options(ViewRequest& request) {
  OptionGroup group{
      "Plane",
      {{"--plane", "axial|coronal|sagittal|xy|xz|yz", "A plane of the world, or a stored one",
        make_setter(request.plane, parse_name<PlaneName>)},
       {"--index", "N", "The slice index along the nearest stored axis, from 0; by default the middle",
        make_setter(request.index, parse_integer)},
       {"--center", "X,Y,Z", "The world point in the plane's middle", make_setter(request.centre, parse_point)},
       {"--right", "X,Y,Z", "The world direction of a free plane's rows", make_setter(request.right, parse_point)},
       {"--down", "X,Y,Z", "The world direction of its columns", make_setter(request.down, parse_point)}}};
  for (const std::string_view key : plane_keys) group.options.push_back(make_view_option(request, get_view_field(key)));
  return group;
}

OptionGroup make_display_options(ViewRequest& request) {
  OptionGroup group{"Picture"};
  const auto hide_overlay = [&](const ViewField& field) { request.settings.emplace_back(field.key, "false"); };
  const auto is_overlay = [](const ViewField& field) {
    return std::string_view(field.key).starts_with(overlay_prefix);
  };
  // Options are applied in declaration order, so a --show-* option overrides this one.
  group.options.push_back({"--no-overlays", "", "Draws the voxels alone", [=](const std::string&) {
                             for (const ViewField& field : get_view_fields()) {
                               if (is_overlay(field)) hide_overlay(field);
                             }
                           }});
  for (const ViewField& field : get_view_fields()) {
    if (std::ranges::contains(plane_keys, field.key)) continue;
    group.options.push_back(make_view_option(request, field));
    if (!is_overlay(field)) continue;
    group.options.push_back({std::string("--no-") + (field.key + overlay_prefix.size()), "", "Hides that overlay",
                             [hide_overlay, &field](const std::string&) { hide_overlay(field); }});
  }
  return group;
}

OptionGroup make_layer_options(ViewRequest& request) {
  OptionGroup group{"Layers"};
  group.options.push_back(
      {.name = "--layer",
       .syntax = "PATH",
       .help = "Draws another dataset at its world position. The other --layer options apply to the last one",
       .set_value = [&](const std::string& path) { request.layers.push_back({path}); },
       .is_ordered = true});
  for (const LayerField& field : get_layer_fields()) {
    const auto set_field = [&](const std::string& text) {
      if (request.layers.empty()) throw UsageError("it must follow a --layer");
      LayerView parsed;
      field.parse(parsed, text);
      request.layers.back().settings.emplace_back(field.key, text);
    };
    group.options.push_back(
        {std::string("--layer-") + field.key, field.syntax, field.help, set_field, false, false, true});
  }
  return group;
}

}  // namespace clearslice::cli
