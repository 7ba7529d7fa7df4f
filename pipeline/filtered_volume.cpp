#include "pipeline/filtered_volume.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ranges>

#include "core/denoise/job_planning.hpp"
#include "core/image/boxes.hpp"
#include "core/image/crop.hpp"
#include "pipeline/footprint.hpp"

namespace clearslice {
namespace {

constexpr std::size_t min_split_bytes = 16 << 20;  // smaller blocks are split only to fit the memory
constexpr std::size_t max_read_ahead_bytes = 256 << 20;
constexpr std::size_t max_cached_bytes = 1 << 30;            // enough for the planes on a screen
constexpr std::size_t max_uncancelled_read_count = 1 << 21;  // small measurements finish during a drag

std::array<Rect, 2> bisect_rect(const Rect& cells, int axis) {
  std::array halves{cells, cells};
  halves[0].end[axis] = halves[1].begin[axis] = cells.begin[axis] + cells.size()[axis] / 2;
  return halves;
}

// The geometry of `overview`, which subsamples `original`, if that were `placed` instead.
Geometry transfer_geometry(const Header& overview, const Header& original, const Header& placed) {
  Geometry geometry = placed.geometry;
  geometry.origin =
      placed.geometry.to_world(original.geometry.to_index(overview.geometry.to_world({}))) / geometry.get_world_scale();
  geometry.spacing *= overview.geometry.spacing / original.geometry.spacing;
  geometry.slice_positions = overview.geometry.slice_positions;
  for (double& position : geometry.slice_positions) position *= placed.geometry.spacing.z / original.geometry.spacing.z;
  return geometry;
}

// Readers decode whole rows, so this determines the time to read `box`.
double count_rows(const Box& box) { return box.empty() ? 0 : 1.0 * box.size().y * box.size().z; }

}  // namespace

FilteredVolume::FilteredVolume(std::shared_ptr<VolumeSource> source, int frame, std::shared_ptr<Backend> backend,
                               const Encoding& result_encoding)
    : source_(std::move(source)), frame_(frame), backend_(std::move(backend)), result_encoding_(result_encoding) {}

void FilteredVolume::set_method(std::shared_ptr<const Method> method) {
  if (std::exchange(method_, std::move(method)) != method_ && background_) background_->request_regions(method_, {});
}

void FilteredVolume::set_pinned_method(std::shared_ptr<const Method> method) {
  if (std::exchange(pinned_method_, std::move(method)) == pinned_method_) return;
  for (CachedBlock& cached : blocks_) {
    cached.pinned_coverage.reset();
    cached.block.release_pinned();
  }
}

void FilteredVolume::prepare_pinned(std::span<const Box> boxes, const ProgressCallbacks& progress) {
  if (pinned_method_ && is_single_block_) denoise_pinned(blocks_.front(), clip_to_bounds(boxes), progress);
}

void FilteredVolume::set_crop(const std::optional<Box>& crop) {
  constexpr int margin = 3;  // of cubic interpolation, or of the gradient in the 3D pane
  crop_ = resolve_crop(crop, get_header().size);
  bounds_ = crop_.expand_by(glm::ivec3(margin)).clip_to(make_box(get_header().size));
  if (background_) background_->set_bounds(bounds_);
}

void FilteredVolume::set_cancellation(const ProgressCallbacks& progress) {
  progress_ = {.is_cancelled = progress.is_cancelled};
  read_count_ = 0;
}

std::vector<Box> FilteredVolume::clip_to_bounds(std::span<const Box> boxes) const { return clip_boxes(boxes, bounds_); }

void FilteredVolume::prepare_regions(std::span<const Box> requested, bool casts_rays,
                                     const ProgressCallbacks& progress) {
  const std::vector<Box> boxes = clip_to_bounds(requested);
  const Box box = boxes.empty() ? make_box(glm::ivec3(1)) : add_halo(compute_bounding_box(boxes), Stage::after);
  const bool fits =
      casts_rays ? !source_->is_paged() : source_->is_cached(frame_) || source_->can_hold(box, result_encoding_);
  if (std::exchange(is_single_block_, fits) != fits || (fits && !find_block(box))) blocks_.clear();
  if (!fits) return;
  if (blocks_.empty()) add_block(source_->read_block(frame_, box, progress));
  if (method_) denoise_missing(blocks_.front(), boxes, progress);
}

void FilteredVolume::start_background_thread(ProgressiveFilter::Options options) {
  if (source_->is_paged()) return;
  FilteredBlock& block = add_block(source_->read_frame(frame_, {})).block;
  is_single_block_ = true;
  background_.emplace(std::bind_front(&FilteredBlock::denoise, &block), get_header().size, std::move(options));
}

bool FilteredVolume::wait_for_regions(std::vector<std::vector<Box>> regions, Clock::duration timeout) {
  if (!background_) return true;
  for (std::vector<Box>& region : regions) region = clip_to_bounds(region);
  background_->request_regions(method_, std::move(regions));
  return background_->wait_for_regions(timeout);
}

bool FilteredVolume::has_result(std::span<const Box> boxes) const {
  return background_ ? background_->has_result(clip_to_bounds(boxes)) : method_ != nullptr;
}

Image FilteredVolume::download_result() {
  Header header = crop_header(get_header(), crop_);
  header.frame_count = 1;
  header.encoding = result_encoding_;
  Image result(header);
  blocks_.front().block.download(crop_, result.get_frame());
  return result;
}

void FilteredVolume::set_overview(std::shared_ptr<const Image> image) {
  if (image == overview_image_) return;
  const Header& header = image->get_header();
  auto block = std::make_unique<FilteredBlock>(SourceBlock{make_box(header.size), image->get_frame(), image}, backend_,
                                               header.encoding);
  overview_.emplace(header, *block);
  overview_block_ = std::move(block);
  overview_image_ = std::move(image);
}

Scene FilteredVolume::make_scene(const View& view, double noise, bool has_overview) {
  update_layers(view.layers);
  has_overview &= source_->is_paged();
  if (has_overview && !overview_) set_overview(source_->read_overview(frame_, OverviewDetail::coarse, progress_));
  for (const std::shared_ptr<VolumeSource>& level : source_->get_levels().subspan(levels_.size())) {
    levels_.push_back(std::make_unique<FilteredVolume>(level, frame_, backend_, Encoding{VoxelType::uint8}));
    level_overviews_.push_back({level->get_header(), *levels_.back()});
  }
  return {get_header(),
          view,
          *this,
          noise,
          has_overview ? &*overview_ : nullptr,
          scene_layers_,
          method_ && method_->is_identity({}),
          pinned_method_ != nullptr,
          level_overviews_,
          source_->get_info().is_chunked(),
          !is_integer(result_encoding_.type)};
}

void FilteredVolume::update_layers(std::span<const LayerView> views) {
  const auto get_path = [](const Layer& layer) { return layer.source->defaults.path; };
  if (!std::ranges::equal(layers_, views, {}, get_path, &LayerView::path)) {
    std::vector<Layer> previous = std::exchange(layers_, {});
    scene_layers_.clear();
    for (const LayerView& view : views) {
      const auto kept = std::ranges::find_if(
          previous, [&](const Layer& layer) { return layer.volume && get_path(layer) == view.path; });
      Layer layer = kept != previous.end() ? std::move(*kept) : load_layer(view.path);
      const FilteredVolume& volume = *layer.volume;
      scene_layers_.push_back({layer.source->header, *layer.volume, volume.overview_ ? &*volume.overview_ : nullptr});
      layers_.push_back(std::move(layer));
    }
  }
}

// A layer with fewer frames repeats its last one. It has no result, so that has the smallest type.
FilteredVolume::Layer FilteredVolume::load_layer(const std::string& path) const {
  const std::shared_ptr<const LayerSource> layer = source_->get_layers().open_layer(path, progress_);
  const Header& header = layer->header;
  auto volume = std::make_unique<FilteredVolume>(layer->source, std::min(frame_, header.frame_count - 1), backend_,
                                                 Encoding{VoxelType::uint8});
  volume->prepare_regions(std::array{make_box(header.size)}, true, progress_);
  if (layer->source->is_paged()) {
    const std::shared_ptr<const Image> overview =
        layer->source->read_overview(volume->frame_, OverviewDetail::coarse, progress_);
    // The overview is moved and scaled like the layer.
    const auto placed = std::make_shared<Image>(overview->get_header());
    std::memcpy(placed->get_frame().data, overview->get_frame().data, overview->get_frame().get_byte_size());
    placed->set_geometry(transfer_geometry(overview->get_header(), layer->source->get_header(), header));
    volume->set_overview(placed);
  }
  return {layer, std::move(volume)};
}

void FilteredVolume::render(const RenderJob& job, const RenderTarget& target) {
  if (is_single_block_) return blocks_.front().block.render(job, target);
  render_cells(job, job.pane.get_cells(), target);
}

void FilteredVolume::render_cells(const RenderJob& job, const Rect& cells, const RenderTarget& target) {
  progress_.throw_if_cancelled();
  const glm::ivec3 size = get_header().size;
  const auto get_required_box = [&](const Rect& part) {
    return add_halo(compute_footprint(job, part, size).clip_to(bounds_),
                    job.uses_pinned ? Stage::after : job.pane.stage);
  };
  const Box box = get_required_box(cells);
  CachedBlock* cached = find_block(box);
  const bool fits = count_bytes(box) <= get_max_block_bytes();
  if (!cached && (!fits || count_bytes(box) > min_split_bytes)) {
    // If one pixel needs most of a block, each neighbouring pixel would read nearly the same voxels again.
    const Box pixel_box = get_required_box({cells.get_centre(), cells.get_centre() + 1.0});
    if (!fits && (cells.size() == glm::ivec2(1) || 2 * count_bytes(pixel_box) > get_max_block_bytes()))
      throw_memory_error(8 * count_bytes(pixel_box));
    const auto compute_split_ratios = [&](int axis) {
      if (cells.size()[axis] == 1) return glm::dvec2(HUGE_VAL);
      const auto [first, second] = bisect_rect(cells, axis);
      return glm::dvec2(count_rows(get_required_box(first)) + count_rows(get_required_box(second)),
                        get_required_box(first).get_voxel_count() + get_required_box(second).get_voxel_count()) /
             glm::dvec2(count_rows(box), box.get_voxel_count());
    };
    const int axis = std::ranges::min({1, 0}, {}, [&](int candidate) {
      return compute_split_ratios(candidate).x + compute_split_ratios(candidate).y;
    });
    const bool reads_rows = !source_->get_info().is_chunked();
    if (!fits || ((!reads_rows || compute_split_ratios(axis).x < 1.2) && compute_split_ratios(axis).y < 0.7)) {
      auto halves = bisect_rect(cells, axis);
      // Ascending z avoids rewinding a compressed stream.
      std::ranges::stable_sort(halves, {}, [&](const Rect& half) { return get_required_box(half).begin.z; });
      for (const Rect& half : halves) render_cells(job, half, target);
      return;
    }
  }
  if (!cached) cached = &load_block(box);
  if (job.pane.stage != Stage::before)
    denoise_missing(*cached, clip_to_bounds(make_footprint_cover(job, cells, size)), progress_);
  if (job.uses_pinned && pinned_method_)
    denoise_pinned(*cached, clip_to_bounds(make_footprint_cover(job, cells, size)), progress_);
  RenderJob part = job;
  part.pane.is_exact = true;  // avoids a texture, which would double the memory use
  part.pane.rect = {job.pane.get_cell_pixels(cells.begin).begin, job.pane.get_cell_pixels(cells.end - 1).end};
  cached->block.render(part, target);
}

void FilteredVolume::read(Stage stage, Interpolation interpolation, std::span<const glm::dvec3> indices,
                          std::span<double> values) {
  read_count_ += indices.size();
  if (read_count_ > max_uncancelled_read_count) progress_.throw_if_cancelled();
  const bool is_cropped = crop_.size() != get_header().size;
  if (is_single_block_ && !is_cropped) return blocks_.front().block.read(stage, interpolation, indices, values);
  std::ranges::fill(values, std::numeric_limits<double>::quiet_NaN());
  const glm::dvec3 middle = glm::dvec3(crop_.begin + crop_.end - 1) / 2.0;
  const glm::dvec3 half_size = glm::dvec3(crop_.size()) / 2.0 + 0.001;
  std::vector<SamplePoint> inside;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (glm::all(glm::lessThan(glm::abs(indices[i] - middle), half_size))) inside.push_back({indices[i], i});
  }
  if (is_single_block_) return read_from_block(blocks_.front().block, stage, interpolation, inside, values);
  read_points(stage, interpolation, inside, values);
}

