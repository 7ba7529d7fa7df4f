#include "pipeline/progressive_filter.hpp"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "core/image/boxes.hpp"

namespace clearslice {
namespace {

// The target duration of a background box, which bounds the latency of a new request.
constexpr double chunk_seconds = 0.025;
// Delays background work after a request, so that it neither competes with drawing the result nor has to be cancelled
// while a slider moves.
constexpr auto background_delay = std::chrono::milliseconds(50);

int get_max_margin(const Method& method) {
  const glm::ivec3 margin = method.get_recomputed_margin();
  return std::max({margin.x, margin.y, margin.z});
}

// In the units of Method::estimate_cost, with the work that is repeated around each box.
double estimate_total_cost(const Method& method, std::span<const Box> boxes) {
  // The boxes of an oblique plane share most of their margins.
  const glm::ivec3 margin = boxes.size() > 16 ? glm::ivec3(0) : method.get_recomputed_margin();
  double voxel_count = 0;
  for (const Box& box : boxes) voxel_count += box.expand_by(margin).get_voxel_count();
  return method.estimate_cost() * voxel_count;
}

}  // namespace

ProgressiveFilter::ProgressiveFilter(DenoiseFunction denoise, glm::ivec3 size, Options options)
    : denoise_(std::move(denoise)), size_(size), options_(std::move(options)), thread_([this] { run_loop(); }) {}

ProgressiveFilter::~ProgressiveFilter() {
  const std::scoped_lock lock(mutex_);
  is_stopping_ = true;
  options_.counters.progress = 1;
  ++generation_;
  changed_.notify_all();
}

void ProgressiveFilter::request_regions(std::shared_ptr<const Method> method, std::vector<std::vector<Box>> regions) {
  const std::scoped_lock lock(mutex_);
  if (method != method_) {
    method_ = std::move(method);
    ++generation_;
    has_timed_out_ = false;
    options_.counters.progress = method_ ? 0 : 1;
    options_.counters.seconds = 0;
    background_start_ = Clock::now() + background_delay;

    const unsigned min_cell_size = size_.z > 1 ? options_.min_cell_size : 32;
    if (method_)
      coverage_.reset(make_box(size_), std::max(min_cell_size, std::bit_floor<unsigned>(get_max_margin(*method_))));
  }
  requested_ = std::move(regions);
  if (has_requested_regions()) has_timed_out_ = false;
  changed_.notify_all();
}

void ProgressiveFilter::set_bounds(const Box& bounds) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(bounds_, bounds) == bounds || !method_) return;
  options_.counters.progress = get_fraction();
  changed_.notify_all();
}

bool ProgressiveFilter::is_complete() const {
  return coverage_.is_complete() || (bounds_.size() != size_ && coverage_.contains(bounds_));
}

// Voxels that were denoised outside the bounds count too, so it may be too high.
double ProgressiveFilter::get_fraction(std::int64_t added_count) const {
  const double count =
      coverage_.get_fraction() * static_cast<double>(count_voxels(size_)) + static_cast<double>(added_count);
  return is_complete() ? 1 : std::min(count / static_cast<double>(bounds_.get_voxel_count()), 0.9999);
}

double ProgressiveFilter::estimate_seconds(const Method& method, std::span<const Box> boxes) const {
  const std::scoped_lock lock(mutex_);
  return estimate_total_cost(method, boxes) / cost_per_second_;
}

bool ProgressiveFilter::wait_for_regions(Clock::duration timeout) {
  std::unique_lock lock(mutex_);
  // After one timeout it only polls, since repeated waits would make navigation stutter.
  has_timed_out_ = !changed_.wait_for(lock, has_timed_out_ ? Clock::duration{} : timeout,
                                      [&] { return error_ || has_requested_regions(); });
  if (error_) std::rethrow_exception(error_);
  return !has_timed_out_;
}

bool ProgressiveFilter::has_result(std::span<const Box> boxes) const {
  const std::scoped_lock lock(mutex_);
  return method_ && std::ranges::all_of(boxes, [&](const Box& box) { return coverage_.contains(box); });
}

