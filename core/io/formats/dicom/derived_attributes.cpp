#include "core/io/formats/dicom/derived_attributes.hpp"

#include <gdcmWriter.h>

#include <format>
#include <ranges>
#include <sstream>

#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/formats/dicom/attributes.hpp"
#include "core/io/formats/dicom/editor.hpp"

namespace clearslice::io {
namespace {

using VR = gdcm::VR;

constexpr const char* ct_image = "1.2.840.10008.5.1.4.1.1.2";
constexpr const char* secondary_capture = "1.2.840.10008.5.1.4.1.1.7";

std::string get_description(const DicomOutput& output) { return output.target.options.description.substr(0, 1024); }

std::string get_rescale_type(const Header& header) { return header.is_hounsfield ? "HU" : "US"; }

// Updates the Real World Value Mappings of `parent` from the source encoding `stored` to the output encoding `written`.
void update_value_mappings(const Editor& parent, const Encoding& stored, const Encoding& written, bool is_tabulated) {
  parent.edit_items(Tag::value_mapping_sequence, [&](const Editor& mapping, std::size_t) {
    const double slope = mapping.get_binary<double>(Tag::value_mapping_slope).value_or(1);
    const double intercept = mapping.get_binary<double>(Tag::value_mapping_intercept).value_or(0);
    mapping.remove(Tag::value_mapping_lut_data, Tag::value_mapping_double_first);
    mapping.set_binary(Tag::value_mapping_slope, VR::FD,
                       is_tabulated ? written.slope : slope * written.slope / stored.slope);
    mapping.set_binary(
        Tag::value_mapping_intercept, VR::FD,
        is_tabulated ? written.intercept : intercept + slope * (written.intercept - stored.intercept) / stored.slope);
    mapping.set_pixel_value(Tag::value_mapping_first, -HUGE_VAL, written.type);
    mapping.set_pixel_value(Tag::value_mapping_last, HUGE_VAL, written.type);
  });
}

// Rewrites the rescale and value mapping attributes for an output whose encoding differs from the source's.
void replace_scaling(const Editor& top, const DicomOutput& output) {
  const DicomFile& source = *output.source;
  const std::string unit = get_rescale_type(output.target.header);
  const auto update_mappings = [&](const Editor& parent, std::size_t frame) {
    update_value_mappings(parent, source.frames[frame].encoding, output.encodings[frame], !source.tables.empty());
  };
  if (top.get_items(Tag::per_frame_functional_groups).size() < output.encodings.size()) {
    if (top.contains(Tag::dose_grid_scaling)) {
      top.set_decimals(Tag::dose_grid_scaling, {output.encodings[0].slope});
    } else if (!source.uses_value_mapping) {
      top.set_rescale(output.encodings[0], top.contains(Tag::rescale_intercept) ? "" : unit);
    }
    return update_mappings(top, 0);
  }
  // The frames may have different encodings, so the shared functional groups move to the per-frame groups.
  const Attributes shared = top.get_first_item(Tag::shared_functional_groups);
  top.edit_items(Tag::per_frame_functional_groups, [&](const Editor& groups, std::size_t frame) {
    if (frame >= output.encodings.size()) return;
    if (shared.contains(Tag::value_mapping_sequence)) groups.copy_element(shared, Tag::value_mapping_sequence);
    update_mappings(groups, frame);
    if (source.uses_value_mapping) return;
    gdcm::DataSet transformation;
    Editor(transformation).set_rescale(output.encodings[frame], unit);
    groups.set_sequence(Tag::pixel_value_transformation_sequence, {transformation});
  });
  top.edit_items(Tag::shared_functional_groups, [&](const Editor& groups, std::size_t) {
    groups.remove(Tag::value_mapping_sequence);
    if (!source.uses_value_mapping) groups.remove(Tag::pixel_value_transformation_sequence);
  });
}

void replace_padding(const Editor& top, const Encoding& encoding) {
  if (!is_integer(encoding.type)) return;
  top.remove(Tag::pixel_padding_value, Tag::pixel_padding_range_limit);
  const Padding& padding = encoding.padding;
  if (padding.is_set()) top.set_pixel_value(Tag::pixel_padding_value, padding.min, encoding.type);
  if (padding.min < padding.max) top.set_pixel_value(Tag::pixel_padding_range_limit, padding.max, encoding.type);
}

gdcm::DataSet make_code(const char* value, const char* meaning) {
  gdcm::DataSet code;
  Editor(code).set_text(Tag::code_value, VR::SH, value);
  Editor(code).set_text(Tag::coding_scheme, VR::SH, "DCM");
  Editor(code).set_text(Tag::code_meaning, VR::LO, meaning);
  return code;
}

// Sets value 1 of Frame Type in each functional group that has one.
void mark_frames_derived(const Editor& groups) {
  std::vector<Tag> tags;
  for (const gdcm::DataElement& element : groups.get_data_set().GetDES()) {
    const Tag tag{element.GetTag().GetElementTag()};
    if (element.GetTag().IsPublic() && !element.GetTag().IsGroupLength() &&
        groups.get_first_item(tag).contains(Tag::frame_type))
      tags.push_back(tag);
  }
  for (const Tag tag : tags) {
    groups.edit_items(tag, [](const Editor& item, std::size_t) {
      const std::string type = item.get_text(Tag::frame_type);
      item.set_text(Tag::frame_type, VR::CS, "DERIVED" + type.substr(std::min(type.find('\\'), type.size())));
    });
  }
}

// An enhanced image references its source in a functional group and in Source Image Evidence Sequence.
void add_source_reference(const Editor& top, const std::string& description) {
  gdcm::DataSet reference;
  Editor(reference).set_text(Tag::referenced_sop_class_uid, VR::UI, top.get_text(Tag::sop_class_uid));
  Editor(reference).set_text(Tag::referenced_sop_instance_uid, VR::UI, top.get_text(Tag::sop_instance_uid));
  const auto describe_derivation = [&](const Editor& parent) {
    parent.set_sequence(Tag::source_image_sequence, {reference});
    if (!description.empty()) parent.set_text(Tag::derivation_description, VR::ST, description);
  };
  if (!top.contains(Tag::per_frame_functional_groups)) return describe_derivation(top);

  gdcm::DataSet series, study, derivation;
  Editor(series).set_text(Tag::series_instance_uid, VR::UI, top.get_text(Tag::series_instance_uid));
  Editor(series).set_sequence(Tag::referenced_sop_sequence, {reference});
  Editor(study).set_text(Tag::study_instance_uid, VR::UI, top.get_text(Tag::study_instance_uid));
  Editor(study).set_sequence(Tag::referenced_series_sequence, {series});
  top.set_sequence(Tag::source_image_evidence_sequence, {study});
  Editor(reference).set_sequence(Tag::purpose_of_reference_sequence,
                                 {make_code("121322", "Source image for image processing operation")});
  describe_derivation(Editor(derivation));
  Editor(derivation).set_sequence(Tag::derivation_code_sequence, {make_code("113087", "Smoothing")});
  top.edit_items(Tag::shared_functional_groups, [](const Editor& groups, std::size_t) {
    mark_frames_derived(groups);
    groups.remove(Tag::derivation_image_sequence);
  });
  top.edit_items(Tag::per_frame_functional_groups, [&](const Editor& groups, std::size_t) {
    mark_frames_derived(groups);
    groups.set_sequence(Tag::derivation_image_sequence, {derivation});
  });
}

// The output is uncompressed, so only these attributes record that the source was compressed lossily.
void mark_lossy_source(const Editor& top, const DicomFile& source) {
  if (source.lossy_method.empty() || (top.get_text(Tag::lossy_image_compression) == "00" && !source.is_always_lossy))
    return;
  top.set_text(Tag::lossy_image_compression, VR::CS, "01");
  if (top.get_text(Tag::lossy_image_compression_method).empty())
    top.set_text(Tag::lossy_image_compression_method, VR::CS, source.lossy_method);
}

// Also removes the attributes that refer to the pixel indices of the source.
void apply_crop(const Editor& top, const DicomSeries::Crop& crop) {
  const auto shift_position = [&](const Editor& parent, std::size_t) {
    std::vector<double> position = parent.get_decimals(Tag::image_position);
    if (position.size() != 3) return;
    for (int axis = 0; axis < 3; ++axis) position[axis] += crop.shift[axis];
    parent.set_decimals(Tag::image_position, position);
  };
  shift_position(top, 0);
  for (const Tag tag : {Tag::shared_functional_groups, Tag::per_frame_functional_groups}) {
    top.edit_items(tag, [&](const Editor& groups, std::size_t) {
      groups.edit_items(Tag::plane_position_sequence, shift_position);
    });
  }
  top.set_uint16(Tag::rows, crop.size.y);
  top.set_uint16(Tag::columns, crop.size.x);
  top.remove(Tag::shutter_shape, Tag::shutter_presentation_colour);
  top.remove(Tag::ultrasound_regions_sequence);
  top.remove(Tag::first_overlay_attribute, Tag::last_overlay_attribute);
}

void derive_attributes(gdcm::DataSet& set, const DicomOutput& output) {
  const Editor top(set);
  add_source_reference(top, get_description(output));
  mark_lossy_source(top, *output.source);
  if (const auto& crop = get_details(output.target.header).dicom->crop) apply_crop(top, *crop);
  const std::string type = top.get_text(Tag::image_type);
  const std::size_t third_value_offset = type.find('\\', type.find('\\') + 1);
  // Value 2 of Image Type must be PRIMARY for enhanced images, PET and nuclear medicine.
  const std::string& modality = output.source->modality;
  const std::string second_value = top.contains(Tag::per_frame_functional_groups) ||
                                           top.contains(Tag::complex_image_component) || modality == "PT" ||
                                           modality == "NM"
                                       ? "PRIMARY"
                                       : "SECONDARY";
  top.set_text(Tag::image_type, VR::CS,
               "DERIVED\\" + second_value + (third_value_offset == type.npos ? "" : type.substr(third_value_offset)));
  if (const std::string name(trim(top.get_bytes(Tag::series_description))); name.size() <= 55) {
    top.set_text(Tag::series_description, VR::LO, name.empty() ? "filtered" : name + " filtered");
  }
  top.set_integer(Tag::series_number, 1000 + std::llround(std::fmod(top.get_decimal(Tag::series_number, 0), 1e9)));
  top.remove(Tag::smallest_pixel_value, Tag::largest_pixel_value_in_series);
  top.remove(Tag::icon_image_sequence);
  top.remove(Tag::mac_parameters_sequence);
  top.remove(Tag::extended_offset_table, static_cast<Tag>(0xffff'ffff));
  const bool was_indexed = !output.source->tables.empty();
  if (was_indexed) {
    top.remove(Tag::red_palette_descriptor, Tag::segmented_alpha_palette_data);
    top.remove(Tag::modality_lut_sequence);
  }
  // Old files have Group Length elements, which the edits above invalidate.
  std::erase_if(set.GetDES(), [](const gdcm::DataElement& element) { return element.GetTag().IsGroupLength(); });
  const auto frames = output.source->frames | std::views::take(output.encodings.size());
  if ((was_indexed || !std::ranges::equal(output.encodings, frames, {}, {}, &DicomFrame::encoding)) &&
      output.source->get_channel_count() == 1) {
    replace_scaling(top, output);
    replace_padding(top, output.encodings[0]);
  }
}

void generate_attributes(const Editor& top, const DicomOutput& output) {
  const Header& header = output.target.header;
  const Geometry geometry = convert_to_unit(header.geometry, LengthUnit::mm);
  const std::int64_t z = output.plane % header.size.z;
  const std::int64_t frame = output.plane / header.size.z;
  const bool is_ct = header.is_hounsfield && geometry.is_patient_space && get_type_size(header.encoding.type) == 2 &&
                     header.channel_count == 1;
  top.set_text(Tag::sop_class_uid, VR::UI, is_ct ? ct_image : secondary_capture);
  top.set_text(Tag::modality, VR::CS, is_ct ? "CT" : "OT");
  top.set_text(Tag::image_type, VR::CS, is_ct ? "DERIVED\\SECONDARY\\AXIAL" : "DERIVED\\SECONDARY");
  if (!is_ct) top.set_text(Tag::conversion_type, VR::CS, "WSD");
  if (!is_ct) top.set_text(Tag::patient_orientation, VR::CS, "");
  for (const auto& [tag, vr] : {std::pair{Tag::study_date, VR::DA},
                                {Tag::study_time, VR::TM},
                                {Tag::accession_number, VR::SH},
                                {Tag::manufacturer, VR::LO},
                                {Tag::referring_physician, VR::PN},
                                {Tag::patient_name, VR::PN},
                                {Tag::patient_id, VR::LO},
                                {Tag::patient_birth_date, VR::DA},
                                {Tag::patient_sex, VR::CS},
                                {Tag::study_id, VR::SH},
                                {Tag::laterality, VR::CS}}) {
    top.set_text(tag, vr, "");  // type 2 attributes: required, but may be empty
  }
  if (is_ct) {
    top.set_text(Tag::kvp, VR::DS, "");
    top.set_text(Tag::acquisition_number, VR::IS, "");
    top.set_text(Tag::patient_position, VR::CS, "");
  }
  top.set_text(Tag::study_instance_uid, VR::UI, output.uid_root + ".2");
  if (const std::string description = get_description(output); !description.empty())
    top.set_text(Tag::derivation_description, VR::ST, description);
  top.set_integer(Tag::series_number, 1);
  top.set_integer(Tag::instance_number, output.plane + 1);
  if (header.frame_count > 1) top.set_integer(Tag::temporal_position_identifier, frame + 1);
  if (header.seconds_per_frame > 0) top.set_decimals(Tag::trigger_time, {1e3 * frame * header.seconds_per_frame});
  if (has_spacing(header.geometry)) {
    top.set_decimals(Tag::pixel_spacing, {geometry.spacing.y, geometry.spacing.x});
    top.set_decimals(Tag::spacing_between_slices, {geometry.spacing.z});
    top.set_decimals(Tag::slice_thickness, {geometry.spacing.z});
  }
  if (geometry.is_patient_space) {
    const glm::dvec3 position = geometry.to_world({0, 0, z});
    const glm::dmat3& axes = geometry.direction;
    top.set_decimals(Tag::image_position, {position.x, position.y, position.z});
    top.set_decimals(Tag::image_orientation, {axes[0].x, axes[0].y, axes[0].z, axes[1].x, axes[1].y, axes[1].z});
    top.set_text(Tag::frame_of_reference_uid, VR::UI, output.uid_root + ".3");
    top.set_text(Tag::position_reference_indicator, VR::LO, "");
  } else if (header.is_volume()) {
    top.set_decimals(Tag::slice_location, {static_cast<double>(z) * geometry.spacing.z});
  }
  if (header.channel_count == 1) replace_padding(top, output.encodings[0]);
  top.set_uint16(Tag::rows, header.size.y);
  top.set_uint16(Tag::columns, header.size.x);
  if (is_ct || !output.encodings[0].is_unscaled()) top.set_rescale(output.encodings[0], get_rescale_type(header));
  if (const auto& range = header.display_range; range && header.channel_count == 1 && range->high - range->low >= 1) {
    top.set_decimals(Tag::window_centre, {(range->low + range->high) / 2});
    top.set_decimals(Tag::window_width, {range->high - range->low});
  }
  if (const auto& profile = header.colour_profile; !profile.empty()) {
    top.set_text(Tag::icc_profile, VR::OB, {reinterpret_cast<const char*>(profile.data()), profile.size()});
  }
}

void set_pixel_attributes(const Editor& top, const DicomOutput& output) {
  const Header& header = output.target.header;
  const VoxelType type = output.encodings[0].type;
  const int bits = 8 * static_cast<int>(get_type_size(type));
  top.set_uint16(Tag::samples_per_pixel, header.channel_count);
  top.set_text(Tag::photometric_interpretation, VR::CS,
               header.channel_count == 3 ? "RGB" : (header.display_inverted ? "MONOCHROME1" : "MONOCHROME2"));
  if (header.channel_count == 3) top.set_uint16(Tag::planar_configuration, 0);
  top.set_uint16(Tag::bits_allocated, bits);
  if (!is_integer(type)) return;
  // Filtering preserves the value range, so the source's Bits Stored suffices unless the values are rescaled.
  const DicomFile* source = output.source;
  const bool has_source_depth = source && source->bits_allocated == bits && source->tables.empty() &&
                                source->frames[0].encoding.has_same_values(header.encoding);
  top.set_uint16(Tag::bits_stored, has_source_depth ? source->bits_stored : bits);
  top.set_uint16(Tag::high_bit, (has_source_depth ? source->bits_stored : bits) - 1);
  top.set_uint16(Tag::pixel_representation, is_signed_type(type));
}

}  // namespace

std::string serialize_dicom_header(const DicomOutput& output, std::uint32_t pixel_bytes) {
  gdcm::Writer writer;
  gdcm::DataSet& set = writer.GetFile().GetDataSet();
  const Editor top(set);
  bool is_implicit = false;  // an implicit-VR source lacks the VRs of its private attributes
  if (output.source) {
    gdcm::Reader reader;
    run_with_path_context(output.source->source.path, [&] {
      check_unchanged(output.source->source);
      parse_attributes(reader, output.source->source.path);
    });
    set = reader.GetFile().GetDataSet();
    is_implicit = std::ranges::any_of(set.GetDES(),
                                      [](const gdcm::DataElement& element) { return element.GetVR() == VR::INVALID; });
    if (top.get_text(Tag::sop_class_uid).empty()) top.set_text(Tag::sop_class_uid, VR::UI, secondary_capture);
    derive_attributes(set, output);
  } else {
    generate_attributes(top, output);
  }
  set_pixel_attributes(top, output);
  top.set_text(Tag::series_instance_uid, VR::UI, output.uid_root + ".1");
  top.set_text(Tag::sop_instance_uid, VR::UI, std::format("{}.1.{}", output.uid_root, output.plane + 1));

  writer.GetFile().GetHeader().SetDataSetTransferSyntax(is_implicit ? gdcm::TransferSyntax::ImplicitVRLittleEndian
                                                                    : gdcm::TransferSyntax::ExplicitVRLittleEndian);
  std::ostringstream stream;
  writer.SetStream(stream);
  if (!writer.Write()) throw Error("GDCM failed to serialize the DICOM attributes of slice {}", output.plane);

  const VoxelType type = output.encodings[0].type;
  const Tag tag = is_integer(type) ? Tag::pixel_data
                                   : (type == VoxelType::float32 ? Tag::float_pixel_data : Tag::double_pixel_data);
  std::string bytes = stream.str();
  append_scalar(bytes, std::rotl(static_cast<std::uint32_t>(tag), 16));
  if (!is_implicit)
    bytes += {'O', is_integer(type) ? (get_type_size(type) == 1 ? 'B' : 'W') : (type == VoxelType::float32 ? 'F' : 'D'),
              0, 0};
  append_scalar(bytes, pixel_bytes);
  return bytes;
}

}  // namespace clearslice::io