void FilteredVolume::read_points(Stage stage, Interpolation interpolation, std::span<SamplePoint> points,
                                 std::span<double> values) {
  if (points.empty()) return;
  progress_.throw_if_cancelled();
  const Header& header = get_header();
  glm::dvec3 low(HUGE_VAL);
  glm::dvec3 high(-HUGE_VAL);
  for (const SamplePoint& point : points) {
    low = glm::min(low, point.index);
    high = glm::max(high, point.index);
  }
  const Box bounds = compute_footprint(low, high, header.size, interpolation);
  const Box box = add_halo(bounds, stage);
  CachedBlock* cached = find_block(box);
  const bool fits = count_bytes(box) <= get_max_block_bytes();
  const bool is_sparse = count_bytes(box) > min_split_bytes && bounds.get_voxel_count() > 64 * std::ssize(points);
  if (!cached && (!fits || is_sparse)) {
    // Splits the points along the slowest axis whose extent is large relative to the halo.
    const glm::ivec3 halo = method_ ? method_->get_halo() : glm::ivec3(0);
    for (const int axis : {2, 1, 0}) {
      if (high[axis] - low[axis] <= 2 * halo[axis] + 8) continue;
      const double split_position = (low[axis] + high[axis]) / 2;
      const auto upper_half =
          std::ranges::partition(points, [&](const SamplePoint& point) { return point.index[axis] < split_position; });
      read_points(stage, interpolation, {points.begin(), upper_half.begin()}, values);
      return read_points(stage, interpolation, upper_half, values);
    }
    if (!fits) throw_memory_error(4 * count_bytes(box));
  }
  if (!cached) cached = &load_block(box);

  if (stage != Stage::before) {
    std::vector<Box> footprints(points.size());
    for (std::size_t i = 0; i < points.size(); ++i)
      footprints[i] = compute_footprint(points[i].index, points[i].index, header.size, interpolation);
    denoise_missing(*cached, make_cover(std::move(footprints), bounds), progress_);
  }
  read_from_block(cached->block, stage, interpolation, points, values);
}