bool ProgressiveFilter::has_requested_regions() const {
  return !method_ ||
         std::ranges::all_of(requested_ | std::views::join, [&](const Box& box) { return coverage_.contains(box); });
}

// The missing part of the first requested region that has one.
std::vector<Box> ProgressiveFilter::find_requested_boxes() {
  for (const std::vector<Box>& region : requested_) {
    if (std::vector<Box> missing = coverage_.find_missing(region); !missing.empty()) return missing;
  }
  return {};
}

void ProgressiveFilter::run_loop() {
  std::unique_lock lock(mutex_);
  while (!is_stopping_) {
    if (!method_ || error_ || is_complete()) {
      changed_.wait(lock);
    } else if (const std::vector<Box> missing = find_requested_boxes(); !missing.empty()) {
      denoise_boxes(lock, missing);
      background_start_ = Clock::now() + background_delay;
    } else if (const Clock::time_point start_time = background_start_; Clock::now() < start_time) {
      changed_.wait_until(lock, start_time);
    } else {
      denoise_boxes(lock, coverage_.find_missing(std::array{select_background_box()}));
    }
  }
}

void ProgressiveFilter::denoise_boxes(std::unique_lock<std::mutex>& lock, const std::vector<Box>& boxes) {
  const std::shared_ptr<const Method> method = method_;
  const int generation = generation_;
  const std::int64_t box_voxel_count = count_total_voxels(boxes);
  const double start_fraction = get_fraction();
  const double added_fraction = get_fraction(box_voxel_count) - start_fraction;
  const ProgressCallbacks progress{.is_cancelled = [&] { return generation_ != generation; },
                                   .on_progress =
                                       [&](double fraction) {
                                         const std::scoped_lock generation_lock(mutex_);
                                         if (generation_ == generation)
                                           options_.counters.progress =
                                               start_fraction + added_fraction * std::min(fraction, 0.99);
                                       }};
  lock.unlock();
  const Clock::time_point start = Clock::now();
  std::exception_ptr error;
  try {
    denoise_(*method, boxes, progress);
  } catch (const Cancelled&) {
    error = nullptr;
  } catch (const std::exception&) {
    error = std::current_exception();
  }
  const std::chrono::duration<double> elapsed = Clock::now() - start;
  lock.lock();

  if (generation_ != generation) return;
  error_ = error;
  if (!error) {
    coverage_.add(boxes);
    options_.counters.voxel_count += box_voxel_count;
    options_.counters.seconds += elapsed.count();
    // Thin boxes have a lower throughput, so one measurement can at most halve the estimate.
    cost_per_second_ = std::max(cost_per_second_ / 2, estimate_total_cost(*method, boxes) / elapsed.count());
  }
  options_.counters.progress = error ? 1 : get_fraction();
  changed_.notify_all();
  if (error || is_complete() || (has_timed_out_ && (requested_.size() > 1 || has_requested_regions())))
    options_.on_ready();
}

// Bisects the frame towards the missing voxels until a box takes chunk_seconds, or is thin relative to the halo.
Box ProgressiveFilter::select_background_box() const {
  const double max_voxel_count = cost_per_second_ * chunk_seconds / std::max(2.5e-10, method_->estimate_cost());
  const glm::ivec3 cell_size = coverage_.get_cell_size();
  const int min_thickness = std::max({16, cell_size.x, cell_size.y, cell_size.z, 8 * get_max_margin(*method_)});
  Box chunk = bounds_;
  while (static_cast<double>(chunk.get_voxel_count()) > max_voxel_count) {
    const glm::ivec3 size = chunk.size();
    int axis = size.z >= size.y ? 2 : 1;
    if (size.x > 4 * size[axis] || size[axis] < 2 * min_thickness)
      axis = 0;  // x is split last, as long rows are fastest
    if (size[axis] < 2 * min_thickness) break;
    Box first_half = chunk;
    first_half.end[axis] = chunk.begin[axis] + size[axis] / 2 / cell_size[axis] * cell_size[axis];
    if (coverage_.contains(first_half)) {
      chunk.begin[axis] = first_half.end[axis];
    } else {
      chunk = first_half;
    }
  }
  return chunk;
}

}  // namespace clearslice
