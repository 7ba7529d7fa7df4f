#pragma once

#include <array>
#include <memory>
#include <vector>

#include "app/preview/preview_frame.hpp"
#include "core/denoise/method.hpp"

namespace clearslice {

// Runs `step`, which may read from a file, and returns whether it finished. Cancellation marks `frame` as a draft, and
// a read error is stored in it.
bool try_read(PreviewFrame& frame, const std::function<void()>& step);

// Records the state that each pane was drawn with, and redraws only the panes that would change. A slow pane is drawn
// as a draft, from the overview if the scene has one, and then refined a few bands of rows at a time: from the level of
// a pyramid that fits the zoom, and then at full resolution.
class PaneCache {
 public:
  explicit PaneCache(bool is_cpu);

  // `find_finished_rect` returns the part of a pane whose result is finished. Sets all of `frame` but its overlays and
  // measurements.
  void draw(const Scene& scene, const std::shared_ptr<const Method>& method,
            const std::function<Rect(const Pane&)>& find_finished_rect, const RenderTarget& target,
            const ProgressCallbacks& progress, PreviewFrame& frame);
  void invalidate_overview();
  void invalidate_pinned();

 private:
  struct Entry {
    Pane pane;
    View view_key;
    double noise = 0;
    std::shared_ptr<const Method> method;          // null if the pane shows only the original
    int coarseness = 0;                            // the draft factor of the current pass; 0 if finished
    PaneStatus placeholder = PaneStatus::current;  // the pixels' state until the file has been read
    bool is_paused = false;                        // stays a draft, since it will soon be redrawn
    std::optional<std::size_t> level;              // of the pyramid, if one fits the zoom
    bool is_level_pending = false;                 // the current pass draws that level
    int next_row = 0;
    Clock::duration elapsed{};  // the drawing time of the current pass
  };

  void begin_pane(const Scene& scene, Entry& entry, bool has_same_view, const RenderTarget& target,
                  PreviewFrame& frame);
  void refine_panes(const Scene& scene, const RenderTarget& target, const ProgressCallbacks& progress,
                    PreviewFrame& frame);
  int choose_coarseness(const Pane& pane) const;
  void draw_rows(const Scene& scene, Entry& entry, int row_count, const RenderTarget& target, PreviewFrame& frame);

  std::vector<Entry> entries_;
  glm::ivec2 size_{0};
  // The time of the last full-resolution pass, by PaneId, and then that of a straightened slice.
  std::array<Clock::duration, 5> durations_{};
};

}  // namespace clearslice
