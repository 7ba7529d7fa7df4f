#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/base/setting_field.hpp"
#include "core/render/view.hpp"

namespace clearslice {

using ViewField = SettingField<View>;

std::span<const ViewField> get_view_fields();
const ViewField& get_view_field(std::string_view key);

// The settings of a layer other than its path. The options have the prefix "--layer-".
using LayerField = SettingField<LayerView>;
std::span<const LayerField> get_layer_fields();

// Parses "X,Y,Z". Throws UsageError if `text` is invalid.
glm::dvec3 parse_point(std::string_view text);

// Parses "LOW,HIGH", or the name of a CT window. Throws UsageError if `text` is invalid.
ValueRange parse_value_range(std::string_view text);

// The inverse of parse_point.
std::string format_point(glm::dvec3 point);

}  // namespace clearslice
