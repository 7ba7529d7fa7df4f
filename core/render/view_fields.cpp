#include "core/render/view_fields.hpp"

#include <algorithm>
#include <charconv>
#include <format>
#include <glm/geometric.hpp>
#include <ranges>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/image/crop.hpp"

namespace clearslice {
namespace {

std::vector<double> parse_number_tuple(std::string_view text, std::size_t count) {
  std::vector<double> values = parse_numbers(text);
  if (values.size() != count)
    throw UsageError("'{}' has {} comma-separated numbers, expected {}", text, values.size(), count);
  return values;
}

std::vector<std::string_view> split_fields(std::string_view text, std::size_t min_count, const char* syntax) {
  std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() < min_count) throw UsageError("'{}' does not have the form {}", text, syntax);
  return parts;
}

// Each setting type has a parse_value overload and a matching format_value overload.
void parse_value(bool& value, std::string_view text) { value = parse_bool(text); }
std::string format_value(bool value) { return value ? "true" : "false"; }

void parse_value(int& value, std::string_view text) {
  value = parse_integer(text);
  if (value < 0) throw UsageError("index '{}' must not be negative", text);
}
std::string format_value(int value) { return to_text(value); }

void parse_value(std::optional<int>& value, std::string_view text) {
  if (normalize_keyword(text) != "all") parse_value(value.emplace(), text);
}
std::string format_value(const std::optional<int>& value) { return value ? format_value(*value) : "all"; }

void parse_value(Length& value, std::string_view text) { value = parse_length(text); }
std::string format_value(const Length& value) { return to_string(value); }

template <class Enum, class = decltype(get_names(Enum{}))>
void parse_value(Enum& value, std::string_view text) {
  value = parse_name<Enum>(normalize_keyword(text) == "gray" ? "grey" : text);
}
template <class Enum, class = decltype(get_names(Enum{}))>
std::string format_value(Enum value) {
  return std::string(to_name(value));
}

void parse_value(glm::dvec3& value, std::string_view text) { value = parse_point(text); }
std::string format_value(const glm::dvec3& value) { return format_point(value); }

void parse_value(double& value, std::string_view text) { value = parse_number(text); }
std::string format_value(double value) { return to_text(value); }

void parse_value(Box& value, std::string_view text) { value = parse_box(text); }
std::string format_value(const Box& value) { return format_box(value); }

template <class T>
void parse_value(std::optional<T>& value, std::string_view text) {
  if (!trim(text).empty() && normalize_keyword(text) != "off") parse_value(value.emplace(), text);
}
template <class T>
std::string format_value(const std::optional<T>& value) {
  return value ? format_value(*value) : "";
}

void parse_value(std::vector<glm::dvec3>& points, std::string_view text) {
  constexpr std::size_t max_count = 10'000;
  for (const std::string_view part : split(text, ':')) points.push_back(parse_point(part));
  if (points.size() > max_count) throw UsageError("the curve has {} points; the limit is {}", points.size(), max_count);
}
std::string format_value(const std::vector<glm::dvec3>& points) {
  return join(points | std::views::transform(format_point), ":");
}

void parse_value(glm::dmat3& axes, std::string_view text) {
  const auto parts = split_fields(text, 2, "X,Y,Z:X,Y,Z");
  parse_value(axes[0], parts[0]);
  parse_value(axes[1], parts[1]);
  axes[2] = glm::cross(axes[0], axes[1]);
  for (int i = 0; i < 3; ++i) {
    if (std::abs(glm::length(axes[i]) - 1) > 1e-6 || std::abs(glm::dot(axes[0], axes[1])) > 1e-6) {
      throw UsageError("axes '{}' must be two perpendicular unit vectors", text);
    }
  }
}
std::string format_value(const glm::dmat3& axes) { return format_value(axes[0]) + ':' + format_value(axes[1]); }

void parse_value(ValueRange& range, std::string_view text) {
  const auto preset = std::ranges::find(get_ct_presets(), normalize_keyword(text), &RangePreset::name);
  if (preset != get_ct_presets().end()) return void(range = preset->range);
  const std::vector<double> limits = parse_number_tuple(text, 2);
  range = {limits[0], limits[1]};
  if (range.low >= range.high) throw UsageError("range '{}' must have LOW less than HIGH", text);
}
std::string format_value(const ValueRange& range) { return to_text(range.low) + ',' + to_text(range.high); }

void parse_value(Rgba& colour, std::string_view text) {
  text = trim(text);
  const std::string_view digits = text.substr(text.starts_with('#') ? 1 : 0);
  std::uint32_t value = 0;
  const char* const end = std::to_address(digits.end());
  if (digits.size() != 6 || std::from_chars(std::to_address(digits.begin()), end, value, 16).ptr != end) {
    throw UsageError("colour '{}' must be 6 hexadecimal digits, such as ff8000", text);
  }
  colour = {static_cast<std::uint8_t>(value >> 16), static_cast<std::uint8_t>(value >> 8),
            static_cast<std::uint8_t>(value)};
}
std::string format_value(Rgba colour) { return std::format("{:02x}{:02x}{:02x}", colour.r, colour.g, colour.b); }

void parse_value(PaneView& pane, std::string_view text) {
  const auto parts = split_fields(text, 2, "X,Y,Z:ZOOM");
  parse_value(pane.centre, parts[0]);
  pane.zoom = parse_number(parts[1]);
  if (pane.zoom < 1e-9 || pane.zoom > 1e9) throw UsageError("zoom '{}' is outside the range 1e-9 to 1e9", parts[1]);
}
std::string format_value(const PaneView& pane) { return format_value(pane.centre) + ':' + to_text(pane.zoom); }

void parse_value(ChannelView& channel, std::string_view text) {
  const auto parts = split_fields(text, 2, "RRGGBB:LOW,HIGH[:off]");
  parse_value(channel.colour, parts[0]);
  parse_value(channel.range, parts[1]);
  channel.is_visible =
      parts.size() == 2 || find_name_index(std::to_array<std::string_view>({"off", "on"}), parts[2]) == 1;
}
std::string format_value(const ChannelView& channel) {
  return format_value(channel.colour) + ':' + format_value(channel.range) + (channel.is_visible ? "" : ":off");
}

void parse_value(OpacityPoint& point, std::string_view text) {
  const std::vector<double> pair = parse_number_tuple(text, 2);
  point = {pair[0], pair[1]};
  if (point.opacity < 0 || point.opacity > 1) throw UsageError("the opacity in '{}' is outside the range 0 to 1", text);
}
std::string format_value(const OpacityPoint& point) { return to_text(point.value) + ',' + to_text(point.opacity); }

// Percent-encodes the bytes of `name` that the parser would treat as separators or trim.
std::string escape_name(std::string_view name) {
  std::string text;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const auto byte = static_cast<unsigned char>(name[i]);
    const bool at_end = i == 0 || i + 1 == name.size();
    const bool needs_escape = byte < ' ' || byte == '%' || byte == ':' || byte == ';' || (byte == ' ' && at_end);
    text += needs_escape ? std::format("%{:02X}", byte) : std::string(1, name[i]);
  }
  return text;
}

