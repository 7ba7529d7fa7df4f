#include <algorithm>
#include <format>
#include <ranges>

#include "core/base/text.hpp"
#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/formats/factories.hpp"
#include "core/io/formats/nrrd/header.hpp"

namespace clearslice::io {
namespace {

std::string_view get_channel_kind(const Header& header) {
  if (header.kind == ChannelKind::colour && header.count_signal_channels() == 3)
    return header.has_alpha() ? "RGBA-color" : "RGB-color";
  return header.kind == ChannelKind::separate || header.kind == ChannelKind::grey ? "list" : "vector";
}

// Returns the axes in storage order. An axis keeps the properties of the `source` axis with the same role and size.
std::vector<NrrdAxis> make_axes(const Header& header, const NrrdHeader& source, int space_dimension) {
  std::vector<NrrdAxis> axes;
  const auto add_axis = [&](char role, int size, std::string_view kind) {
    const auto found = std::ranges::find(source.axes, role, &NrrdAxis::role);
    const bool is_known = found != source.axes.end() && found->size == size;
    NrrdAxis& axis = axes.emplace_back(is_known ? *found : NrrdAxis{.size = size, .role = role});
    if (role != 'c' || axis.kind.empty() || !get_details(header).has_file_axes) axis.kind = kind;
  };
  if (header.channel_count > 1) add_axis('c', header.channel_count, get_channel_kind(header));
  for (int axis = 0; axis < space_dimension; ++axis) add_axis("xyz"[axis], header.size[axis], "domain");
  // ITK rejects a "time" axis in a file with a space, and 3D Slicer reads a "list" axis as a sequence.
  if (header.frame_count > 1) add_axis('t', header.frame_count, "list");
  return axes;
}

// The fields and key/value pairs that are copied from a NRRD source.
std::string format_source_fields(const NrrdHeader& source, const std::vector<NrrdAxis>& axes) {
  std::string text;
  const auto add_field = [&](std::string_view name, std::string_view unset, const auto& format_value) {
    const auto values = axes | std::views::transform(format_value) | std::ranges::to<std::vector<std::string>>();
    if (std::ranges::count(values, unset) < std::ssize(values))
      text += std::format("{}: {}\n", name, join(values, " "));
  };
  add_field("thicknesses", "nan", [](const NrrdAxis& axis) { return to_text(axis.thickness); });
  add_field("centerings", "???", [](const NrrdAxis& axis) { return axis.centring.empty() ? "???" : axis.centring; });
  add_field("labels", "\"\"", [](const NrrdAxis& axis) { return '"' + axis.label + '"'; });
  if (!source.sample_units.empty()) text += "sample units: " + source.sample_units + "\n";
  // The keys of a 3D Slicer sequence contain the index of the time axis, which is written last.
  const std::string old_prefix =
      std::format("axis {} ", std::ranges::find(source.axes, 't', &NrrdAxis::role) - source.axes.begin());
  for (const auto& [key, value] : source.pairs) {
    const bool is_moved = axes.back().role == 't' && key.starts_with(old_prefix);
    text += std::format(
        "{}:={}\n", is_moved ? std::format("axis {} {}", axes.size() - 1, key.substr(old_prefix.size())) : key, value);
  }
  return text;
}

std::string format_nrrd_header(const Target& target) {
  const Header& header = target.header;
  const SourceDetails& details = get_details(header);
  NrrdHeader source = details.nrrd ? *details.nrrd : NrrdHeader{};
  if (header.geometry.is_patient_space && !source.get_lps_transform()) source.space = "left-posterior-superior";
  const Geometry geometry = to_file_unit(header, details.nrrd ? details.file_unit : LengthUnit::none);
  const bool has_z = header.is_volume() || !is_in_xy_plane(geometry) || source.space_dimension >= 3;
  const int space_dimension = has_z ? 3 : 2;
  const auto format_vector = [&](glm::dvec3 vector) {
    vector += 0.0;  // converts -0.0 to 0.0
    return std::format("({})", join(std::span(&vector.x, space_dimension), ","));
  };
  const glm::dmat3 from_lps = source.get_lps_transform().value_or(glm::dmat3(1));
  const auto format_direction = [&](const NrrdAxis& axis) {
    return axis.role < 'x' ? "none" : format_vector(from_lps * get_voxel_steps(geometry)[axis.role - 'x']);
  };

  const std::vector<NrrdAxis> axes = make_axes(header, source, space_dimension);
  const VoxelType type = header.encoding.type;
  std::string text = std::format(
      "NRRD0005\ntype: {}\ndimension: {}\n{}\nsizes: {}\nspace directions: {}\nkinds: {}\nendian: little\n"
      "encoding: {}\nspace origin: {}\n",
      is_integer(type) ? to_name(type) : (type == VoxelType::float32 ? "float" : "double"), axes.size(),
      source.space.empty() ? std::format("space dimension: {}", space_dimension) : "space: " + source.space,
      join(axes | std::views::transform(&NrrdAxis::size), " "),
      join(axes | std::views::transform(format_direction), " "),
      join(axes | std::views::transform(&NrrdAxis::kind), " "), target.extension == "nhdr" ? "raw" : "gzip",
      format_vector(from_lps * geometry.origin));
  if (geometry.unit != LengthUnit::none)
    text += std::format("space units: \"{}\"\n", join(std::vector(space_dimension, to_name(geometry.unit)), "\" \""));
  if (const auto& frame = source.measurement_frame)
    text += std::format("measurement frame: {} {} {}\n", format_vector((*frame)[0]), format_vector((*frame)[1]),
                        format_vector((*frame)[2]));
  if (!target.options.description.empty()) text += "content: " + target.options.description + "\n";
  return text + format_source_fields(source, axes) + format_custom_fields(header, ":=", geometry.unit);
}

}  // namespace

std::unique_ptr<Encoder> make_nrrd_encoder(const Target& target) {
  if (target.extension == "nhdr") return make_detached_encoder(target, format_nrrd_header(target) + "data file: ");
  return std::make_unique<ArrayEncoder>(target.path, target.header,
                                        ArrayEncoder::Layout{.uncompressed_header = format_nrrd_header(target) + "\n",
                                                             .compression = Deflater::Wrapper::gzip});
}

}  // namespace clearslice::io
