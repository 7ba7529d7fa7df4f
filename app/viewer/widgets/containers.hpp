#pragma once

#include <string_view>

#include "app/viewer/widgets/theme.hpp"

namespace clearslice::viewer {

// A rectangle in ImGui coordinates.
struct Area {
  glm::vec2 begin{0};
  glm::vec2 end{0};

  glm::vec2 size() const { return end - begin; }
  // Each cut function removes a strip from one edge of this area and returns the strip.
  Area cut_top(float height) { return {begin, {end.x, begin.y += height}}; }
  Area cut_bottom(float height) {
    end.y -= height;
    return {{begin.x, end.y}, {end.x, end.y + height}};
  }
  Area cut_right(float width) {
    end.x -= width;
    return {{end.x, begin.y}, {end.x + width, end.y}};
  }
};

// Scope guard for an ImGui window with a fixed position and size.
class FixedWindow {
 public:
  FixedWindow(const char* name, const Area& area, ImU32 background, glm::vec2 padding,
              ImGuiWindowFlags flags = ImGuiWindowFlags_NoScrollbar | ImGuiWindowFlags_NoScrollWithMouse);
  FixedWindow(const FixedWindow&) = delete;
  FixedWindow& operator=(const FixedWindow&) = delete;
  ~FixedWindow();
};

// Returns the padding that vertically centres one line of controls in `area`.
glm::vec2 compute_bar_padding(const Area& area);
// Moves the cursor so that an item of `width` ends at the right edge of the line.
void align_right(float width);

// Scope guard for a centred modal dialog. The dialog stays open while a Modal is constructed in every frame.
class Modal {
 public:
  // `size` is at UI scale 1 and is clamped to the window. A height of 0 fits the contents.
  Modal(std::string_view title, glm::vec2 size);
  Modal(const Modal&) = delete;
  Modal& operator=(const Modal&) = delete;
  ~Modal();

  enum class Response { none, accepted, cancelled };
  // Draws the button row and handles Enter and Escape. `accept` or `cancel` may be null to omit that button.
  Response draw_buttons(const char* accept, const char* cancel = "Cancel", bool can_accept = true) const;
  // Returns the height to reserve for draw_buttons().
  static float get_buttons_height();

 private:
  bool is_open_;
};

// Closes popups that were not drawn in this frame and would still block input. Call once per frame, after the dialogs.
void close_inactive_popups();
// If Escape is pressed, closes the open menus and drop-down lists. Returns whether it closed any.
bool close_menus_on_escape();

}  // namespace clearslice::viewer
