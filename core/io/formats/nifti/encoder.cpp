#include <glm/gtc/quaternion.hpp>

#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/source_details.hpp"
#include "core/io/formats/factories.hpp"
#include "core/io/formats/nifti/record.hpp"
#include "core/io/formats/nifti/sidecars.hpp"

namespace clearslice::io {
namespace {

using namespace nifti;

constexpr int scanner_space = 1;

// The source's header, if it is NIfTI and its axes have not been relabelled.
std::optional<Record> find_source_record(const Header& header) {
  const SourceDetails& details = get_details(header);
  return details.nifti_header.empty() || !details.has_file_axes ? std::nullopt
                                                                : std::optional(Record{details.nifti_header});
}

bool has_source_geometry(const Header& header) {
  return !get_details(header).nifti_header.empty() && get_details(header).geometry == header.geometry;
}

bool has_packed_colour(const Header& header) {
  const std::optional<Record> source = find_source_record(header);
  return header.kind == ChannelKind::colour && header.count_signal_channels() == 3 &&
         header.encoding.has_same_values({uint8}) &&
         (!source || source->get(datatype) == rgb_datatype || source->get(datatype) == rgba_datatype);
}

bool has_ras_displacements(const Header& header) {
  const std::string& bytes = get_details(header).nifti_header;
  return header.kind == ChannelKind::vector && header.channel_count == 3 && !is_integer(header.encoding.type) &&
         !bytes.empty() && Record{bytes}.get(intent_code) == displacement_intent;
}

void copy_fields(const Record& source, std::initializer_list<Field> fields, Record& record) {
  for (const Field& field : fields) {
    for (int i = 0; i < field.count; ++i) record.set(field, source.get(field, i), i);
  }
}

bool is_sheared(const Geometry& geometry) {
  const glm::dmat3 products = glm::transpose(geometry.direction) * geometry.direction;
  return std::max({std::abs(products[0][1]), std::abs(products[0][2]), std::abs(products[1][2])}) > 1e-4;
}

void set_geometry(Record& record, Geometry geometry) {
  using enum LengthUnit;
  if (geometry.unit == cm) geometry = convert_to_unit(geometry, mm);
  if (geometry.unit == nm || geometry.unit == angstrom) geometry = convert_to_unit(geometry, um);
  const int unit_code = geometry.unit == none ? 0 : (geometry.unit == m ? 1 : (geometry.unit == mm ? 2 : 3));
  record.set(xyzt_units, (static_cast<int>(record.get(xyzt_units)) & ~7) | unit_code);
  for (int axis = 0; axis < 3; ++axis) record.set(pixdim, geometry.spacing[axis], axis + 1);
  if (!has_world_transform(geometry)) return;

  const glm::dmat3 steps = ras_to_lps * get_voxel_steps(geometry);
  const glm::dvec3 origin = ras_to_lps * geometry.origin;
  record.set(sform_code, scanner_space);
  for (int i = 0; i < 12; ++i) record.set(srow, i % 4 == 3 ? origin[i / 4] : steps[i % 4][i / 4], i);

  if (is_sheared(geometry)) return;  // the qform quaternion cannot represent shear
  glm::dmat3 rotation_matrix = ras_to_lps * geometry.direction;
  const bool is_mirrored = glm::determinant(rotation_matrix) < 0;
  if (is_mirrored) rotation_matrix[2] = -rotation_matrix[2];

  glm::dquat rotation = glm::normalize(glm::quat_cast(rotation_matrix));
  if (rotation.w < 0) rotation = -rotation;
  record.set(qform_code, scanner_space);
  record.set(pixdim, is_mirrored ? -1 : 1);
  for (int axis = 0; axis < 3; ++axis) {
    record.set(quatern, glm::dvec3(rotation.x, rotation.y, rotation.z)[axis], axis);
    record.set(qoffset, origin[axis], axis);
  }
}

void set_channels(Record& record, const Header& header) {
  std::string markers(has_world_transform(header.geometry) && !header.geometry.is_patient_space ? no_patient_marker
                                                                                                : "");
  if (header.is_label_map) {
    record.set(intent_code, label_intent);
  } else if (header.channel_count > 1 && !has_packed_colour(header)) {
    // Colour uses the vector intent too, because ITK misreads the RGB and RGBA intents.
    record.set(intent_code, has_ras_displacements(header) ? displacement_intent : vector_intent);
    if (header.kind != ChannelKind::vector)
      markers += header.kind == ChannelKind::colour ? colour_marker : separate_marker;
    if (header.has_alpha()) markers += alpha_marker;
  }
  record.set_text(intent_name, markers);
}

std::string make_header_bytes(const Target& target) {
  const Header& header = target.header;
  const std::optional<Record> source = find_source_record(header);
  const bool is_packed = has_packed_colour(header);
  std::array sizes{
      header.size.x, header.size.y, header.size.z, header.frame_count, is_packed ? 1 : header.channel_count, 1, 1};
  // The source may divide the channels among dimensions 5 to 7.
  std::array source_sizes = sizes;
  for (int axis = 5; source && axis <= 7; ++axis)
    source_sizes[axis - 1] = axis <= source->get(dim) ? std::max(1, static_cast<int>(source->get(dim, axis))) : 1;
  const bool has_source_channels = source && source_sizes[4] * source_sizes[5] * source_sizes[6] == sizes[4];
  if (has_source_channels) sizes = source_sizes;
  const bool needs_version_2 =
      (source && source->is_version_2()) || std::ranges::max(sizes) > std::numeric_limits<std::int16_t>::max();
  const int length = needs_version_2 ? version_2_bytes : version_1_bytes;
  Record record{std::string(length + 4, '\0')};
  store_scalar<std::int32_t>(record.bytes, 0, length);
  record.set_text(magic, needs_version_2 ? "n+2" : "n+1");
  if (needs_version_2) record.bytes.replace(8, 4, "\r\n\x1a\n");
  record.set(vox_offset, length + 4);

  int dimension_count = source ? static_cast<int>(source->get(dim)) : (is_in_xy_plane(header.geometry) ? 2 : 3);
  for (int axis = 1; axis <= 7; ++axis) {
    record.set(dim, sizes[axis - 1], axis);
    if (sizes[axis - 1] > 1) dimension_count = std::max(dimension_count, axis);
  }
  record.set(dim, dimension_count);
  const int colour_type = header.has_alpha() ? rgba_datatype : rgb_datatype;
  record.set(datatype, is_packed ? colour_type : datatypes[static_cast<std::size_t>(header.encoding.type)]);
  record.set(bitpix, 8 * (is_packed ? header.channel_count : get_type_size(header.encoding.type)));
  record.set(scl_slope, header.encoding.slope);
  record.set(scl_inter, header.encoding.intercept);
  if (header.display_range) {
    record.set(cal_min, header.display_range->low);
    record.set(cal_max, header.display_range->high);
  }
  record.set_text(descrip, target.options.description);

  for (int i = 0; i < pixdim.count; ++i) record.set(pixdim, 1, i);
  // The source's time fields are copied together, because they share the unit in xyzt_units.
  if (source)
    copy_fields(*source, {pixdim, xyzt_units, toffset, dim_info, slice_start, slice_end, slice_code, slice_duration},
                record);
  if (has_source_geometry(header)) {
    copy_fields(Record{get_details(header).nifti_header},
                {pixdim, xyzt_units, qform_code, sform_code, quatern, qoffset, srow}, record);
  } else {
    set_geometry(record, header.geometry);
  }
  if (!source && header.seconds_per_frame > 0) {
    constexpr int seconds_unit_code = 8;
    record.set(pixdim, header.seconds_per_frame, 4);
    record.set(xyzt_units, (static_cast<int>(record.get(xyzt_units)) & 7) | seconds_unit_code);
  }
  const bool loses_displacement = source && source->get(intent_code) == displacement_intent &&
                                  header.channel_count == 3 && !has_ras_displacements(header);
  if (has_source_channels && !loses_displacement) {
    copy_fields(*source, {intent_code, intent_parameters, intent_name}, record);
  } else {
    set_channels(record, header);
  }
  return record.bytes;
}

// Converts floating-point vectors from LPS to RAS.
class RasVectorEncoder : public ArrayEncoder {
 public:
  using ArrayEncoder::ArrayEncoder;

