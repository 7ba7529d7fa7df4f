#include "core/image/crop.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <format>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/image/convert.hpp"

namespace clearslice {
namespace {

constexpr int omitted_end = INT_MAX;

}  // namespace

Box parse_box(std::string_view text) {
  const std::vector<std::string_view> ranges = split(text, ',');
  Box box = make_box(glm::ivec3(omitted_end));
  for (int axis = 0; axis < std::max<int>(std::ssize(ranges), 2); ++axis) {
    const std::vector<std::string_view> bounds =
        split(ranges.size() == 2 || ranges.size() == 3 ? ranges[axis] : "", ':');
    if (bounds.size() != 2) throw UsageError("'{}' is not a region such as 10:40,20:50,0:8", text);
    if (!bounds[0].empty()) box.begin[axis] = parse_integer(bounds[0]);
    if (!bounds[1].empty()) box.end[axis] = parse_integer(bounds[1]);
    if (box.begin[axis] < 0 || box.end[axis] <= box.begin[axis])
      throw UsageError("'{}' is not an index range BEGIN:END with 0 <= BEGIN < END", ranges[axis]);
  }
  return box;
}

std::string format_box(const Box& box) {
  const auto format_range = [&](int axis) {
    return std::format("{}:{}", box.begin[axis], box.end[axis] == omitted_end ? "" : to_text(box.end[axis]));
  };
  return std::format("{},{},{}", format_range(0), format_range(1), format_range(2));
}

Box resolve_box(Box box, glm::ivec3 size, std::string_view subject) {
  const std::string text = format_box(box);
  box.end = glm::mix(box.end, size, glm::equal(box.end, glm::ivec3(omitted_end)));
  if (box.empty() || !make_box(size).contains(box))
    throw UsageError("{} {} is outside the data, which spans {}", subject, text, format_box(make_box(size)));
  return box;
}

Box resolve_crop(const std::optional<Box>& crop, glm::ivec3 size) {
  return resolve_box(crop.value_or(make_box(size)), size, "crop");
}

Image crop_voxels(const VolumeView& voxels, const Box& box) {
  Image part({.size = box.size(), .channel_count = voxels.channel_count, .encoding = voxels.encoding});
  copy_box(voxels, box, part.get_frame());
  return part;
}

Header crop_header(Header header, const Box& box) {
  Geometry& geometry = header.geometry;
  if (box.begin != glm::ivec3(0)) geometry.origin = geometry.to_world(box.begin) / geometry.get_world_scale();
  if (std::vector<double>& positions = geometry.slice_positions; !positions.empty() && box.size().z < header.size.z) {
    const double first = positions[box.begin.z];
    positions = {positions.begin() + box.begin.z, positions.begin() + box.end.z};
    for (double& position : positions) position -= first;
    if (positions.size() > 1) geometry.spacing.z = positions.back() / static_cast<double>(positions.size() - 1);
    const auto is_uneven = [&](double below, double above) {
      return std::abs(above - below - geometry.spacing.z) > 1e-6 * geometry.spacing.z;
    };
    if (std::ranges::adjacent_find(positions, is_uneven) == positions.end()) positions.clear();
  }
  header.size = box.size();
  return header;
}

}  // namespace clearslice