void FilteredVolume::read_from_block(FilteredBlock& block, Stage stage, Interpolation interpolation,
                                     std::span<const SamplePoint> points, std::span<double> values) const {
  const Header& header = get_header();
  std::vector<glm::dvec3> indices(points.size());
  std::ranges::transform(points, indices.begin(), &SamplePoint::index);
  std::vector<double> point_values(points.size() * header.channel_count);
  block.read(stage, interpolation, indices, point_values);
  for (std::size_t i = 0; i < points.size(); ++i) {
    std::copy_n(&point_values[i * header.channel_count], header.channel_count,
                &values[points[i].output_index * header.channel_count]);
  }
}

std::size_t FilteredVolume::count_bytes(const Box& box) const {
  const auto extra_source = method_ ? method_->get_extra_source() : nullptr;
  return source_->count_bytes(box, result_encoding_) * (pinned_method_ ? 2 : 1) +
         (extra_source ? box.get_voxel_count() * extra_source->get_voxel_bytes() : 0);
}

Box FilteredVolume::add_halo(const Box& box, Stage stage) const {
  if (box.empty() || stage == Stage::before) return box;
  const auto get_halo = [](const auto& method) { return method ? method->get_halo() : glm::ivec3(0); };
  return box.expand_by(glm::max(get_halo(method_), get_halo(pinned_method_))).clip_to(make_box(get_header().size));
}

