// Assigns each frame of a series to a slice of a volume.

#include <algorithm>
#include <format>
#include <glm/geometric.hpp>
#include <map>
#include <ranges>
#include <set>

#include "core/io/base/geometry_conversion.hpp"
#include "core/io/formats/dicom/series.hpp"

namespace clearslice::io {
namespace {

using Frames = std::vector<const DicomFrame*>;  // sorted by instance number
// For each slice, the indices of its frames.
using Grid = std::vector<std::vector<std::size_t>>;

Frames list_frames(const std::vector<const DicomFile*>& files) {
  Frames frames;
  for (const DicomFile* file : files) {
    for (const DicomFrame& frame : file->frames) frames.push_back(&frame);
  }
  return frames;
}

bool has_parallel_positions(const Frames& frames) {
  return frames[0]->position && std::ranges::all_of(frames, [&](const DicomFrame* frame) {
           return frame->position && glm::dot(frame->compute_normal(), frames[0]->compute_normal()) > 0.9999;
         });
}

// Sorts the slices by their position along the normal or, if they have no positions, by their slice index.
Grid group_by_position(const Frames& frames) {
  const bool has_positions = has_parallel_positions(frames);
  const double tolerance = std::min(0.01, 0.05 * frames[0]->spacing.value_or(glm::dvec2(1)).x);
  std::vector<std::pair<double, std::size_t>> coordinates;
  for (const DicomFrame* frame : frames)
    coordinates.emplace_back(
        has_positions ? glm::dot(*frame->position, frames[0]->compute_normal()) : *frame->slice_index,
        coordinates.size());
  std::ranges::sort(coordinates);
  Grid grid;
  for (std::size_t i = 0; i < coordinates.size(); ++i) {
    if (i == 0 || coordinates[i].first - coordinates[i - 1].first > tolerance) grid.emplace_back();
    grid.back().push_back(coordinates[i].second);
  }
  return grid;
}

// For frames without positions or indices: frames with equal keys form one volume, ordered by instance number.
Grid group_by_keys(const Frames& frames) {
  std::map<std::tuple<std::string, decltype(FrameKeys::parameters), double>, std::size_t> counts;
  Grid grid;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const FrameKeys& keys = frames[i]->keys;
    const std::size_t slice = counts[{keys.component, keys.parameters, keys.temporal_index}]++;
    (slice < grid.size() ? grid[slice] : grid.emplace_back()).push_back(i);
  }
  return grid;
}

bool is_rectangular(const Grid& grid) {
  return std::ranges::all_of(grid, [&](const auto& slice) { return slice.size() == grid[0].size(); });
}

// Whether all slices have the same multiset of `get_key` values.
template <class GetKey>
bool is_consistent(const Grid& grid, const Frames& frames, const GetKey& get_key) {
  const auto collect_keys = [&](const std::vector<std::size_t>& slice) {
    auto keys = slice | std::views::transform([&](std::size_t i) { return get_key(frames[i]->keys); }) |
                std::ranges::to<std::vector>();
    std::ranges::sort(keys);
    return keys;
  };
  return std::ranges::all_of(
      grid, [&, first = collect_keys(grid[0])](const auto& slice) { return collect_keys(slice) == first; });
}

// Whether the slices differ in their components or echo times, so that stacking them would mix contrasts. A key that
// differs in most frames is a counter or a rounding artefact, and is not treated as a contrast.
bool has_mixed_contrasts(const Grid& grid, const Frames& frames) {
  const auto contrasts = frames |
                         std::views::transform([](const DicomFrame* frame) { return get_contrast_name(frame->keys); }) |
                         std::ranges::to<std::set>();
  return contrasts.size() <= std::max<std::size_t>(2, frames.size() / 2) &&
         !is_consistent(grid, frames, get_contrast_name);
}

// The order in which frames were acquired.
class AcquisitionOrder {
 public:
  AcquisitionOrder(const Frames& frames, const std::vector<std::size_t>& first_slice) {
    const auto [earliest, latest] = std::ranges::minmax(
        frames | std::views::transform([](const DicomFrame* frame) { return frame->keys.acquisition_time; }));
    crosses_midnight_ = latest < seconds_per_day && latest - earliest > seconds_per_day / 2;
    // The phases of one heartbeat are acquired at about the same time, in any order.
    constexpr double max_heartbeat_seconds = 3;
    const auto [first, last] = std::ranges::minmax(
        first_slice | std::views::transform([&](std::size_t i) { return get_acquisition_time(frames[i]->keys); }));
    is_gated_ = frames[0]->keys.is_gated || last - first < max_heartbeat_seconds;
  }

