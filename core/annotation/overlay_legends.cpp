#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <utility>

#include "core/analysis/measure.hpp"
#include "core/annotation/overlay_builder.hpp"
#include "core/base/text.hpp"
#include "core/render/channel_blending.hpp"
#include "core/render/draw.hpp"
#include "core/render/extent.hpp"

namespace clearslice {
namespace {

// The anatomical letters of `direction` in LPS coordinates, ordered by descending component magnitude.
std::string get_orientation_letters(glm::dvec3 direction) {
  std::array axes{0, 1, 2};
  std::ranges::stable_sort(axes, std::greater(), [&](int axis) { return std::abs(direction[axis]); });
  std::string letters;
  for (const int axis : axes) {
    if (std::abs(direction[axis]) > 0.35) letters += (direction[axis] > 0 ? "LPS" : "RAI")[axis];
  }
  return letters;
}

// Formats the length `world` in the unit that gives a value from 1 to 999.
std::string format_length(double world, const Geometry& geometry) {
  if (geometry.unit == LengthUnit::none) return std::format("{:g} {}", world, get_world_unit_name(geometry));
  const double millimetres = world / geometry.get_world_scale() * to_millimetres(geometry.unit);
  Geometry display;
  for (const LengthUnit unit : {LengthUnit::m, LengthUnit::mm, LengthUnit::um, LengthUnit::nm}) {
    display.unit = unit;
    if (millimetres >= 0.999 * to_millimetres(unit)) break;
  }
  return std::format("{:g} {}", millimetres / to_millimetres(display.unit), get_world_unit_name(display));
}

std::string replace_minus_sign(const std::string& number) {
  return number.starts_with('-') ? "\u2212" + number.substr(1) : number;
}

std::string format_pane_title(const Scene& scene, const Pane& pane) {
  const Header& header = scene.header;
  const View& view = scene.view;
  std::vector<std::string> parts;
  if (pane.rows) {
    parts.emplace_back("Curved");
  } else if (pane.id == PaneId::volume) {
    parts.emplace_back(view.volume_mode == VolumeMode::mip && pane.stage != Stage::removed ? "3D maximum" : "3D");
  } else if (header.is_volume()) {
    const int axis = find_nearest_axis(header.geometry, pane.plane);
    const glm::dvec3 normal = glm::abs(pane.plane.get_normal());
    const int world_axis = normal.z >= std::max(normal.x, normal.y) ? 2 : normal.y >= normal.x ? 1 : 0;
    const bool is_aligned = is_grid_aligned(header.geometry, pane.plane);
    const double index = header.geometry.to_index(view.crosshair)[axis];
    parts.push_back(is_aligned || normal[world_axis] > 1 - 1e-9 ? get_pane_title(header, slice_panes[2 - world_axis])
                                                                : "Oblique");
    // A plane across the stored slices has no slice index, so it shows its distance from the world's origin.
    const double position =
        glm::dot(view.crosshair, pane.plane.get_normal()) * (pane.plane.get_normal()[world_axis] < 0 ? -1 : 1);
    parts.back() += is_aligned ? std::format(" {:g}", std::round(index * 10) / 10 + 0.0)
                               : std::format(" {} {}", replace_minus_sign(format_short_number(position)),
                                             get_world_unit_name(header.geometry));
    if (view.slab.value > 0) {
      const double thickness = header.geometry.to_pixels(view.slab, true) * get_min_spacing(header);
      parts.push_back(std::format("{} of {} {}", to_name(view.combine), format_short_number(thickness, 3),
                                  get_world_unit_name(header.geometry)));
    }
  }
  if (header.frame_count > 1) {
    parts.push_back(header.seconds_per_frame > 0 ? format_short_number(view.frame * header.seconds_per_frame) + " s"
                                                 : std::format("frame {}", view.frame));
  }
  if (view.channel && header.channel_count > 1) parts.push_back(get_channel_name(header, *view.channel));
  return join(parts, " \u00b7 ");
}

const char* get_stage_title(const Scene& scene, const Pane& pane, Stage stage) {
  if (pane.uses_pinned && stage != Stage::after) return stage == Stage::before ? "Pinned" : "Pinned \u2212 filtered";
  if (stage == Stage::after && scene.is_result_unchanged) return "Unchanged";
  return std::array{"Original", "Filtered", "Removed"}[std::to_underlying(stage)];
}

// `corner` is the bottom right one. `get_colour` takes a fraction of `range`.
void add_colour_bar(OverlayBuilder& builder, const Pane& pane, glm::dvec2 corner, const ValueRange& range,
                    const std::function<glm::vec3(double)>& get_colour) {
  const double scale = builder.get_scale();
  // Uses enough digits to distinguish range.low from range.high.
  const double size = std::max(std::abs(range.low), std::abs(range.high)) / (range.high - range.low);
  const int digits = 3 + static_cast<int>(std::clamp(std::log10(size), 0.0, 12.0));
  const std::array labels{replace_minus_sign(format_short_number(range.low, digits)),
                          replace_minus_sign(format_short_number(range.high, digits))};
  const double width = std::round(std::max(std::min(100 * scale, 0.28 * pane.rect.size().x),
                                           builder.get_text_width(labels[0] + "  " + labels[1], 14)));
  if (width > 0.6 * pane.rect.size().x) return;
  const glm::dvec2 begin = corner - glm::dvec2(width, std::round(7 * scale));
  builder.add_background({begin.x, begin.y - 16 * scale}, {corner.x, corner.y + 2 * scale});
  for (int x = 0; x < width; ++x) {
    // Each step extends under the next ones, so that vector renderers leave no seams.
    builder.add_filled_rect({begin.x + x, begin.y}, {std::min(begin.x + x + 8, corner.x), corner.y},
                            to_rgba(get_colour(x / std::max(1.0, width - 1))));
  }
  for (const int end : {0, 1})
    builder.add_plain_text(labels[end], {begin.x + end * width, begin.y - 2 * scale}, {end, 1}, 14);
}

}  // namespace

void add_orientation_letters(OverlayBuilder& builder, const Pane& pane) {
  for (const glm::dvec2 side : {glm::dvec2(-1, 0), glm::dvec2(1, 0), glm::dvec2(0, -1), glm::dvec2(0, 1)}) {
    const glm::dvec2 anchor = (side + 1.0) / 2.0;
    const std::string letters = get_orientation_letters(side.x * pane.plane.right + side.y * pane.plane.down);
    glm::dvec2 position = builder.get_inset_point(anchor);
    // In a narrow pane, the top and bottom letters move past the labels.
    for (int line = 0; line < 3 && builder.overlaps_text(letters, position, anchor); ++line)
      position.y -= side.y * builder.get_line_height();
    builder.add_text(letters, position, anchor);
  }
}

void add_scale_bar(OverlayBuilder& builder, const Geometry& geometry, const Pane& pane) {
  const double scale = builder.get_scale();
  const double max_length = pane.plane.pixel_size * pane.rect.size().x * 0.19;
  const double decade = std::pow(10, std::floor(std::log10(max_length)));
  const double length = decade * (max_length >= 5 * decade ? 5 : max_length >= 2 * decade ? 2 : 1);
  const glm::dvec2 corner = glm::round(builder.get_inset_point({0, 1}));
  const double thickness = std::round(std::max(2.0, 3 * scale));
  const std::string label = format_length(length, geometry);
  const double pixels = length / pane.plane.pixel_size;
  builder.add_background({corner.x, corner.y - thickness - 16 * scale},
                         corner + glm::dvec2(std::max(pixels, builder.get_text_width(label, 14)), 2 * scale));
  builder.add_filled_rect({corner.x, corner.y - thickness}, {corner.x + pixels, corner.y}, overlay_white);
  builder.add_plain_text(label, {corner.x, corner.y - thickness - 2 * scale}, {0, 1}, 14);
}

void add_colour_legend(OverlayBuilder& builder, const Scene& scene, const Pane& pane) {
  const ChannelBlend blend = make_channel_blend(scene.view, scene.header);
  glm::dvec2 corner = glm::round(builder.get_inset_point({1, 1}));
  if (!blend.is_scalar && pane.stage != Stage::removed) {
    if (scene.header.kind == ChannelKind::colour) return;
    for (const BlendedChannel& blended : std::views::reverse(blend.channels)) {
      if (blended.colour == Rgba{} || corner.y < pane.rect.get_centre().y + 2 * builder.get_line_height()) continue;
      const glm::vec3 lighter = glm::mix(to_float_rgb(blended.colour), glm::vec3(1), 0.3f);
      builder.add_text(get_channel_name(scene.header, blended.channel), corner, {1, 1}, to_rgba(lighter), 14);
      corner.y -= builder.get_line_height();
    }
    return;
  }
  add_colour_bar(builder, pane, corner, get_display_range(scene, pane.stage),
                 [&](double fraction) { return get_display_colour(scene.view, pane.stage, fraction); });
}

void add_layer_legends(OverlayBuilder& builder, const Scene& scene, const Pane& pane) {
  glm::dvec2 corner = glm::round(builder.get_inset_point({1, 1}));
  for (const auto& [layer, voxels] : std::views::zip(scene.view.layers, scene.layers)) {
    if (!layer.is_visible || layer.style != LayerStyle::values || voxels.header.kind == ChannelKind::colour) continue;
    corner.y -= std::round(30 * builder.get_scale());
    if (corner.y > pane.rect.get_centre().y)
      add_colour_bar(builder, pane, corner, layer.range,
                     [&](double fraction) { return map_colour(layer.colour_map, fraction); });
  }
}

void add_overview_label(OverlayBuilder& builder, const Header& full, const Header& reduced) {
  const glm::dvec3 factors = glm::dvec3(full.size) / glm::dvec3(reduced.size);
  const double factor = std::ceil(std::max({factors.x, factors.y, factors.z}));
  builder.add_text(factor > 1 ? "Original, reduced 1:" + to_text(factor) : "Original", builder.get_inset_point({1, 0}),
                   {1, 0}, {255, 200, 90});
}

double add_panel_letter(OverlayBuilder& builder, std::size_t index) {
  constexpr float height = 30;
  const std::string letter(1 + index / 26, static_cast<char>('a' + index % 26));
  builder.add_text(letter, builder.get_inset_point({0, 0}), {0, 0}, overlay_white, height);
  return builder.get_text_width(letter, height) + 10 * builder.get_scale();
}

void add_labels(OverlayBuilder& builder, const Scene& scene, const Pane& pane, double indent, bool with_title,
                bool with_stage) {
  glm::dvec2 left = builder.get_inset_point({0, 0}) + glm::dvec2(indent, 0);
  const double right = builder.get_inset_point({1, 0}).x;
  if (with_stage) {
    if (pane.get_stage_at(pane.rect.begin.x) != pane.stage || !pane.split_x)
      builder.add_text(get_stage_title(scene, pane, pane.get_stage_at(pane.rect.begin.x)), left, {0, 0});
    if (pane.split_x && *pane.split_x < pane.rect.end.x)
      builder.add_text(get_stage_title(scene, pane, pane.stage), {right, left.y}, {1, 0});
    left.y += builder.get_line_height();
  }
  if (!list_split_channels(scene.view).empty()) {
    builder.add_text(pane.channel ? get_channel_name(scene.header, *pane.channel) : "Merge", left, {0, 0});
    left.y += builder.get_line_height();
  }
  const std::string title = with_title ? format_pane_title(scene, pane) : "";
  // The title has the colour of the pane's crosshair line in the other panes.
  const bool is_coloured = scene.view.show_crosshair && scene.header.is_volume();
  if (!title.empty()) builder.add_text(title, left, {0, 0}, is_coloured ? get_pane_colour(pane.id) : overlay_white);
}

}  // namespace clearslice
