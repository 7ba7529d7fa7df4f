#pragma once

#include <imgui.h>

namespace clearslice::viewer {

enum class Icon {
  crosshair,
  contrast,
  line,
  box,
  ellipse,
  layout_single,
  layout_grid,
  layout_one_and_three,
  layout_row,
  fit,
  chart,
  play,
  pause,
  close,
  chevron_down,
  chevron_right,
  folder,
  file,
  up,
  home,
  split,
  inset,
};

// Draws `icon` about 16 units wide, multiplied by the UI scale.
void draw_icon(ImDrawList& draw_list, Icon icon, glm::vec2 centre, ImU32 colour);

}  // namespace clearslice::viewer
