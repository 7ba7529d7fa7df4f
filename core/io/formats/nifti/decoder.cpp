#include <format>
#include <glm/gtc/quaternion.hpp>

#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/source_details.hpp"
#include "core/io/formats/factories.hpp"
#include "core/io/formats/nifti/record.hpp"
#include "core/io/formats/nifti/sidecars.hpp"

namespace clearslice::io {
namespace {

using namespace nifti;

// Returns the file with `extension` in the same .hdr/.img pair as `path`, or an empty path.
fs::path find_paired_file(const fs::path& path, std::string_view extension) {
  const fs::path uncompressed_path = get_lower_case_extension(path) == ".gz" ? path.parent_path() / path.stem() : path;
  std::string upper_extension(extension);
  for (char& letter : upper_extension) letter = letter == '.' ? letter : letter - 'a' + 'A';
  // If both an uncompressed and a compressed pair exist, prefer the compression of `path`.
  for (const bool is_compressed : {uncompressed_path != path, uncompressed_path == path}) {
    for (const std::string& suffix :
         {std::string(extension) + (is_compressed ? ".gz" : ""), upper_extension + (is_compressed ? ".GZ" : "")}) {
      if (fs::path candidate = fs::path(uncompressed_path).replace_extension(suffix); fs::exists(candidate))
        return candidate;
    }
  }
  return {};
}

Record read_record(const fs::path& path) {
  const auto source = open_source(detect_storage(path));
  Record record{std::string(version_1_bytes, '\0')};
  source->read(0, to_writable_bytes(record.bytes));
  if (record.is_version_2()) {
    record.bytes.resize(version_2_bytes);
    source->read(0, to_writable_bytes(record.bytes));
  } else if (record.get(header_bytes) != version_1_bytes) {
    throw Error("invalid NIfTI header size {}: expected {} or {}", to_text(record.get(header_bytes)), version_1_bytes,
                version_2_bytes);
  }
  return record;
}

glm::dmat3 compute_qform_matrix(const Record& record, glm::dvec3 spacing) {
  const glm::dvec3 bcd = record.get_vector(quatern);
  const double a_squared = 1 - glm::dot(bcd, bcd);  // values below 1e-7 are float32 rounding error
  const glm::dmat3 rotation =
      glm::mat3_cast(glm::normalize(glm::dquat(a_squared < 1e-7 ? 0 : std::sqrt(a_squared), bcd)));
  return {rotation[0] * spacing.x, rotation[1] * spacing.y,
          rotation[2] * (record.get(pixdim) < 0 ? -spacing.z : spacing.z)};
}

Geometry read_geometry(const Record& record, bool is_analyze) {
  Geometry geometry;
  constexpr std::array units{LengthUnit::none, LengthUnit::m, LengthUnit::mm, LengthUnit::um};
  const std::size_t unit_code = static_cast<int>(record.get(xyzt_units)) & 7;
  geometry.unit = is_analyze ? LengthUnit::mm : units[unit_code < units.size() ? unit_code : 0];
  for (int axis = 0; axis < 3; ++axis) {
    const double step = std::abs(record.get(pixdim, axis + 1));
    geometry.spacing[axis] = std::isnormal(step) ? step : 1;
  }
  const glm::dmat3 sform(record.get_vector(srow, 0, 4), record.get_vector(srow, 1, 4), record.get_vector(srow, 2, 4));
  const bool has_sform = record.get(sform_code) > 0 && sform != glm::dmat3(0);
  if (is_analyze || (!has_sform && record.get(qform_code) <= 0)) return geometry;
  set_voxel_steps(geometry, ras_to_lps * (has_sform ? sform : compute_qform_matrix(record, geometry.spacing)));
  geometry.origin = ras_to_lps * (has_sform ? record.get_vector(srow, 3, 4) : record.get_vector(qoffset));
  geometry.is_patient_space = !record.get_text(intent_name).contains(no_patient_marker);
  if (geometry.is_patient_space && geometry.unit == LengthUnit::none) geometry.unit = LengthUnit::mm;
  return geometry;
}

// Sets `encoding`, and returns the channel count of the data type: 3 for RGB, 4 for RGBA, and otherwise 1.
int read_encoding(const Record& record, Encoding& encoding) {
  const auto code = static_cast<int>(record.get(datatype));
  if (code == rgb_datatype || code == rgba_datatype) {
    encoding = {uint8};
    return code == rgb_datatype ? 3 : 4;
  }
  const auto found = std::ranges::find(datatypes, code);
  if (found == datatypes.end())
    throw Error("NIfTI data type {} is not supported{}", code,
                code == 32 || code == 1792 ? ": its values are complex" : "");
  encoding = {static_cast<VoxelType>(found - datatypes.begin())};
  if (std::isnormal(record.get(scl_slope))) {
    encoding.slope = record.get(scl_slope);
    encoding.intercept = std::isfinite(record.get(scl_inter)) ? record.get(scl_inter) : 0;
  }
  return 1;
}

Axes read_axes(const Record& record, int packed_channels) {
  const double dimension_count = record.get(dim);
  if (dimension_count < 1 || dimension_count > 7)
    throw Error("invalid NIfTI dimension count {}: expected 1 to 7", to_text(dimension_count));
  Axes axes{{'c', packed_channels}};
  for (int axis = 1; axis <= dimension_count; ++axis) {
    const double size = record.get(dim, axis);
    axes.push_back({" xyztccc"[axis], size == 0 && axis > 3 ? 1 : to_count(size, "a NIfTI dim value")});
  }
  return axes;
}

}  // namespace

std::unique_ptr<Decoder> open_nifti(const fs::path& path, const ReadOptions& options) {
  DatasetInfo info;
  const std::string name = to_lower(path.filename().string());
  const bool is_data_file = name.ends_with(".img") || name.ends_with(".img.gz");
  const fs::path header_path = is_data_file ? find_paired_file(path, ".hdr") : path;
  if (header_path.empty())
    throw RawLayoutRequiredError({Remedy::Kind::describe_raw_layout}, "the header file {}.hdr is missing",
                                 get_image_stem(path));
  if (is_data_file) info.sources.push_back(stat_file(header_path));
  const Record record = read_record(header_path);
  const std::string signature = record.get_text(magic);
  const bool is_single_file = signature.starts_with("n+");
  const bool is_analyze = !is_single_file && !signature.starts_with("ni");
  info.format = is_analyze ? "Analyze 7.5" : (record.is_version_2() ? "NIfTI-2" : "NIfTI-1");

  Header& header = info.header;
  const int packed_channels = read_encoding(record, header.encoding);
  ArrayLayout layout{read_axes(record, packed_channels), record.is_big_endian()};
  apply_axes(header, layout.axes, options.axes);
  header.geometry = read_geometry(record, is_analyze);
  header.display_range = ValueRange{record.get(cal_min), record.get(cal_max)};
  const int time_code = is_analyze ? 0 : static_cast<int>(record.get(xyzt_units)) & 56;
  if (time_code >= 8 && time_code <= 24)
    header.seconds_per_frame = record.get(pixdim, 4) / std::pow(1e3, time_code / 8 - 1);

  const double intent = is_analyze ? 0 : record.get(intent_code);
  const auto has_marker = [&](std::string_view marker) { return record.get_text(intent_name).contains(marker); };
  const bool has_vectors = (intent == displacement_intent || intent == vector_intent) && !has_marker(separate_marker);
  header.kind = has_vectors ? ChannelKind::vector : ChannelKind::separate;
  if (packed_channels > 1 || intent == rgb_intent || intent == rgba_intent || has_marker(colour_marker))
    guess_channel_kind(header, ChannelKind::colour);
  if (packed_channels == 4 || intent == rgba_intent || has_marker(alpha_marker))
    header.encoding.alpha = Alpha::straight;
  header.is_label_map = intent == label_intent || intent == neuroname_intent;

  const std::int64_t offset = to_count(record.get(vox_offset), "vox_offset");
  const std::int64_t header_end = std::ssize(record.bytes) + 4;
  const auto make_storage = [&](const fs::path& file) {
    Storage storage = is_single_file || get_lower_case_extension(file) == ".gz" ? detect_storage(file) : Storage{file};
    storage.skip_bytes = is_single_file ? std::max(offset, header_end) : offset;
    return storage;
  };
  std::unique_ptr<ByteSource> source;
  if (is_single_file || is_data_file) {
    source = open_source(make_storage(is_single_file ? header_path : path));
  } else {
    const fs::path data_path = find_paired_file(path, ".img");
    source = open_data_files(path, {data_path.empty() ? get_image_stem(path) + ".img" : data_path.filename().string()},
                             make_storage, info);
  }
  SourceDetails details{.geometry = header.geometry,
                        .has_file_axes = options.axes.empty(),
                        .nifti_header = is_analyze ? "" : record.bytes};
  if (is_single_file && offset > header_end + 16) details.items.push_back({"the source's header extensions"});
  if (intent != 0 && intent != vector_intent && !has_vectors && !header.is_label_map &&
      header.kind != ChannelKind::colour)
    details.items.push_back(
        {std::format("the NIfTI intent {}", to_text(intent)), options.axes.empty() ? "nii nii.gz" : ""});
  read_sidecars(path, details);
  header.source_details = std::make_shared<SourceDetails>(std::move(details));
  const bool has_ras_vectors = intent == displacement_intent && has_vectors;
  return transform_vectors(make_array_decoder(std::move(info), layout, std::move(source)),
                           has_ras_vectors ? ras_to_lps : glm::dmat3(1));
}

}  // namespace clearslice::io
