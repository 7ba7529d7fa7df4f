#pragma once

#include "core/annotation/font.hpp"
#include "core/annotation/overlay.hpp"

namespace clearslice {

constexpr Rgba overlay_white{245, 245, 245};

// Adds primitives to an overlay, with dark backgrounds and shadows for legibility. Widths and heights are multiplied by
// `scale`.
class OverlayBuilder {
 public:
  OverlayBuilder(Overlay& overlay, Font& font, float scale) : overlay_(overlay), font_(font), scale_(scale) {}

  double get_scale() const { return scale_; }
  double get_line_height() const { return 17 * scale_; }
  double get_text_width(const std::string& text, float height) { return font_.get_width(text, height * scale_); }
  // The point at `anchor`, in [0, 1] on each axis, of the clip rectangle inset by its margin.
  glm::dvec2 get_inset_point(glm::dvec2 anchor) const;

  void add_text(const std::string& text, glm::dvec2 position, glm::vec2 anchor, Rgba colour = overlay_white,
                float height = default_text_height);
  // Whether a text of the default height would overlap the background of one that has been added.
  bool overlaps_text(const std::string& text, glm::dvec2 position, glm::vec2 anchor);
  // These two functions split add_text into its steps, so that several primitives can share one background.
  void add_background(glm::dvec2 begin, glm::dvec2 end);
  void add_plain_text(const std::string& text, glm::dvec2 position, glm::vec2 anchor, float height,
                      Rgba colour = overlay_white);
  void add_polyline(const std::vector<glm::dvec2>& points, Rgba colour, float width, bool is_closed = false);
  void add_filled_rect(glm::dvec2 begin, glm::dvec2 end, Rgba colour);

 private:
  static constexpr float default_text_height = 15;

  std::pair<glm::dvec2, glm::dvec2> compute_text_corners(const std::string& text, glm::dvec2 position, glm::vec2 anchor,
                                                         float height);

  Overlay& overlay_;
  Font& font_;
  float scale_;
  std::size_t shadow_count_ = 0;  // shadows precede all lines, so that they never cover one
};

// The steps of build_overlays that read voxels.
void add_voxel_values(OverlayBuilder& builder, const Scene& scene, const Pane& pane);
void add_arrows(OverlayBuilder& builder, const Scene& scene, const Pane& pane);

// The steps of build_overlays that draw what the user has marked.
void add_measurements(OverlayBuilder& builder, const Scene& scene, const Pane& pane,
                      const SummarySource& get_summaries);
void add_annotations(OverlayBuilder& builder, const Scene& scene, const Pane& pane);
void add_inset_frames(OverlayBuilder& builder, const Pane& pane);
void add_divider(OverlayBuilder& builder, const Pane& pane);
// The largest distance from the plane of `pane` at which a point is displayed.
double compute_plane_tolerance(const Scene& scene, const Pane& pane);
void add_curve(OverlayBuilder& builder, const View& view, const Pane& pane);

// The steps of build_overlays that add legends and labels.
void add_orientation_letters(OverlayBuilder& builder, const Pane& pane);
void add_scale_bar(OverlayBuilder& builder, const Geometry& geometry, const Pane& pane);
void add_colour_legend(OverlayBuilder& builder, const Scene& scene, const Pane& pane);
void add_layer_legends(OverlayBuilder& builder, const Scene& scene, const Pane& pane);  // above that one
void add_overview_label(OverlayBuilder& builder, const Header& full, const Header& reduced);
double add_panel_letter(OverlayBuilder& builder, std::size_t index);  // returns the width that it occupies
void add_labels(OverlayBuilder& builder, const Scene& scene, const Pane& pane, double indent, bool with_title,
                bool with_stage);

}  // namespace clearslice