  void write(int frame, glm::ivec3 begin, const VolumeView& slab) override {
    std::vector<std::byte> copy;
    for_each_voxel_chunk(slab, [&](VolumeView chunk) {
      copy.assign(chunk.data, chunk.data + chunk.get_byte_size());
      const std::size_t bytes = get_type_size(chunk.encoding.type);
      for (std::int64_t sample = 0; sample < chunk.get_sample_count(); ++sample) {
        if (sample % 3 != 2) copy[(sample + 1) * bytes - 1] ^= std::byte{0x80};  // the sign bit of x or y
      }
      chunk.data = copy.data();
      ArrayEncoder::write(frame, begin, chunk);
    });
  }
};

}  // namespace

std::unique_ptr<Encoder> make_nifti_encoder(const Target& target) {
  if (is_sheared(target.header.geometry) && !has_source_geometry(target.header))
    target.progress.report_notice("the axes are sheared, which ITK-based programs reject in NIfTI and accept in .nrrd");
  write_sidecars(target);
  ArrayEncoder::Layout layout{.compressed_header = make_header_bytes(target),
                              .channels_last = !has_packed_colour(target.header)};
  if (target.extension.ends_with(".gz")) layout.compression = Deflater::Wrapper::gzip;
  if (has_ras_displacements(target.header))
    return std::make_unique<RasVectorEncoder>(target.path, target.header, layout);
  return std::make_unique<ArrayEncoder>(target.path, target.header, layout);
}

}  // namespace clearslice::io
