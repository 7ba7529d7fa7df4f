#pragma once

#include <array>
#include <glm/mat3x3.hpp>
#include <glm/vec2.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/image/header.hpp"
#include "core/render/colour.hpp"
#include "core/render/sampling_modes.hpp"

namespace clearslice {

// Without patient geometry, `axial`, `coronal` and `sagittal` are the xy, xz and yz planes.
enum class PaneId { axial, coronal, sagittal, volume };
constexpr auto get_names(PaneId) { return std::to_array<std::string_view>({"axial", "coronal", "sagittal", "3d"}); }
constexpr std::array slice_panes{PaneId::axial, PaneId::coronal, PaneId::sagittal};

// `row` has the three planes and no 3D pane. A 2D image has one pane in every layout.
enum class Layout { single, grid, one_and_three, row };
constexpr auto get_names(Layout) { return std::to_array<std::string_view>({"single", "2x2", "1+3", "row"}); }

// `all` displays the stages before, after and removed side by side.
enum class CompareMode { after, before, split, side_by_side, removed, all };
constexpr auto get_names(CompareMode) {
  return std::to_array<std::string_view>(
      {"after", "before", "split", "side-by-side", "removed", "before-after-removed"});
}

// To display a single component, set View::channel.
enum class VectorMode { magnitude, direction };
constexpr auto get_names(VectorMode) { return std::to_array<std::string_view>({"magnitude", "direction"}); }

// The slice plane that clips the volume in the 3D pane. The half-space on the camera's side is removed.
enum class ClipPlane { none, axial, coronal, sagittal };
constexpr auto get_names(ClipPlane) {
  return std::to_array<std::string_view>({"none", "axial", "coronal", "sagittal"});
}

struct PaneView {
  glm::dvec3 centre{0};  // the world point at the pane's centre, after projection onto its plane
  double zoom = 1;       // at 1 the data fits the pane exactly, for any pane size

  bool operator==(const PaneView&) const = default;
};

struct ChannelView {
  bool is_visible = true;
  Rgba colour;
  ValueRange range;

  bool operator==(const ChannelView&) const = default;
};

// Opacity is interpolated linearly between points, and is constant outside their range.
struct OpacityPoint {
  double value = 0;    // physical value
  double opacity = 0;  // in [0, 1], for a thickness of 1/256 of the volume's diagonal

  bool operator==(const OpacityPoint&) const = default;
};

enum class MeasurementKind { line, box, ellipse, cuboid, sphere, angle };
constexpr auto get_names(MeasurementKind) {
  return std::to_array<std::string_view>({"line", "box", "ellipse", "cuboid", "sphere", "angle"});
}

// In world coordinates. `from` and `to` are the endpoints of a line or of an angle's arms; the centre of a sphere and a
// point on it; or opposite corners of another region, whose sides are parallel to `right`, `down` and their normal.
struct Measurement {
  MeasurementKind kind = MeasurementKind::line;
  glm::dvec3 from{0};
  glm::dvec3 to{0};
  glm::dvec3 right{1, 0, 0};
  glm::dvec3 down{0, 1, 0};
  std::string name;
  glm::dvec3 vertex{0};  // of an angle

  bool is_region() const { return kind != MeasurementKind::line && kind != MeasurementKind::angle; }
  bool is_solid() const { return kind == MeasurementKind::cuboid || kind == MeasurementKind::sphere; }
  bool operator==(const Measurement&) const = default;
};

enum class AnnotationKind { arrow, text, inset };
constexpr auto get_names(AnnotationKind) { return std::to_array<std::string_view>({"arrow", "text", "inset"}); }

// In world coordinates. An arrow points from `from` to `to`, a text is centred on `from`, which equals `to`, and an
// inset magnifies the rectangle with these opposite corners.
struct Annotation {
  AnnotationKind kind = AnnotationKind::arrow;
  glm::dvec3 from{0};
  glm::dvec3 to{0};
  std::string text;

  bool operator==(const Annotation&) const = default;
};

// A named copy of the members of View that have the same names.
struct Bookmark {
  std::string name;
  int frame = 0;
  glm::dvec3 crosshair{0};
  glm::dmat3 axes{1};
  std::array<PaneView, 4> panes;

  bool operator==(const Bookmark&) const = default;
};

// Labels are sampled nearest and have distinct colours. Label 0 is transparent.
enum class LayerStyle { values, labels, outlines };
constexpr auto get_names(LayerStyle) { return std::to_array<std::string_view>({"values", "labels", "outlines"}); }

// Another dataset, which is drawn over the data at its own world position.
struct LayerView {
  std::string path;
  bool is_visible = true;
  double opacity = 0.5;
  LayerStyle style = LayerStyle::values;
  ColourMap colour_map = ColourMap::inferno;
  ValueRange range;
  std::optional<double> threshold;  // lower values are transparent
  int channel = 0;                  // of separate channels