std::string unescape_name(std::string_view text) {
  std::string name;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* const digits = &text[i] + 1;
    const bool is_escape =
        text[i] == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    name += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return name;
}

void parse_value(Measurement& measurement, std::string_view text) {
  auto parts = split_fields(text, 3, "KIND:X,Y,Z:X,Y,Z[:NAME[:RIGHT:DOWN]]");
  parse_value(measurement.kind, parts[0]);
  if (measurement.kind == MeasurementKind::angle) {
    parse_value(measurement.vertex, split_fields(text, 4, "angle:END:VERTEX:END[:NAME]")[2]);
    parts.erase(parts.begin() + 2);
  }
  parse_value(measurement.from, parts[1]);
  parse_value(measurement.to, parts[2]);
  if (parts.size() > 3) measurement.name = unescape_name(parts[3]);
  glm::dmat3 axes(1);
  const glm::dvec3 diagonal = measurement.to - measurement.from;
  if (parts.size() > 4) {
    parse_value(axes, text.substr(parts[4].data() - text.data()));
  } else if (diagonal.z != 0 && !measurement.is_solid()) {
    axes = {axes[diagonal.y == 0 ? 0 : 1], axes[2], axes[diagonal.y == 0 ? 1 : 0]};
  }
  if (parts.size() <= 4 && measurement.is_region() && !measurement.is_solid() &&
      std::abs(glm::dot(diagonal, axes[2])) > 1e-3 * glm::length(diagonal)) {
    throw UsageError(
        "the corners of measurement '{}' are not in one plane along the world axes; specify RIGHT and DOWN", text);
  }
  measurement.right = axes[0];
  measurement.down = axes[1];
}
std::string format_value(const Measurement& measurement) {
  return std::format("{}:{}{}:{}:{}:{}:{}", to_name(measurement.kind), format_value(measurement.from),
                     measurement.kind == MeasurementKind::angle ? ':' + format_value(measurement.vertex) : "",
                     format_value(measurement.to), escape_name(measurement.name), format_value(measurement.right),
                     format_value(measurement.down));
}