FilteredVolume::CachedBlock* FilteredVolume::find_block(const Box& box) {
  const auto match = std::ranges::find_if(
      blocks_, [&](const CachedBlock& cached) { return box.empty() || cached.block.get_box().contains(box); });
  if (match == blocks_.end()) return nullptr;
  blocks_.splice(blocks_.begin(), blocks_, match);
  return &*match;
}

FilteredVolume::CachedBlock& FilteredVolume::add_block(SourceBlock block, std::shared_ptr<FilterEngine> shared_engine) {
  return blocks_.emplace_front(FilteredBlock(std::move(block), backend_, result_encoding_, std::move(shared_engine)));
}

FilteredVolume::CachedBlock& FilteredVolume::load_block(const Box& required) {
  const Box bounds = make_box(get_header().size);
  Box box = required.empty() ? make_box(glm::ivec3(1)) : required;
  // Reading ahead also serves the next band, the next slice and a slightly larger halo.
  const Box padded = box.expand_by(glm::ivec3(4)).clip_to(bounds);
  const Box slices{{0, 0, padded.begin.z}, {bounds.end.x, bounds.end.y, padded.end.z}};
  const glm::ivec3 chunk_size = source_->get_info().chunk_size;
  if (source_->get_info().is_chunked()) {
    // Only the chunks that `box` crosses are read.
    const Box chunks{box.begin / chunk_size * chunk_size, divide_up(box.end, chunk_size) * chunk_size};
    if (count_bytes(padded.clip_to(chunks)) <= get_max_block_bytes()) box = padded.clip_to(chunks);
  } else if (box.size().z < box.size().y &&
             count_bytes(slices) <= std::min(get_max_block_bytes(), max_read_ahead_bytes)) {
    box = slices;
  } else if (count_bytes(padded) <= get_max_block_bytes()) {
    box = padded;
  }

  // A quarter of the cache is reserved for the overview and for scratch memory.
  const std::size_t max_bytes = std::min(3 * get_max_block_bytes(), max_cached_bytes);
  // Each block takes some megabytes of GPU memory, whatever its size.
  const std::size_t max_block_count = std::clamp<std::size_t>(source_->get_cache_bytes() / min_split_bytes, 4, 64);
  std::size_t total_bytes = count_bytes(box);
  for (const CachedBlock& cached : blocks_) total_bytes += count_bytes(cached.block.get_box());
  for (; !blocks_.empty() && (total_bytes > max_bytes || blocks_.size() >= max_block_count); blocks_.pop_back())
    total_bytes -= count_bytes(blocks_.back().block.get_box());
  if (!shared_engine_) shared_engine_ = backend_->make_engine();
  return add_block(source_->read_block(frame_, box, progress_), shared_engine_);
}

