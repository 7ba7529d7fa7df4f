#include "pipeline/placed_image.hpp"

#include <algorithm>
#include <cmath>
#include <glm/matrix.hpp>

#include "core/base/parallel.hpp"
#include "core/image/boxes.hpp"
#include "core/render/interpolate.hpp"
#include "pipeline/footprint.hpp"
#include "pipeline/volume_source.hpp"

namespace clearslice {
namespace {

// The box in world coordinates that contains the voxels of `header`.
std::array<glm::dvec3, 2> compute_world_extent(const Header& header) {
  std::array extent{glm::dvec3(HUGE_VAL), glm::dvec3(-HUGE_VAL)};
  for_each_voxel(make_box(glm::ivec3(2)), [&](glm::ivec3 corner) {
    const glm::dvec3 world = header.geometry.to_world(glm::dvec3(corner * header.size) - 0.5);
    extent = {glm::min(extent[0], world), glm::max(extent[1], world)};
  });
  return extent;
}

std::string format_extent(const Header& header) {
  const auto [low, high] = compute_world_extent(header);
  return std::format("({:g}, {:g}, {:g}) to ({:g}, {:g}, {:g})", low.x, low.y, low.z, high.x, high.y, high.z);
}

bool shares_grid(const Header& placed, const Header& data) {
  return placed.size == data.size && placed.geometry == data.geometry;
}

// The voxels of `placed` that sampling at `box` of `data` reads.
Box find_placed_footprint(const Header& placed, const Header& data, const Box& box, Interpolation interpolation) {
  if (shares_grid(placed, data)) return box;
  glm::dvec3 low(HUGE_VAL);
  glm::dvec3 high(-HUGE_VAL);
  for_each_voxel(make_box(glm::ivec3(2)), [&](glm::ivec3 corner) {
    const glm::dvec3 index = placed.geometry.to_index(data.geometry.to_world(box.begin + corner * (box.size() - 1)));
    low = glm::min(low, index);
    high = glm::max(high, index);
  });
  const bool is_outside = glm::any(glm::lessThan(high, glm::dvec3(-0.501))) ||
                          glm::any(glm::greaterThan(low, glm::dvec3(placed.size) - 0.499));
  return is_outside ? Box{} : compute_footprint(low, high, placed.size, interpolation);
}

}  // namespace

Header place_header(const Reader& reader, const Header& data, std::string_view role) {
  Header header = reader.get_header();
  Geometry& geometry = header.geometry;
  const bool is_unplaced = geometry == Geometry{} || (data.geometry == Geometry{} && geometry.unit != LengthUnit::none);
  if (header.size == data.size && is_unplaced) geometry = data.geometry;
  const bool has_units = geometry.unit != LengthUnit::none && data.geometry.unit != LengthUnit::none;
  const double scale = has_units ? to_millimetres(geometry.unit) / to_millimetres(data.geometry.unit)
                                 : geometry.get_world_scale() / data.geometry.get_world_scale();
  geometry.origin *= scale;
  geometry.spacing *= scale;
  for (double& position : geometry.slice_positions) position *= scale;
  geometry.unit = data.geometry.unit;
  geometry.is_patient_space = data.geometry.is_patient_space;
  if (find_placed_footprint(header, data, make_box(data.size), Interpolation::nearest).empty()) {
    throw Error("{}: the {} does not overlap the data: it spans {}, and the data spans {}", reader.get_path().string(),
                role, format_extent(header), format_extent(data));
  }
  return header;
}

PlacedImage::PlacedImage(std::unique_ptr<Reader> reader, std::string_view role, const Header& data)
    : reader_(std::move(reader)), header_(place_header(*reader_, data, role)), data_(data) {
  if (header_.frame_count != 1 && header_.frame_count != data.frame_count) {
    throw Error("{}: the {} has {} frames; expected 1 or the data's {}", reader_->get_path().string(), role,
                header_.frame_count, data.frame_count);
  }
}

void PlacedImage::resample_box(int frame, const Box& box, Interpolation interpolation,
                               const std::function<void(std::int64_t, std::span<const double>)>& store) const {
  const bool is_same_grid = shares_grid(header_, data_);
  const auto to_index = [&](glm::ivec3 index) {
    return is_same_grid ? glm::dvec3(index) : header_.geometry.to_index(data_.geometry.to_world(index));
  };
  // Tiles bound the memory for an image that is rotated, or much finer than the data.
  for (const Box& tile : split_into_tiles(std::array{box}, {box.size().x, 256, 32})) {
    const Box footprint = find_placed_footprint(header_, data_, tile, interpolation);
    const SourceBlock block = footprint.empty()
                                  ? SourceBlock{}
                                  : read_block(*reader_, std::min(frame, header_.frame_count - 1), footprint, {});
    parallel_for(std::int64_t{tile.size().y} * tile.size().z, [&](std::int64_t row) {
      std::vector<double> values(get_channel_count(), NAN);
      const glm::ivec3 first = tile.begin + glm::ivec3(0, row % tile.size().y, row / tile.size().y);
      const glm::dvec3 start = to_index(first);
      const glm::dvec3 step = to_index(first + glm::ivec3(1, 0, 0)) - start;
      const std::int64_t offset = VolumeView{nullptr, box.size()}.get_offset(first - box.begin);
      for (int x = 0; x < tile.size().x; ++x) {
        // The mapping along a row is affine unless the slices are unevenly spaced.
        const glm::dvec3 index = header_.geometry.slice_positions.empty() ? start + step * static_cast<double>(x)
                                                                          : to_index(first + glm::ivec3(x, 0, 0));
        for (int c = 0; c < get_channel_count() && block.owner; ++c)
          values[c] = sample_exact_value(block.voxels, c, interpolation, index - glm::dvec3(footprint.begin));
        store(offset + x, values);
      }
    });
  }
}

Image read_reference(std::unique_ptr<Reader> reader, const Header& data, std::optional<int> frame,
                     const ProgressCallbacks& progress) {
  Header header = reader->get_header();
  if (header.channel_count != data.channel_count) {
    throw Error("{}: the reference has {} channels, but the data has {}", reader->get_path().string(),
                header.channel_count, data.channel_count);
  }
  const int first_frame = header.frame_count > 1 ? frame.value_or(0) : 0;
  if (frame) header.frame_count = 1;
  if (header.size == data.size) {
    Image image(header);
    for (int i = 0; i < header.frame_count; ++i) {
      progress.throw_if_cancelled();
      reader->read(first_frame + i, make_box(header.size), image.get_frame(i));
    }
    return image;
  }
  const PlacedImage placed(std::move(reader), "reference", data);
  Image image({.size = data.size, .channel_count = data.channel_count, .frame_count = header.frame_count});
  for (int i = 0; i < header.frame_count; ++i) {
    progress.throw_if_cancelled();
    float* const samples = image.get_frame(i).get_data<float>();
    std::fill_n(samples, image.get_frame(i).get_sample_count(), NAN);
    placed.resample_box(first_frame + i, make_box(data.size), Interpolation::linear,
                        [&](std::int64_t offset, std::span<const double> values) {
                          std::ranges::copy(values, samples + offset * data.channel_count);
                        });
  }
  return image;
}

}  // namespace clearslice
