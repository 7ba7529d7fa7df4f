#include <algorithm>
#include <ranges>

#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/privacy.hpp"
#include "core/io/formats/factories.hpp"
#include "core/io/formats/nrrd/header.hpp"

namespace clearslice::io {
namespace {

// `kinds` is a space-separated list in lower case.
bool has_kind(const NrrdAxis& axis, std::string_view kinds) {
  return std::ranges::contains(split_words(kinds), to_lower(axis.kind));
}

bool is_domain(const NrrdAxis& axis) { return axis.kind.empty() || has_kind(axis, "domain space"); }

glm::dvec3 get_direction(const NrrdAxis& axis) { return axis.direction.value_or(glm::dvec4(0)); }

// An axis is spatial if it has a direction or, in a file without directions, if its kind is unset, domain or space.
Axes assign_axis_roles(const NrrdHeader& nrrd, const HeaderFields& pairs) {
  // 3D Slicer stores a time series as a leading "list" axis, which would otherwise be the channel axis.
  const bool is_sequence = pairs.contains("axis 0 index type") || pairs.contains("multivolume.numberofframes");
  const bool has_directions =
      std::ranges::any_of(nrrd.axes, [](const NrrdAxis& axis) { return axis.direction.has_value(); });
  bool has_time = std::ranges::any_of(nrrd.axes, [](const NrrdAxis& axis) { return has_kind(axis, "time"); });
  Axes axes;
  char next_role = 'x';
  for (const NrrdAxis& axis : nrrd.axes) {
    char role = has_kind(axis, "time") ? 't' : 'c';
    const bool is_spatial = has_directions && role != 't' ? get_direction(axis) != glm::dvec3(0) : is_domain(axis);
    if (is_spatial && next_role <= 'z') {
      role = next_role++;
    } else if (!has_time && (is_sequence || !axes.empty()) && (is_domain(axis) || has_kind(axis, "list"))) {
      role = 't';
      has_time = true;
    }
    axes.push_back({role, axis.size});
  }
  if (const auto count = std::ranges::count(axes, 't', &Axis::role); count > 1)
    throw Error("the NRRD header has {} time axes: expected at most 1", count);
  return axes;
}

void read_geometry(const NrrdHeader& nrrd, const Axes& axes, Header& header) {
  ScaledUnit unit = parse_length_unit(nrrd.space_units[0]);
  glm::dmat3 steps(1, 0, 0, 0, 1, 0, 0, 0, 0);
  glm::dvec3 origin = nrrd.origin;
  for (const auto& [axis, assigned] : std::views::zip(nrrd.axes, axes)) {
    if (assigned.role == 't' && axis.direction && nrrd.space_dimension == 4)
      header.seconds_per_frame = axis.direction->w * get_seconds_per_unit(nrrd.space_units[3]);
    if (assigned.role == 't' && std::isfinite(axis.spacing))
      header.seconds_per_frame = axis.spacing * get_seconds_per_unit(axis.unit);
    if (assigned.role < 'x') continue;
    const int index = assigned.role - 'x';
    if (get_direction(axis) != glm::dvec3(0)) {
      steps[index] = get_direction(axis);
      continue;
    }
    const ScaledUnit axis_unit = parse_length_unit(axis.unit);
    if (unit.unit == LengthUnit::none) unit = axis_unit;
    const double scale = axis_unit.unit == LengthUnit::none ? 1
                                                            : axis_unit.factor * to_millimetres(axis_unit.unit) /
                                                                  (unit.factor * to_millimetres(unit.unit));
    const bool is_cell_centred = to_lower(axis.centring) != "node";
    const double spacing =
        std::isfinite(axis.spacing) ? axis.spacing : (axis.max - axis.min) / (axis.size - (is_cell_centred ? 0 : 1));
    if (std::isnormal(spacing)) steps[index][index] = spacing * scale;
    if (std::isfinite(axis.min)) origin[index] = axis.min * scale + (is_cell_centred ? steps[index][index] / 2 : 0);
  }
  Geometry& geometry = header.geometry;
  const glm::dmat3 transform = nrrd.get_lps_transform().value_or(glm::dmat3(1)) * unit.factor;
  set_voxel_steps(geometry, transform * steps);
  geometry.origin = transform * origin;
  geometry.unit = unit.unit;
  geometry.is_patient_space = nrrd.get_lps_transform().has_value();
}

void read_channel_kind(const NrrdAxis& axis, Header& header) {
  if (has_kind(axis, "3-color rgb-color 4-color rgba-color")) {
    guess_channel_kind(header, ChannelKind::colour);
    if (has_kind(axis, "rgba-color")) header.encoding.alpha = Alpha::straight;
  } else if (is_domain(axis) || has_kind(axis, "time list")) {
    header.kind = ChannelKind::separate;
  } else {
    guess_channel_kind(header, ChannelKind::vector);  // SimpleITK writes colour channels with the kind "vector"
  }
}

std::uint64_t skip_lines(const fs::path& path, std::uint64_t offset, std::int64_t line_count) {
  constexpr std::size_t max_skipped_bytes = 16 << 20;
  if (line_count == 0) return offset;
  const std::string text = File::open(path).read_string(offset, max_skipped_bytes);
  std::string_view remainder = text;
  while (line_count-- > 0 && !remainder.empty()) consume_line(remainder);
  return offset + text.size() - remainder.size();
}

std::unique_ptr<ByteSource> open_nrrd_data(const fs::path& path, const NrrdHeader& nrrd, DatasetInfo& info) {
  const auto make_storage = [&](const fs::path& file) {
    Storage storage{file, nrrd.packing,
                    skip_lines(file, nrrd.data_files.empty() ? nrrd.data_offset : 0, nrrd.line_skip), nrrd.byte_skip,
                    nrrd.type};
    if (storage.encoding == StorageEncoding::text && storage.skip_bytes > 0)
      storage.offset += std::exchange(storage.skip_bytes, 0);
    return storage;
  };
  return nrrd.data_files.empty() ? open_source(make_storage(path))
                                 : open_data_files(path, nrrd.data_files, make_storage, info);
}

}  // namespace

std::unique_ptr<Decoder> open_nrrd(const fs::path& path, const ReadOptions& options) {
  NrrdHeader nrrd = read_nrrd_header(path);
  const HeaderFields pairs(nrrd.pairs);
  DatasetInfo info{.header = {.encoding = {nrrd.type}}, .format = "NRRD"};
  Header& header = info.header;
  ArrayLayout layout{assign_axis_roles(nrrd, pairs), nrrd.is_big_endian};
  read_geometry(nrrd, layout.axes, header);
  apply_axes(header, layout.axes, options.axes, nrrd.space_dimension == 0);
  if (nrrd.space_dimension == 0) read_geometry(nrrd, layout.axes, header);
  for (const auto& [axis, assigned] : std::views::zip(nrrd.axes, layout.axes)) axis.role = assigned.role;
  const auto found = std::ranges::find(nrrd.axes, 'c', &NrrdAxis::role);
  const NrrdAxis channel_axis = found == nrrd.axes.end() ? NrrdAxis{} : *found;
  read_channel_kind(channel_axis, header);
  SourceDetails details{.file_unit = header.geometry.unit, .has_file_axes = options.axes.empty()};
  apply_custom_fields(pairs, header);
  header.is_label_map |= pairs.contains("segment0_id");
  auto source = open_nrrd_data(path, nrrd, info);

  // Spatial vectors are converted to world coordinates. All other values stay in the file's measurement frame.
  glm::dmat3 vector_transform(1);
  if (header.kind == ChannelKind::vector && header.channel_count == 3 && !pairs.contains("dwmri_b-value") &&
      has_kind(channel_axis, "vector covariant-vector normal point 3-vector 3-gradient 3-normal")) {
    vector_transform =
        nrrd.get_lps_transform().value_or(glm::dmat3(1)) * nrrd.measurement_frame.value_or(glm::dmat3(1));
    nrrd.measurement_frame.reset();
    if (header.geometry.is_patient_space) nrrd.space = "left-posterior-superior";
  }
  if (channel_axis.kind.contains("matrix") || nrrd.measurement_frame.value_or(glm::dmat3(1)) != glm::dmat3(1))
    details.items.push_back({"the kind of the values and their measurement frame", "nrrd nhdr"});
  nrrd.pairs = remove_identifying(remove_generated_keys(std::move(nrrd.pairs), ""), details);
  if (!nrrd.pairs.empty()) details.items.push_back({"the source's key/value pairs", "nrrd nhdr"});
  details.nrrd = std::make_shared<NrrdHeader>(std::move(nrrd));
  header.source_details = std::make_shared<SourceDetails>(std::move(details));
  return transform_vectors(make_array_decoder(std::move(info), layout, std::move(source)), vector_transform);
}

}  // namespace clearslice::io