// Calls `denoise` with the parts of `boxes` that `coverage` lacks. Tiles bound the scratch memory of a paged source.
void FilteredVolume::fill_coverage(Coverage& coverage, const Box& block_box, std::span<const Box> boxes,
                                   const std::function<void(std::span<const Box>)>& denoise) const {
  const std::vector<Box> missing = coverage.find_missing(boxes);
  if (missing.empty()) return;
  const glm::ivec3 tile_size =
      !source_->is_paged() ? block_box.size() : glm::ivec3(get_header().is_volume() ? 512 : 2048);
  for (const Box& tile : split_into_tiles({&block_box, 1}, tile_size)) {
    const std::vector<Box> parts = clip_boxes(missing, tile);
    if (parts.empty()) continue;
    denoise(parts);
    coverage.add(parts);
  }
}

void FilteredVolume::denoise_missing(CachedBlock& cached, std::span<const Box> boxes,
                                     const ProgressCallbacks& progress) {
  if (std::exchange(cached.method, method_) != method_) cached.coverage.reset(cached.block.get_box(), 1);
  fill_coverage(cached.coverage, cached.block.get_box(), boxes,
                [&](std::span<const Box> parts) { cached.block.denoise(*method_, parts, progress); });
}

void FilteredVolume::denoise_pinned(CachedBlock& cached, std::span<const Box> boxes,
                                    const ProgressCallbacks& progress) {
  if (!cached.pinned_coverage) cached.pinned_coverage.emplace().reset(cached.block.get_box(), 1);
  fill_coverage(*cached.pinned_coverage, cached.block.get_box(), boxes,
                [&](std::span<const Box> parts) { cached.block.denoise_pinned(*pinned_method_, parts, progress); });
}

void FilteredVolume::throw_memory_error(std::size_t required_bytes) const {
  throw MemoryLimitError(source_->get_path().string() + ": with its slab thickness and filter radius, this view",
                         required_bytes);
}

}  // namespace clearslice
