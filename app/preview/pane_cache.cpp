#include "app/preview/pane_cache.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/render/draw.hpp"
#include "core/render/extent.hpp"

namespace clearslice {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds max_draft_time(40);
constexpr milliseconds refinement_budget(40);  // the refinement time per preview frame
constexpr milliseconds read_budget(150);       // replaces refinement_budget for a paged source without a pyramid
constexpr int band_height = 32;

// `view` with defaults for the members that cannot affect the pixels of a pane with this `id`.
View make_pane_cache_key(View view, PaneId id) {
  const View defaults;
  set_overlays_visible(view, false);
  const auto reset_members = [&](auto... members) { ((view.*members = defaults.*members), ...); };
  reset_members(&View::measurements, &View::layout, &View::main_pane, &View::panes, &View::compare, &View::split);
  reset_members(&View::annotations, &View::bookmarks, &View::has_panel_letters);
  if (id != PaneId::volume) {
    reset_members(&View::volume_mode, &View::azimuth, &View::elevation, &View::opacity, &View::clip);
    reset_members(&View::curve, &View::curve_right, &View::curve_angle, &View::curve_zoom, &View::curve_position);
  }
  if (view.clip == ClipPlane::none) reset_members(&View::crosshair, &View::axes);
  return view;
}

int get_duration_index(const Pane& pane) { return std::to_underlying(pane.id) + (pane.rows ? 1 : 0); }

bool is_same_pane(const Pane& a, const Pane& b) {
  const auto tie_members = [](const Pane& pane) {
    return std::tie(pane.id, pane.rect, pane.stage, pane.split_x, pane.layer_split_x, pane.plane, pane.uses_pinned,
                    pane.channel, pane.insets);
  };
  return tie_members(a) == tie_members(b);
}

// Returns the coarsest level whose voxels are at most as large as the pixels of `pane`, or else the finest. Returns
// nullopt if that is no better than the overview, or if the full resolution takes little longer to read.
std::optional<std::size_t> choose_level(const Scene& scene, const Pane& pane) {
  const auto get_voxel_size = [](const Header& header) {
    return header.geometry.get_min_spacing(header.is_volume()) * header.geometry.get_world_scale();
  };
  if (scene.levels.empty() || pane.plane.pixel_size < get_voxel_size(scene.header)) return {};
  std::size_t index = 0;
  while (index + 1 < scene.levels.size() && get_voxel_size(scene.levels[index + 1].header) <= pane.plane.pixel_size)
    ++index;
  if (count_voxels(scene.levels[index].header.size) <= count_voxels(scene.overview->header.size)) return {};
  return index;
}

}  // namespace

bool try_read(PreviewFrame& frame, const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const Cancelled&) {
    frame.is_draft = true;
  } catch (const DeviceError&) {
    throw;
  } catch (const Error&) {
    frame.read_error = std::current_exception();
  }
  return false;
}

PaneCache::PaneCache(bool is_cpu) {
  if (is_cpu) durations_[std::to_underlying(PaneId::volume)] = milliseconds(1000);
}

void PaneCache::draw(const Scene& scene, const std::shared_ptr<const Method>& method,
                     const std::function<Rect(const Pane&)>& find_finished_rect, const RenderTarget& target,
                     const ProgressCallbacks& progress, PreviewFrame& frame) {
  const Clock::time_point start_time = Clock::now();
  const std::vector<Pane> panes = lay_out_request(frame.request);
  if (std::exchange(size_, target.size) != target.size) entries_.clear();
  entries_.resize(panes.size());
  std::vector<std::pair<Pane, Rect>> parts;  // finished parts of unfinished panes

  for (std::size_t i = 0; i < panes.size(); ++i) {
    Entry& entry = entries_[i];
    const Pane pane = scene.resolve_pane(panes[i]);
    Entry requested{pane, make_pane_cache_key(scene.view, pane.id), scene.noise_sigma,
                    pane.is_original() ? nullptr : method};
    const auto has_same_view = [&] {
      return is_same_pane(entry.pane, requested.pane) && entry.view_key == requested.view_key &&
             entry.noise == requested.noise;
    };
    PaneStatus status = PaneStatus::current;
    if (const Rect finished = requested.method ? find_finished_rect(pane) : pane.rect; finished != pane.rect) {
      if (!finished.empty()) parts.emplace_back(pane, finished).first.insets.clear();
      status = entry.method && has_same_view() ? PaneStatus::outdated : PaneStatus::original;
      requested.pane = make_original_pane(pane);
      requested.method = nullptr;
    }
    if (status == PaneStatus::outdated) {
      entry.coarseness = 0;  // stops refinement, as the voxels are being overwritten
      if (std::exchange(entry.is_level_pending, false)) entry.level.reset();
    } else if (const bool is_view_unchanged = has_same_view(); !is_view_unchanged || entry.method != requested.method) {
      requested.placeholder = entry.placeholder;
      entry = std::move(requested);
      begin_pane(scene, entry, is_view_unchanged, target, frame);
    }
    entry.is_paused = pane.casts_rays() && (status == PaneStatus::original || frame.request.is_tuning);
    frame.panes.push_back({entry.pane, status});
  }

  refine_panes(scene, target, progress, frame);
  for (const auto& [pane, rect] : parts) {
    draw_panes(scene, {&pane, 1}, target, {.shows_outside_crop = !scene.overview}, rect);
    frame.dirty_rects.push_back(rect);
  }
  for (std::size_t i = 0; i < panes.size(); ++i) {
    const Entry& entry = entries_[i];
    frame.is_draft |= entry.coarseness > 0 && !entry.is_paused;
    if (entry.placeholder == PaneStatus::current) continue;
    const std::optional<std::size_t> level = entry.is_level_pending ? std::nullopt : entry.level;
    frame.panes[i] = {entry.placeholder == PaneStatus::reduced ? make_overview_pane(entry.pane, level) : entry.pane,
                      entry.placeholder};
  }
  frame.draw_time = Clock::now() - start_time;
}

