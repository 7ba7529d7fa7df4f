#pragma once

#include <cstddef>
#include <glm/vec2.hpp>
#include <optional>

#include "app/viewer/platform/window.hpp"
#include "app/viewer/widgets/widget_rects.hpp"

namespace clearslice::viewer {

// Owns the Dear ImGui and ImPlot contexts of one window.
class Gui {
 public:
  // If `widget_rects` is not null, it is refilled in each frame.
  Gui(const Window& window, WidgetRects* widget_rects);
  Gui(const Gui&) = delete;
  Gui& operator=(const Gui&) = delete;
  ~Gui();

  // Returns whether input events are queued for later frames.
  static bool has_input();

  // With `offscreen_size`, lays the frame out for an image of that size in pixels, and defers all input.
  void begin_frame(float scale, std::optional<glm::ivec2> offscreen_size);
  // Returns whether the frame's vertex data differs from the previous frame's.
  bool end_frame();
  static void draw();

 private:
  WidgetRects* widget_rects_;
  float scale_ = 0;
  std::optional<glm::vec2> saved_cursor_;  // restored after offscreen frames
  std::size_t previous_hash_ = 0;
};

}  // namespace clearslice::viewer