  // Returns the temporal index and three timestamps in seconds, in descending sort priority.
  std::array<double, 4> get_times(const FrameKeys& keys) const {
    if (is_gated_) return {keys.temporal_index, keys.trigger_time, keys.reference_time, get_acquisition_time(keys)};
    return {keys.temporal_index, keys.reference_time, get_acquisition_time(keys), keys.trigger_time};
  }

 private:
  static constexpr double seconds_per_day = 86400;

  double get_acquisition_time(const FrameKeys& keys) const {
    return keys.acquisition_time +
           (crosses_midnight_ && keys.acquisition_time < seconds_per_day / 2 ? seconds_per_day : 0);
  }

  bool crosses_midnight_ = false;  // only for files without dates
  bool is_gated_ = false;
};

// Sorts each slice's frames so that the same index has the same contrast in all slices, and time ascends.
void sort_volumes(Grid& grid, const Frames& frames, const AcquisitionOrder& acquisition_order) {
  // A parameter that varies between slices, such as a measured b-value, has lower sort priority than time.
  decltype(FrameKeys::parameters) is_reliable{};
  for (std::size_t p = 0; p < is_reliable.size(); ++p)
    is_reliable[p] = is_consistent(grid, frames, [p](const FrameKeys& keys) { return keys.parameters[p]; });
  const bool has_components = is_consistent(grid, frames, [](const FrameKeys& keys) { return keys.component; });
  const auto get_component = [&](std::size_t i) {
    return has_components ? std::string_view(frames[i]->keys.component) : "";
  };
  const auto get_time = [&](std::size_t i) { return acquisition_order.get_times(frames[i]->keys); };
  for (std::vector<std::size_t>& slice : grid) {
    std::ranges::sort(slice, {}, [&](std::size_t i) {
      auto reliable = frames[i]->keys.parameters;
      std::ranges::transform(reliable, is_reliable, reliable.begin(), std::multiplies());
      return std::tuple(get_component(i), reliable, get_time(i), frames[i]->keys.parameters[FrameKeys::echo_time_index],
                        i);
    });
  }
  auto order = std::views::iota(std::size_t{0}, grid[0].size()) | std::ranges::to<std::vector>();
  std::ranges::sort(order, {}, [&](std::size_t volume) {
    const std::size_t i = grid[0][volume];
    return std::tuple(get_time(i), frames[i]->keys.parameters[FrameKeys::echo_time_index], get_component(i), i);
  });
  for (std::vector<std::size_t>& slice : grid)
    slice = order | std::views::transform([&](std::size_t volume) { return slice[volume]; }) |
            std::ranges::to<std::vector>();
}

// Returns the time step in seconds, or 0 unless the frames of `slice` have one contrast and equal intervals.
double compute_time_step(const std::vector<std::size_t>& slice, const Frames& frames,
                         const AcquisitionOrder& acquisition_order) {
  constexpr double tolerance = 0.05;  // relative to the step
  const FrameKeys& first = frames[slice[0]]->keys;
  const auto has_first_contrast = [&](std::size_t i) {
    return frames[i]->keys.component == first.component && frames[i]->keys.parameters == first.parameters;
  };
  if (slice.size() < 2 || !std::ranges::all_of(slice, has_first_contrast)) return 0;
  for (std::size_t clock = 1; clock < 4; ++clock) {
    const auto get_elapsed_time = [&](std::size_t i) {
      return acquisition_order.get_times(frames[i]->keys)[clock] - acquisition_order.get_times(first)[clock];
    };
    const double step = get_elapsed_time(slice.back()) / (slice.size() - 1.0);
    if (step == 0) continue;
    for (std::size_t n = 1; n < slice.size(); ++n) {
      if (!(std::abs(get_elapsed_time(slice[n]) - get_elapsed_time(slice[n - 1]) - step) <= tolerance * step)) return 0;
    }
    return step;
  }
  return 0;
}

void set_slice_geometry(const DicomSeries& series, int count, DatasetInfo& info) {
  Geometry& geometry = info.header.geometry;
  const DicomFrame& first = series.get_frame(series.planes[0]);
  const auto get_offset = [&](int z) { return *series.get_frame(series.planes[z]).position - *first.position; };
  const glm::dvec3 normal = first.compute_normal();
  geometry.is_patient_space = true;
  geometry.unit = LengthUnit::mm;
  geometry.origin = *first.position;
  const glm::dvec3 step = count > 1 ? get_offset(count - 1) / (count - 1.0) : normal * geometry.spacing.z;
  set_voxel_steps(geometry,
                  {(*first.orientation)[0] * geometry.spacing.x, (*first.orientation)[1] * geometry.spacing.y, step});

  std::vector<double> positions;
  double max_spacing_error = 0;
  double max_lateral_offset = 0;
  for (int z = 0; z < count; ++z) {
    positions.push_back(glm::dot(get_offset(z), normal) / glm::dot(geometry.direction[2], normal));
    max_spacing_error = std::max(max_spacing_error, std::abs(positions[z] - z * geometry.spacing.z));
    max_lateral_offset =
        std::max(max_lateral_offset, glm::distance(get_offset(z), positions[z] * geometry.direction[2]));
  }
  if (max_spacing_error > std::min(0.009, 0.02 * geometry.spacing.z)) geometry.slice_positions = positions;
  if (max_lateral_offset > geometry.get_min_spacing(false) / 2) {
    info.notices.emplace_back(
        std::format("its slice positions are not collinear; they deviate by up to {:.2g}mm", max_lateral_offset));
  }
}

// Returns an empty grid, and sets `reason`, for frames that do not form volumes.
Grid make_grid(const DicomSeries& series, const Frames& frames, std::string_view& reason) {
  const bool has_positions = has_parallel_positions(frames);
  reason = frames[0]->position ? "are not parallel" : "have no positions";
  if (!has_positions && (frames[0]->position || !series.files[0].has_slices)) return {};
  const bool has_coordinates = has_positions || std::ranges::all_of(frames, [](const DicomFrame* frame) {
                                 return frame->slice_index.has_value();
                               });
  const Grid grid = has_coordinates ? group_by_position(frames) : group_by_keys(frames);
  if (!is_rectangular(grid) && has_positions) {
    const auto [smallest, largest] =
        std::ranges::minmax_element(grid, {}, [](const auto& slice) { return slice.size(); });
    throw Error(
        "its slice positions have between {} and {} images, so it is neither one volume nor a time series; {} repeats "
        "a "
        "position",
        smallest->size(), largest->size(),
        series.files[series.planes[largest->back()].file].source.path.filename().string());
  }
  if (has_positions) reason = "differ in contrast";
  return is_rectangular(grid) && !has_mixed_contrasts(grid, frames) ? grid : Grid();
}

}  // namespace

