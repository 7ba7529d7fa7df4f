#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/annotation/scene_image.hpp"
#include "core/base/setting_field.hpp"

namespace clearslice {

using ImageField = SettingField<SceneImageOptions>;

std::span<const ImageField> get_image_fields();

// Throws UsageError if a side of `size` exceeds the maximum image size.
void check_image_size(glm::dvec2 size);

// Parses "640x480". With `allows_missing_side`, one side may be omitted, and is returned as 0. Throws UsageError.
glm::ivec2 parse_size(std::string_view text, bool allows_missing_side);

}  // namespace clearslice