void parse_value(Annotation& annotation, std::string_view text) {
  constexpr const char* syntax = "arrow:TAIL:TIP[:TEXT], text:X,Y,Z:TEXT or inset:CORNER:CORNER";
  const auto parts = split_fields(text, 3, syntax);
  parse_value(annotation.kind, parts[0]);
  const std::size_t last_point = annotation.kind == AnnotationKind::text ? 1 : 2;
  parse_value(annotation.from, parts[1]);
  parse_value(annotation.to, parts[last_point]);
  if (parts.size() > last_point + 1)
    annotation.text = unescape_name(trim(text.substr(text.find(':', parts[last_point].data() - text.data()) + 1)));
}
std::string format_value(const Annotation& annotation) {
  return std::format("{}:{}:{}{}", to_name(annotation.kind), format_value(annotation.from),
                     annotation.kind == AnnotationKind::text ? "" : format_value(annotation.to) + ':',
                     escape_name(annotation.text));
}

void parse_value(Bookmark& bookmark, std::string_view text) {
  const auto parts = split_fields(text, 13, "NAME:FRAME:CROSSHAIR:RIGHT:DOWN, then :CENTRE:ZOOM four times");
  const auto join_pair = [&](std::size_t index) { return std::format("{}:{}", parts[index], parts[index + 1]); };
  bookmark.name = unescape_name(parts[0]);
  parse_value(bookmark.frame, parts[1]);
  parse_value(bookmark.crosshair, parts[2]);
  parse_value(bookmark.axes, join_pair(3));
  for (std::size_t i = 0; i < bookmark.panes.size(); ++i) parse_value(bookmark.panes[i], join_pair(5 + 2 * i));
}
std::string format_value(const Bookmark& bookmark) {
  std::string text = std::format("{}:{}:{}:{}", escape_name(bookmark.name), bookmark.frame,
                                 format_value(bookmark.crosshair), format_value(bookmark.axes));
  for (const PaneView& pane : bookmark.panes) text += ':' + format_value(pane);
  return text;
}