std::string get_contrast_name(const FrameKeys& keys) {
  // Echo times are quantized in steps of 20%, because some scanners store a slightly different one for each slice.
  return std::format(
      "{} {:.0f}", keys.component,
      std::round(std::log(std::abs(keys.parameters[FrameKeys::echo_time_index]) + 1e-3) / std::log(1.2)));
}

bool has_equal_frame_counts(const std::vector<const DicomFile*>& files) {
  const Frames frames = list_frames(files);
  return !has_parallel_positions(frames) || is_rectangular(group_by_position(frames));
}

bool has_mixed_contrasts(const std::vector<const DicomFile*>& files) {
  const Frames frames = list_frames(files);
  return has_parallel_positions(frames) && has_mixed_contrasts(group_by_position(frames), frames);
}

Axes arrange_planes(DicomSeries& series, const ReadOptions& options, DatasetInfo& info) {
  Frames frames;
  for (std::size_t file = 0; file < series.files.size(); ++file) {
    for (const auto& [index, frame] : series.files[file].frames | std::views::enumerate) {
      series.planes.push_back({file, static_cast<int>(index)});
      frames.push_back(&frame);
    }
  }
  const DicomFile& first_file = series.files[0];
  std::string_view reason;
  Grid grid = make_grid(series, frames, reason);
  const bool has_volumes = !grid.empty();
  if (!has_volumes) grid = {std::views::iota(std::size_t{0}, frames.size()) | std::ranges::to<std::vector>()};
  if (!has_volumes && frames.size() > 1 && !first_file.cine && options.axes.empty())
    add_independent_frames_notice(info, reason);
  const AcquisitionOrder acquisition_order(frames, grid[0]);
  if (has_volumes) sort_volumes(grid, frames, acquisition_order);
  const std::vector<DicomSeries::Plane> planes = series.planes;
  for (std::size_t i = 0; i < planes.size(); ++i) series.planes[i] = planes[grid[i % grid.size()][i / grid.size()]];

  Header& header = info.header;
  header.geometry.spacing.y = first_file.pixel_aspect_ratio;
  if (frames[0]->spacing) {
    header.geometry.spacing = {*frames[0]->spacing, first_file.slice_step > 0 ? first_file.slice_step : 1};
    header.geometry.unit = LengthUnit::mm;
  }
  if (has_volumes && frames[0]->position) set_slice_geometry(series, static_cast<int>(grid.size()), info);
  header.seconds_per_frame = compute_time_step(grid[0], frames, acquisition_order);
  return {{'z', std::ssize(grid)}, {'t', std::ssize(grid[0])}};
}

}  // namespace clearslice::io