void PaneCache::invalidate_overview() {
  for (Entry& entry : entries_) {
    if (entry.pane.uses_overview || entry.placeholder == PaneStatus::reduced) entry = {};
  }
}

void PaneCache::invalidate_pinned() {
  for (Entry& entry : entries_) {
    if (entry.pane.uses_pinned) entry = {};
  }
}

void PaneCache::begin_pane(const Scene& scene, Entry& entry, bool has_same_view, const RenderTarget& target,
                           PreviewFrame& frame) {
  if (!scene.overview || entry.pane.uses_overview) {
    entry.placeholder = PaneStatus::current;
    entry.coarseness = choose_coarseness(entry.pane);
    return draw_rows(scene, entry, entry.pane.rect.size().y, target, frame);
  }
  entry.coarseness = 1;
  entry.placeholder =
      has_same_view && entry.placeholder != PaneStatus::reduced ? PaneStatus::outdated : PaneStatus::reduced;
  if (entry.placeholder == PaneStatus::outdated) return;
  entry.level = choose_level(scene, entry.pane);
  entry.is_level_pending = entry.level.has_value();
  draw_panes(scene, std::array{make_overview_pane(entry.pane)}, target);
  frame.dirty_rects.push_back(entry.pane.rect);
}

// A draft of in-memory data is returned without refinement. A draft from an overview is much coarser, so the frame
// first refines it for up to `read_budget`.
void PaneCache::refine_panes(const Scene& scene, const RenderTarget& target, const ProgressCallbacks& progress,
                             PreviewFrame& frame) {
  if (!frame.dirty_rects.empty() && !scene.overview) return;
  const Clock::time_point deadline =
      Clock::now() + (scene.overview && scene.levels.empty() ? read_budget : refinement_budget);
  // Most files are read in whole rows, so a plane that crosses the rows reads the whole volume that it spans. In a
  // pyramid, each pane gets its reduced level before any gets the full resolution.
  const bool has_pending_level = std::ranges::any_of(entries_, &Entry::is_level_pending);
  const auto is_slow = [&](const Entry& entry) {
    if (scene.is_chunked) return has_pending_level && !entry.is_level_pending;
    const Geometry& geometry = scene.header.geometry;
    const Plane& plane = entry.pane.plane;
    return entry.placeholder != PaneStatus::current &&
           (find_nearest_axis(geometry, plane) == 0 || !is_grid_aligned(geometry, plane));
  };
  for (const bool is_slow_pass : {false, true}) {
    if (is_slow_pass && !frame.dirty_rects.empty()) return;
    for (Entry& entry : entries_) {
      while (is_slow(entry) == is_slow_pass && entry.coarseness > 0 && !entry.is_paused && Clock::now() < deadline) {
        const int row_count = is_slow_pass ? band_height / 4 : band_height;
        if (try_read(frame, [&] {
              progress.throw_if_cancelled();
              draw_rows(scene, entry, row_count, target, frame);
            }))
          continue;
        if (!frame.read_error) return;
        entry.coarseness = 0;
        if (std::exchange(entry.is_level_pending, false)) entry.level.reset();
      }
    }
  }
}

int PaneCache::choose_coarseness(const Pane& pane) const {
  const Clock::duration duration = durations_[get_duration_index(pane)];
  int coarseness = 1;
  while (coarseness < 8 && duration > max_draft_time * coarseness * coarseness) coarseness *= 2;
  return coarseness;
}

void PaneCache::draw_rows(const Scene& scene, Entry& entry, int row_count, const RenderTarget& target,
                          PreviewFrame& frame) {
  const Rect& rect = entry.pane.rect;
  const int top = rect.begin.y + entry.next_row;
  const Rect band = rect.clip_to({{rect.begin.x, top}, {rect.end.x, top + row_count}});
  const Clock::time_point start_time = Clock::now();
  draw_panes(scene, std::array{entry.is_level_pending ? make_overview_pane(entry.pane, entry.level) : entry.pane},
             target, {.draft_factor = entry.coarseness, .shows_outside_crop = !scene.overview}, band);
  entry.elapsed += Clock::now() - start_time;
  entry.next_row += row_count;
  frame.dirty_rects.push_back(band);
  if (band.end.y < rect.end.y) return;

  entry.next_row = 0;
  if (std::exchange(entry.is_level_pending, false)) return;
  if (entry.coarseness == 1) durations_[get_duration_index(entry.pane)] = entry.elapsed;
  entry.coarseness = entry.coarseness == 1 ? 0 : std::max(1, entry.coarseness / 4);
  entry.placeholder = PaneStatus::current;
  entry.elapsed = {};
}

}  // namespace clearslice