template <class T>
void parse_value(std::vector<T>& values, std::string_view text) {
  for (const std::string_view part : split(text, ';')) parse_value(values.emplace_back(), part);
  if constexpr (std::is_same_v<T, OpacityPoint>) {
    if (!std::ranges::is_sorted(values, {}, &OpacityPoint::value))
      throw UsageError("the values of opacity curve '{}' must be in ascending order", text);
  }
}
void parse_value(std::array<PaneView, 4>& panes, std::string_view text) {
  std::vector<PaneView> parsed;
  parse_value(parsed, text);
  if (parsed.size() != panes.size())
    throw UsageError("'{}' describes {} panes, expected {}", text, parsed.size(), panes.size());
  std::ranges::copy(parsed, panes.begin());
}
template <std::ranges::range List>
std::string format_value(const List& values) {
  std::string text;
  for (const auto& value : values) text += (text.empty() ? "" : ";") + format_value(value);
  return text;
}

template <auto member, class Settings = View>
constexpr SettingField<Settings> make_field(const char* key, const char* label, const char* syntax, const char* help) {
  const auto parse_setting = [](Settings& view, std::string_view text) {
    std::remove_reference_t<decltype(view.*member)> value{};
    parse_value(value, text);
    view.*member = std::move(value);
  };
  return {key, label, syntax, help, parse_setting, [](const Settings& view) { return format_value(view.*member); }};
}

template <auto member, ValueRange limits, class Settings = View>
constexpr SettingField<Settings> make_number_field(const char* key, const char* label, const char* syntax,
                                                   const char* help) {
  const auto parse_setting = [](Settings& view, std::string_view text) {
    view.*member = parse_in_range(text, limits.low, limits.high);
  };
  return {key, label, syntax, help, parse_setting, [](const Settings& view) { return to_text(view.*member); }};
}

