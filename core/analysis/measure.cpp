#include "core/analysis/measure.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <glm/geometric.hpp>
#include <glm/trigonometric.hpp>
#include <numbers>
#include <numeric>
#include <ranges>
#include <utility>

#include "core/base/error.hpp"
#include "core/image/boxes.hpp"
#include "core/render/extent.hpp"

namespace clearslice {
namespace {

constexpr double max_profile_samples = 1e6;

std::vector<glm::dvec3> to_indices(const Scene& scene, std::vector<glm::dvec3> points) {
  for (glm::dvec3& point : points) point = scene.header.geometry.to_index(point);
  return points;
}

std::vector<double> read_values(const Scene& scene, Stage stage, const std::vector<glm::dvec3>& indices) {
  std::vector<double> values(indices.size() * scene.header.channel_count);
  scene.renderer.read(stage, scene.view.interpolation, indices, values);
  return values;
}

// Like read_values, but appends the magnitude to the channels of each vector.
std::vector<double> read_measured_values(const Scene& scene, Stage stage, const std::vector<glm::dvec3>& indices) {
  std::vector<double> values = read_values(scene, stage, indices);
  if (scene.header.kind != ChannelKind::vector) return values;
  std::vector<double> measured;
  for (std::size_t first = 0; first < values.size(); first += scene.header.channel_count) {
    const auto voxel = std::span(values).subspan(first, scene.header.channel_count);
    measured.append_range(voxel);
    measured.push_back(compute_magnitude(voxel.first(scene.header.count_signal_channels())));
  }
  return measured;
}

glm::dvec2 get_side_lengths(const Measurement& region) {
  return glm::abs(Plane{.right = region.right, .down = region.down}.project_vector(region.to - region.from));
}

// The minimum and maximum index of the corners of `measurement`, clamped to one voxel outside the volume.
std::array<glm::dvec3, 2> compute_index_bounds(const Measurement& measurement, const Header& header) {
  const glm::dvec3 side = measurement.is_region()
                              ? measurement.right * glm::dot(measurement.to - measurement.from, measurement.right)
                              : glm::dvec3(0);
  std::vector corners{measurement.from, measurement.to, measurement.from + side, measurement.to - side};
  if (measurement.is_solid()) corners.assign_range(get_volume_corners(make_solid_header(measurement)));
  glm::dvec3 low = header.size;
  glm::dvec3 high(-1);
  for (const glm::dvec3& corner : corners) {
    const glm::dvec3 index = glm::clamp(header.geometry.to_index(corner), glm::dvec3(-1), glm::dvec3(header.size));
    low = glm::min(low, index);
    high = glm::max(high, index);
  }
  return {low, high};
}

using IndexVisitor = std::function<void(const std::vector<glm::dvec3>& indices)>;

// Passes the indices of the voxels whose centres `solid` contains to `visit`, in batches.
void for_each_solid_batch(const Measurement& solid, const Header& header, const IndexVisitor& visit) {
  const Geometry shape = make_solid_header(solid).geometry;
  const glm::dvec3 half_size = shape.spacing / 2.0 + 1e-7 * get_min_spacing(header);
  const glm::dvec3 step = header.geometry.get_step_matrix()[0] * shape.direction / half_size;
  const Box bounds = compute_sampled_box(solid, header);
  std::vector<glm::dvec3> indices;
  for_each_voxel({{0, bounds.begin.y, bounds.begin.z}, {1, bounds.end.y, bounds.end.z}}, [&](glm::ivec3 row) {
    const glm::dvec3 first = (header.geometry.to_world(row) - shape.origin) * shape.direction / half_size;
    for (int x = bounds.begin.x; x < bounds.end.x; ++x) {
      const glm::dvec3 point = glm::abs(first + step * static_cast<double>(x));
      if ((solid.kind == MeasurementKind::sphere ? glm::dot(point, point) : std::max({point.x, point.y, point.z})) <= 1)
        indices.emplace_back(x, row.y, row.z);
    }
    if (indices.size() * header.channel_count >= 1 << 18) visit(std::exchange(indices, {}));
  });
  visit(indices);
}

// The same for any region. For a flat one: along the stored axis nearest to the region's
// normal, each line of voxels that intersects the region contributes the voxel at the intersection.
void for_each_voxel_batch(const Measurement& region, const Header& header, const IndexVisitor& visit) {
  if (region.is_solid()) return for_each_solid_batch(region, header, visit);
  const Geometry& geometry = header.geometry;
  const Plane plane{(region.from + region.to) / 2.0, region.right, region.down};
  const glm::dvec2 half_size = get_side_lengths(region) / 2.0 + 1e-7 * get_min_spacing(header);
  const int axis = find_nearest_axis(geometry, plane);
  const int column_axis = axis == 0 ? 1 : 0;
  const int row_axis = axis == 2 ? 1 : 2;
  const Box bounds = compute_sampled_box(region, header);
  const glm::dvec3 direction = geometry.direction[axis];
  const glm::dvec3 origin = geometry.to_world(glm::dvec3(0));
  const auto get_offset = [&](int index_axis, double value) {
    glm::dvec3 index(0);
    index[index_axis] = value;
    return geometry.to_world(index) - origin;
  };
  // x and y are the intersection in units of `half_size`, and z is its distance along the line. The map is linear, so
  // the terms of a row and a column add up.
  const auto intersect_plane = [&](glm::dvec3 offset) {
    const double distance = -glm::dot(offset, plane.get_normal()) / glm::dot(direction, plane.get_normal());
    offset += direction * distance;
    return glm::dvec3(plane.project_vector(offset) / half_size, distance);
  };
  std::vector<glm::dvec3> column_terms;
  for (int column = bounds.begin[column_axis]; column < bounds.end[column_axis]; ++column)
    column_terms.push_back(intersect_plane(get_offset(column_axis, column)));
  std::vector<double> slice_boundaries;
  for (int slice = bounds.begin[axis]; slice <= bounds.end[axis]; ++slice)
    slice_boundaries.push_back(glm::dot(get_offset(axis, slice - 0.5 - 1e-7), direction));

  std::vector<glm::dvec3> indices;
  for (int row = bounds.begin[row_axis]; row < bounds.end[row_axis]; ++row) {
    const glm::dvec3 row_term = intersect_plane(origin + get_offset(row_axis, row) - plane.centre);
    for (int column = 0; column < std::ssize(column_terms); ++column) {
      const glm::dvec3 point = row_term + column_terms[column];
      const glm::dvec2 squares = glm::dvec2(point) * glm::dvec2(point);
      if ((region.kind == MeasurementKind::ellipse ? squares.x + squares.y : std::max(squares.x, squares.y)) > 1)
        continue;
      const auto above = std::ranges::upper_bound(slice_boundaries, point.z);
      if (above == slice_boundaries.begin() || above == slice_boundaries.end()) continue;
      glm::dvec3& index = indices.emplace_back();
      index[column_axis] = bounds.begin[column_axis] + column;
      index[row_axis] = row;
      index[axis] = bounds.begin[axis] + static_cast<int>(above - slice_boundaries.begin()) - 1;
    }
    if (indices.size() * header.channel_count >= 1 << 18) visit(std::exchange(indices, {}));
  }
  visit(indices);
}

}  // namespace

std::vector<double> probe_values(const Scene& scene, Stage stage, glm::dvec3 world) {
  return read_values(scene, stage, to_indices(scene, {world}));
}

int get_measured_channel_count(const Header& header) {
  return header.channel_count + (header.kind == ChannelKind::vector ? 1 : 0);
}

double compute_magnitude(std::span<const double> components) {
  return std::sqrt(std::inner_product(components.begin(), components.end(), components.begin(), 0.0));
}

Profile compute_profile(const Scene& scene, Stage stage, const Measurement& line) {
  const double length = glm::distance(line.from, line.to);
  const int interval_count =
      static_cast<int>(std::clamp(std::ceil(length / get_min_spacing(scene.header) - 1e-6), 1.0, max_profile_samples));
  Profile result{.values = std::vector<std::vector<double>>(get_measured_channel_count(scene.header))};
  std::vector<glm::dvec3> points;
  for (int i = 0; i <= interval_count; ++i) {
    points.push_back(glm::mix(line.from, line.to, 1.0 * i / interval_count));
    result.distances.push_back(length * i / interval_count);
  }
  const std::vector<double> values = read_measured_values(scene, stage, to_indices(scene, std::move(points)));
  for (std::size_t i = 0; i < values.size(); ++i) result.values[i % result.values.size()].push_back(values[i]);
  return result;
}

double compute_fwhm(std::span<const double> distances, std::span<const double> values) {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  const std::int64_t first = std::ranges::find_if(values, is_finite) - values.begin();
  if (first == std::ssize(values)) return NAN;
  const std::int64_t last = std::ranges::find_last_if(values, is_finite).begin() - values.begin();
  const double baseline = (values[first] + values[last]) / 2;
  std::int64_t peak = first;
  for (std::int64_t i = first; i <= last; ++i) {
    if (std::abs(values[i] - baseline) > std::abs(values[peak] - baseline)) peak = i;
  }
  const double level = (values[peak] + baseline) / 2;
  const auto find_crossing = [&](int step) -> double {
    for (std::int64_t i = peak; i != (step < 0 ? first : last) && is_finite(values[i + step]); i += step) {
      if ((values[i + step] - level) * (values[peak] - level) < 0)
        return std::lerp(distances[i], distances[i + step], (level - values[i]) / (values[i + step] - values[i]));
    }
    return NAN;
  };
  return find_crossing(1) - find_crossing(-1);
}

void RunningStatistics::add(double value) {
  if (!std::isfinite(value)) return;
  Summary& s = summary_;
  s.min = s.count ? std::min(s.min, value) : value;
  s.max = s.count ? std::max(s.max, value) : value;
  const double difference = value - s.mean;
  s.mean += difference / static_cast<double>(++s.count);
  squared_deviations_ += difference * (value - s.mean);
}

Summary RunningStatistics::get_summary() const {
  Summary s = summary_;
  if (s.count > 1) s.standard_deviation = std::sqrt(squared_deviations_ / static_cast<double>(s.count - 1));
  return s;
}

double compute_snr(const Summary& region) {
  return region.standard_deviation > 0 ? region.mean / region.standard_deviation : NAN;
}

double compute_cnr(const Summary& region, const Summary& background) {
  return background.standard_deviation > 0 ? std::abs(region.mean - background.mean) / background.standard_deviation
                                           : NAN;
}

std::vector<Summary> summarise_measurement(const Scene& scene, Stage stage, const Measurement& measurement) {
  std::vector<RunningStatistics> accumulators(get_measured_channel_count(scene.header));
  const Profile line =
      measurement.kind == MeasurementKind::line ? compute_profile(scene, stage, measurement) : Profile{};
  for (std::size_t c = 0; c < line.values.size(); ++c) {
    for (const double value : line.values[c]) accumulators[c].add(value);
  }
  if (measurement.is_region()) {
    for_each_voxel_batch(measurement, scene.header, [&](const std::vector<glm::dvec3>& indices) {
      const std::vector<double> values = read_measured_values(scene, stage, indices);
      for (std::size_t i = 0; i < values.size(); ++i) accumulators[i % accumulators.size()].add(values[i]);
    });
  }
  std::vector<Summary> summaries(std::from_range,
                                 accumulators | std::views::transform(&RunningStatistics::get_summary));
  for (std::size_t c = 0; c < line.values.size(); ++c) summaries[c].fwhm = compute_fwhm(line.distances, line.values[c]);
  return summaries;
}

Distribution sample_region(const Scene& scene, Stage stage, const Measurement& region, int channel) {
  const std::int64_t stride = (compute_sampled_box(region, scene.header).get_voxel_count() >> 18) | 1;
  Distribution distribution{.voxels_per_value = static_cast<double>(stride)};
  for_each_voxel_batch(region, scene.header, [&](const std::vector<glm::dvec3>& indices) {
    const std::vector<double> values =
        read_measured_values(scene, stage, {std::from_range, indices | std::views::stride(stride)});
    for (std::size_t i = channel; i < values.size(); i += get_measured_channel_count(scene.header)) {
      if (std::isfinite(values[i])) distribution.values.push_back(values[i]);
    }
  });
  return distribution;
}

Header make_solid_header(const Measurement& solid) {
  const glm::dmat3 axes(solid.right, solid.down, glm::cross(solid.right, solid.down));
  if (solid.kind == MeasurementKind::sphere)
    return {.geometry = {solid.from, glm::dvec3(2 * glm::distance(solid.from, solid.to)), axes}};
  return {.geometry = {(solid.from + solid.to) / 2.0, glm::abs((solid.to - solid.from) * axes), axes}};
}

double compute_measurement_size(const Measurement& measurement) {
  if (measurement.kind == MeasurementKind::line) return glm::distance(measurement.from, measurement.to);
  if (measurement.kind == MeasurementKind::angle) {
    const glm::dvec3 first = measurement.from - measurement.vertex;
    const glm::dvec3 second = measurement.to - measurement.vertex;
    return glm::degrees(std::atan2(glm::length(glm::cross(first, second)), glm::dot(first, second)));
  }
  if (measurement.is_solid()) {
    const glm::dvec3 sides = make_solid_header(measurement).geometry.spacing;
    return sides.x * sides.y * sides.z * (measurement.kind == MeasurementKind::sphere ? std::numbers::pi / 6 : 1);
  }
  const glm::dvec2 sides = get_side_lengths(measurement);
  return sides.x * sides.y * (measurement.kind == MeasurementKind::ellipse ? std::numbers::pi / 4 : 1);
}

Box compute_sampled_box(const Measurement& measurement, const Header& header) {
  const auto [low, high] = compute_index_bounds(measurement, header);
  return Box{glm::floor(low) - 1.0, glm::ceil(high) + 2.0}.clip_to(make_box(header.size));
}

Box compute_nearest_voxel_box(const Measurement& measurement, const Header& header) {
  const auto [low, high] = compute_index_bounds(measurement, header);
  return Box{glm::round(low), glm::round(high) + 1.0}.clip_to(make_box(header.size));
}

std::string get_world_unit_name(const Geometry& geometry) {
  if (geometry.is_patient_space) return "mm";
  switch (geometry.unit) {
    case LengthUnit::none: return geometry.spacing.x == 1 ? "px" : "units";
    case LengthUnit::um: return "\u00b5m";
    case LengthUnit::angstrom: return "\u00c5";
    default: return std::string(to_name(geometry.unit));
  }
}

std::string format_short_number(double value, int digits) {
  const double size = std::abs(value);
  if (size >= std::pow(10, digits - 1) && size < 1e7) return std::format("{:.0f}", value);
  return std::isnan(value) ? "NaN" : std::format("{:.{}g}", value + 0.0, digits);
}

std::string get_measurement_unit(const Measurement& measurement, const Geometry& geometry) {
  if (measurement.kind == MeasurementKind::angle) return "degrees";
  return get_world_unit_name(geometry) + (measurement.is_solid() ? "^3" : measurement.is_region() ? "^2" : "");
}

std::string format_measurement_size(const Measurement& measurement, const Geometry& geometry) {
  const std::string size = format_short_number(compute_measurement_size(measurement), 3);
  if (measurement.kind == MeasurementKind::angle) return size + "\u00b0";
  return std::format("{} {}{}", size, get_world_unit_name(geometry),
                     measurement.is_solid()    ? "\u00b3"
                     : measurement.is_region() ? "\u00b2"
                                               : "");
}

std::string get_channel_name(const Header& header, int channel) {
  if (channel < std::ssize(header.channel_names) && !header.channel_names[channel].empty())
    return header.channel_names[channel];
  if (channel == header.channel_count) return "Magnitude";
  if (channel == header.count_signal_channels()) return "Alpha";
  if (header.kind == ChannelKind::grey) return "Value";
  if (header.kind == ChannelKind::colour && channel < 3) return std::array{"Red", "Green", "Blue"}[channel];
  if (header.kind == ChannelKind::vector && channel < 3) return std::array{"X", "Y", "Z"}[channel];
  return std::format("Channel {}", channel);
}

}  // namespace clearslice
