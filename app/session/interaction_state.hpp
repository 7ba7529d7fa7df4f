#pragma once

#include "app/session/document.hpp"
#include "app/session/prompt_state.hpp"

namespace clearslice {

// The function of the left mouse button in a slice pane. The tools from `angle` on need instructions.
enum class Tool {
  navigate,
  levels,
  line,
  box,
  ellipse,
  cuboid,
  sphere,
  angle,
  flat_region,
  three_points,
  crop,
  curve,
  arrow,
  text,
  inset
};

// `selection` is the profile of the selected line, or the histogram of the selected region.
enum class Plot { selection, histogram, time_course };

// Transient user interface state. It is neither saved nor covered by undo.
struct InteractionState {
  PromptState prompts;
  std::filesystem::path last_directory = std::filesystem::current_path();  // where the next file dialog starts

  glm::ivec2 canvas_size{0};  // in pixels
  float canvas_scale = 1;
  std::optional<glm::dvec3> cursor;     // in world coordinates
  PaneId current_pane = PaneId::axial;  // the last hovered slice pane, which keyboard shortcuts apply to
  Tool tool = Tool::navigate;
  std::vector<glm::dvec3> picked_points;  // world positions clicked with Tool::three_points or Tool::angle

  bool is_original_key_down = false;
  bool is_pinned_key_down = false;
  bool opens_context_menu = false;               // in the next frame
  std::optional<std::size_t> edited_annotation;  // its text field is open
  bool is_playing = false;
  double frames_per_second = 10;
  bool shows_measurements = false;
  Plot plot = Plot::selection;
  bool is_dragging = false;
  bool links_tabs = false;  // a document that becomes active takes the crosshair and zoom of the previous one
  std::optional<std::string> clipboard;      // text that the window copies to the system clipboard in its next frame
  std::optional<std::string> clipboard_png;  // the same for an image
  bool should_quit = false;

  void select_tool(Tool selected) {
    tool = selected;
    picked_points.clear();
  }

  // Resets the state that depends on the active document. `document` is the new one, or null.
  void reset_for_document(const Document* document) {
    is_playing = false;
    cursor.reset();
    edited_annotation.reset();
    picked_points.clear();
    if (!document) return;
    const bool needs_volume = tool == Tool::three_points || tool == Tool::cuboid || tool == Tool::sphere;
    if (needs_volume && !document->get_header().is_volume()) tool = Tool::navigate;
    if (document->get_view().main_pane != PaneId::volume) current_pane = document->get_view().main_pane;
  }
};

}  // namespace clearslice