constexpr std::array fields{
    make_field<&View::layout>("layout", "Layout", "single|2x2|1+3|row", "How the panes are arranged"),
    make_field<&View::main_pane>("pane", "Main pane", "axial|coronal|sagittal|3d",
                                 "The single pane, or the large one of 1+3"),
    make_field<&View::crosshair>("crosshair", "Crosshair", "X,Y,Z", "The world point that all planes pass through"),
    make_field<&View::axes>("axes-of-planes", "Axes", "X,Y,Z:X,Y,Z",
                            "The axial pane's right and down; the other planes turn with it"),
    make_field<&View::panes>("panes", "Panes", "X,Y,Z:ZOOM;...", "The centre and zoom of each of the four panes"),
    make_field<&View::shares_scale>("shared-scale", "One scale", "true|false",
                                    "Slice panes of equal size have one scale, and zoom together"),
    make_field<&View::bookmarks>("bookmarks", "Bookmarks", "LIST", "Named positions, as a workspace stores them"),
    make_field<&View::frame>("frame", "Frame", "N", "The time point, counted from 0"),
    make_field<&View::interpolation>("interpolation", "Interpolation", "nearest|linear|cubic",
                                     "How values between voxels are found; cubic is Catmull-Rom"),
    make_field<&View::slab>("slab", "Slab", "LENGTH",
                            "The planes' full thickness, in pixels of the finest axis or with a unit"),
    make_field<&View::combine>("combine", "Combine", "max|min|mean", "How the values across a slab become one"),
    make_field<&View::range>(
        "range", "Range", "LOW,HIGH",
        "The values at the ends of the colour map, or a CT window: brain, soft-tissue, liver, vessels, lung, bone"),
    make_field<&View::colour_map>(
        "colormap", "Colour map", "NAME",
        "grey, viridis, magma, inferno, cividis, hot, or the diverging coolwarm and blue-orange"),
    make_field<&View::invert>("invert", "Invert", "", "Reverses the colour map"),
    make_number_field<&View::gamma, ValueRange{0.05, 20}>("gamma", "Gamma", "NUMBER",
                                                          "Above 1 brightens the lower part of the range"),
    make_number_field<&View::exposure, ValueRange{-64, 64}>("exposure", "Exposure", "STOPS",
                                                            "Each stop doubles the values before they are shown"),
    make_field<&View::maps_tones>("tone-map", "Tone mapping", "true|false",
                                  "Compresses highlights instead of clipping them; the default for HDR images"),
    make_field<&View::splits_channels>("split-channels", "Split channels", "",
                                       "A pane for each visible channel, beside their merge"),
    make_field<&View::channel>("channel", "Channel", "N|all", "One channel or vector component alone, counted from 0"),
    make_field<&View::channels>("channel-views", "Channels", "RRGGBB:LOW,HIGH[:off];...",
                                "The colour, range and switch of each separate channel"),
    make_field<&View::vector_mode>("vectors", "Vectors", "magnitude|direction",
                                   "Shows a vector's length, or its x, y and z as red, green and blue"),
    make_field<&View::nan_colour>("nan-color", "NaN colour", "RRGGBB", "The colour of voxels that hold no number"),
    make_field<&View::background>("background", "Background", "RRGGBB", "The colour around the data"),
    make_field<&View::volume_mode>("volume", "3D mode", "shaded|mip",
                                   "Lit surfaces from the opacity curve, or the maximum along each ray"),
    make_number_field<&View::azimuth, ValueRange{-360, 360}>("azimuth", "Azimuth", "DEGREES",
                                                             "Moves the 3D camera to the right around the volume"),
    make_number_field<&View::elevation, ValueRange{-90, 90}>("elevation", "Elevation", "DEGREES",
                                                             "Raises the 3D camera"),
    make_field<&View::opacity>("opacity", "Opacity", "VALUE,OPACITY;...", "The points of the 3D pane's opacity curve"),
    make_field<&View::clip>("clip", "Clip", "none|axial|coronal|sagittal",
                            "Cuts away what lies between this plane and the 3D camera"),
    make_field<&View::compare>(
        "compare", "Compare", "MODE",
        "after, before, split, side-by-side, removed (original minus result), or before-after-removed"),
    make_number_field<&View::split, ValueRange{0, 1}>("split", "Split", "SHARE",
                                                      "How much of a split pane shows the original"),
    make_field<&View::splits_all_panes>("split-all-panes", "Split all panes", "true|false",
                                        "Without it, only the main pane is split"),
    make_number_field<&View::removed_range, ValueRange{0, 1e308}>(
        "removed-range", "Removed range", "VALUE",
        "The removed part's map spans plus and minus this; 0 is three times the noise"),
    make_field<&View::show_crosshair>("show-crosshair", "Crosshair", "", "Where the planes cross"),
    make_field<&View::show_letters>("show-letters", "Letters", "", "The patient's directions"),
    make_field<&View::show_scale_bar>("show-scale-bar", "Scale bar", "", "A bar of known length"),
    make_field<&View::show_colour_bar>("show-color-bar", "Colour bar", "", "The values that the colours stand for"),
    make_field<&View::show_labels>("show-labels", "Labels", "", "The plane, the slice, and original or filtered"),
    make_field<&View::show_measurements>("show-measurements", "Measurements", "",
                                         "Measurements and annotations that lie in the plane"),
    make_field<&View::show_values>("show-values", "Voxel values", "", "Each voxel's value, when zoomed far in"),
    make_field<&View::show_arrows>("show-arrows", "Arrows", "", "A vector field's part in the plane"),
    make_field<&View::measurements>("measure", "Measurements", "KIND:X,Y,Z:X,Y,Z[:NAME[:RIGHT:DOWN]];...",
                                    "A line, box, ellipse or cuboid between two world points, a sphere from its centre "
                                    "to a point on it, or angle:END:VERTEX:END"),
    make_field<&View::annotations>("annotate", "Annotations", "KIND:X,Y,Z[:X,Y,Z][:TEXT];...",
                                   "In world points: arrow:TAIL:TIP[:TEXT], text:POINT:TEXT, or inset:CORNER:CORNER, "
                                   "which magnifies that rectangle"),
    make_field<&View::has_panel_letters>("panel-letters", "Panel letters", "", "Labels the panes a, b, c and so on"),
    make_field<&View::crop>("crop", "Crop", "X0:X1,Y0:Y1,Z0:Z1",
                            "Half-open voxel indices of the part that is denoised, measured, shown and saved"),
    make_field<&View::threshold>("threshold", "Level", "VALUE", "Voxels at or above this value are tinted"),
    make_field<&View::threshold_channel>("threshold-channel", "Channel", "N", "The channel that the threshold tests"),
    make_field<&View::layer_comparison>("compare-layer", "Top layer",
                                        "overlay|split|side-by-side|checkerboard|difference",
                                        "How the top layer is compared with what lies below it"),
    make_field<&View::curve>("curve", "Curve", "X,Y,Z:X,Y,Z:...",
                             "World points, along whose spline the slice is straightened"),
    make_field<&View::curve_right>("curve-right", "Curve direction", "X,Y,Z",
                                   "The world direction of the straightened slice's first row"),
    make_number_field<&View::curve_angle, ValueRange{-360, 360}>("curve-angle", "Rotation", "DEGREES",
                                                                 "Turns the straightened slice about the curve"),
    make_number_field<&View::curve_zoom, ValueRange{1e-9, 1e9}>("curve-zoom", "Curve zoom", "FACTOR",
                                                                "At 1, the curve's length fits its pane"),
    make_number_field<&View::curve_position, ValueRange{0, 1}>("curve-position", "Curve position", "FRACTION",
                                                               "How far along the curve its pane is centred"),
};