  bool operator==(const LayerView&) const = default;
};

// How the top visible layer is displayed. In all modes but `overlay` it is opaque.
enum class LayerComparison { overlay, split, side_by_side, checkerboard, difference };
constexpr auto get_names(LayerComparison) {
  return std::to_array<std::string_view>({"overlay", "split", "side-by-side", "checkerboard", "difference"});
}

// The settings that determine a rendered image, apart from the data, the filter and the output size.
struct View {
  Layout layout = Layout::single;
  PaneId main_pane = PaneId::axial;  // the pane of Layout::single, and the large pane of Layout::one_and_three
  glm::dvec3 crosshair{0};           // world coordinates; every plane contains it
  glm::dmat3 axes{1};                // a rotation; its columns are the axial pane's right, down and normal
  std::array<PaneView, 4> panes;     // indexed by PaneId
  bool shares_scale = true;          // slice panes of equal size are fitted to one scale, and zoom together
  int frame = 0;

  Interpolation interpolation = Interpolation::linear;
  Length slab;  // full thickness; 0 samples a single plane
  CombineMode combine = CombineMode::max;

  ValueRange range;
  ColourMap colour_map = ColourMap::grey;
  bool invert = false;
  double gamma = 1;                   // levels in [0, 1] are raised to the power 1 / gamma
  double exposure = 0;                // in stops: values are multiplied by 2^exposure
  bool maps_tones = false;            // levels above tone_knee are compressed instead of clipped
  bool splits_channels = false;       // see list_split_channels
  std::optional<int> channel;         // if set, displays only this channel, using `range` and `colour_map`
  std::vector<ChannelView> channels;  // one per channel for ChannelKind::separate; blended additively
  VectorMode vector_mode = VectorMode::magnitude;
  Rgba nan_colour{92, 48, 96};
  Rgba background;

  VolumeMode volume_mode = VolumeMode::shaded;
  double azimuth = 30;  // degrees; with both angles 0, the camera matches the default coronal pane
  double elevation = 20;
  std::vector<OpacityPoint> opacity;  // sorted by ascending value
  ClipPlane clip = ClipPlane::none;

  CompareMode compare = CompareMode::after;
  double split = 0.5;            // the fraction of each pane, from the left, that displays the original
  bool splits_all_panes = true;  // if false, only the main pane is split, and the others display the result
  double removed_range = 0;      // display range [-x, x] of the residual; 0 derives it from the noise

  bool show_crosshair = true;  // also controls the plane outlines in the 3D pane
  bool show_letters = true;
  bool show_scale_bar = true;
  bool show_colour_bar = true;
  bool show_labels = true;
  bool show_measurements = true;
  bool show_values = true;  // voxel values, at high zoom
  bool show_arrows = true;  // vector field arrows
  bool has_panel_letters = false;
  std::vector<Measurement> measurements;
  std::vector<Annotation> annotations;  // displayed with show_measurements
  std::vector<Bookmark> bookmarks;

  std::vector<LayerView> layers;  // from bottom to top
  LayerComparison layer_comparison = LayerComparison::overlay;
  std::optional<Box> crop;          // see resolve_crop
  std::optional<double> threshold;  // voxels at or above it are tinted
  int threshold_channel = 0;

  // With two distinct points, the straightened slice along their spline replaces the 3D pane.
  std::vector<glm::dvec3> curve;
  std::optional<glm::dvec3> curve_right;  // the direction of its first row at angle 0
  double curve_angle = 0;                 // in degrees, about the curve
  double curve_zoom = 1;                  // at 1 the curve's length fits the pane's height
  double curve_position = 0.5;            // the fraction of the curve's length at the pane's centre

  PaneView& get_pane_view(PaneId id) { return panes[static_cast<std::size_t>(id)]; }
  const PaneView& get_pane_view(PaneId id) const { return panes[static_cast<std::size_t>(id)]; }
  bool operator==(const View&) const = default;
};

// Throws UsageError if `view` requires a frame, a channel, a crop or a length unit that the image does not have.
void check_view(const View& view, const Header& header);
void check_frame(int frame, const Header& header);

// The index of the top visible layer, unless there is none or view.layer_comparison is `overlay`.
std::optional<std::size_t> find_compared_layer(const View& view);

// The channels that have a pane of their own beside their merge: the first 8 visible ones, or none.
std::vector<int> list_split_channels(const View& view);

void set_overlays_visible(View& view, bool is_visible);  // sets every `show_` member
bool has_overlays(const View& view);

struct RangePreset {
  const char* name;
  ValueRange range;
};
std::span<const RangePreset> get_ct_presets();

}  // namespace clearslice
