#include "app/workspace/image_fields.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/render/view_fields.hpp"

namespace clearslice {
namespace {

std::string format_unless_zero(double value) { return value == 0 ? "" : to_text(value); }

constexpr std::array<ImageField, 6> image_field_table{{
    {"size", "Size", "WxH", "In pixels, up to 16384 a side; 2000x leaves the height to the panes' shape",
     [](SceneImageOptions& options, std::string_view text) { check_image_size(options.size = parse_size(text, true)); },
     [](const SceneImageOptions& options) {
       return options.size == glm::ivec2(0)
                  ? ""
                  : format_unless_zero(options.size.x) + 'x' + format_unless_zero(options.size.y);
     }},
    {"dpi", "Resolution", "N", "Dots per inch, which go into the file; text is then large enough to print",
     [](SceneImageOptions& options, std::string_view text) { options.dpi = parse_in_range(text, 1, 20000); },
     [](const SceneImageOptions& options) { return format_unless_zero(options.dpi); }},
    {"bits", "Bits", "8|16", "For each channel of a PNG or TIFF",
     [](SceneImageOptions& options, std::string_view text) {
       options.format = static_cast<PixelFormat>(find_name_index(std::to_array<std::string_view>({"8", "16"}), text));
     },
     [](const SceneImageOptions& options) { return std::string(options.format == PixelFormat::rgba8 ? "8" : "16"); }},
    {"transparent", "Transparent", "", "Leaves out the background around the data",
     [](SceneImageOptions& options, std::string_view text) { options.is_transparent = parse_bool(text); },
     [](const SceneImageOptions& options) { return to_text(options.is_transparent); }},
    {"text-scale", "Text size", "FACTOR", "Makes the overlays' text and lines larger or smaller",
     [](SceneImageOptions& options, std::string_view text) { options.text_scale = parse_in_range(text, 0.1, 10); },
     [](const SceneImageOptions& options) { return to_text(options.text_scale); }},
    {"caption", "Caption", "TEXT", "One line at the bottom of the image",
     [](SceneImageOptions& options, std::string_view text) { options.caption = text; },
     [](const SceneImageOptions& options) { return options.caption; }},
}};

}  // namespace

std::span<const ImageField> get_image_fields() { return image_field_table; }

void check_image_size(glm::dvec2 size) {
  if (std::max(size.x, size.y) > max_scene_image_side) {
    throw UsageError("image size {:.0f} x {:.0f} exceeds the limit of {} pixels per side", size.x, size.y,
                     max_scene_image_side);
  }
}

glm::ivec2 parse_size(std::string_view text, bool allows_missing_side) {
  const std::size_t separator = text.find_first_of("xX");
  const auto parse_side = [&](std::string_view digits) {
    if (allows_missing_side && digits.empty() && text.size() > 1) return 0;
    if (separator == std::string_view::npos || digits.empty() || parse_integer(digits) < 1)
      throw UsageError("'{}' is not a size such as 640x480", text);
    return parse_integer(digits);
  };
  return {parse_side(text.substr(0, separator)), parse_side(text.substr(separator + 1))};
}

}  // namespace clearslice