// A layer's `colormap` is a colour map, or a style other than `values`.
void parse_layer_colours(LayerView& layer, std::string_view text) {
  const std::string name = normalize_keyword(text);
  layer.style = name == "labels" || name == "outlines" ? parse_name<LayerStyle>(name) : LayerStyle::values;
  if (layer.style == LayerStyle::values) parse_value(layer.colour_map, text);
}
std::string format_layer_colours(const LayerView& layer) {
  return layer.style == LayerStyle::values ? format_value(layer.colour_map) : format_value(layer.style);
}

constexpr std::array layer_fields{
    make_number_field<&LayerView::opacity, ValueRange{0, 1}, LayerView>("opacity", "Opacity", "FRACTION",
                                                                        "The layer's opacity, from 0 to 1"),
    LayerField{"colormap", "Colours", "NAME|labels|outlines",
               "The layer's colour map, or a colour for each label, filled or outlined", parse_layer_colours,
               format_layer_colours},
    make_field<&LayerView::range, LayerView>("range", "Window", "LOW,HIGH",
                                             "The values at the ends of the layer's colour map"),
    make_field<&LayerView::threshold, LayerView>("threshold", "Hide below", "VALUE",
                                                 "The layer is transparent below this value"),
    make_field<&LayerView::channel, LayerView>("channel", "Channel", "N",
                                               "Which of the layer's separate channels is shown"),
    make_field<&LayerView::is_visible, LayerView>("visible", "Visible", "true|false", "Shows or hides the layer"),
};

}  // namespace

ValueRange parse_value_range(std::string_view text) {
  ValueRange range;
  parse_value(range, text);
  return range;
}

std::span<const LayerField> get_layer_fields() { return layer_fields; }

glm::dvec3 parse_point(std::string_view text) {
  const std::vector<double> xyz = parse_number_tuple(text, 3);
  const glm::dvec3 point(xyz[0], xyz[1], xyz[2]);
  if (glm::length(point) > 1e15)
    throw UsageError("point '{}' exceeds the maximum distance of 1e15 from the origin", text);
  return point;
}

std::string format_point(glm::dvec3 point) {
  return join(std::array{point.x + 0.0, point.y + 0.0, point.z + 0.0}, ",");
}

std::span<const ViewField> get_view_fields() { return fields; }

const ViewField& get_view_field(std::string_view key) { return find_field(get_view_fields(), key); }

}  // namespace clearslice
