// The geometry of a file's frames.

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>

#include "core/io/base/header_parsing.hpp"
#include "core/io/formats/dicom/frame_attributes.hpp"

namespace clearslice::io {
namespace {

constexpr double max_frame_count = 1e6;

// A region calibrates only its part of the image, so all regions must be spatial and must agree.
std::optional<glm::dvec2> read_ultrasound_spacing(const Attributes& top) {
  constexpr int two_dimensional = 1;
  constexpr int centimetres = 3;
  std::optional<glm::dvec2> spacing;
  for (const Attributes& region : top.get_items(Tag::ultrasound_regions_sequence)) {
    const glm::dvec2 delta = 10.0 * glm::abs(glm::dvec2(region.get_binary<double>(Tag::physical_delta_x).value_or(0),
                                                        region.get_binary<double>(Tag::physical_delta_y).value_or(0)));
    if (region.get_unsigned(Tag::region_spatial_format, 0) != two_dimensional ||
        region.get_unsigned(Tag::physical_units_x, 0) != centimetres ||
        region.get_unsigned(Tag::physical_units_y, 0) != centimetres || !std::isnormal(delta.x * delta.y) ||
        glm::distance(spacing.value_or(delta), delta) > 1e-4 * delta.x) {
      return {};
    }
    spacing = delta;
  }
  return spacing;
}

// The spacing in the patient has priority over the detector spacing. Each attribute stores the row spacing (y) first.
std::optional<glm::dvec2> read_spacing(const FrameAttributes& attributes) {
  const Attributes measures = attributes.get_group(Tag::pixel_measures_sequence);
  const Attributes calibration = attributes.get_group(Tag::projection_pixel_calibration_sequence);
  const std::vector<double> object_spacing{calibration.get_binary<float>(Tag::object_pixel_spacing, 0).value_or(0),
                                           calibration.get_binary<float>(Tag::object_pixel_spacing, 1).value_or(0)};
  for (const std::vector<double>& values :
       {measures.get_decimals(Tag::pixel_spacing), attributes.top.get_decimals(Tag::pixel_spacing), object_spacing,
        attributes.get_group(Tag::frame_pixel_data_properties_sequence).get_decimals(Tag::imager_pixel_spacing),
        attributes.top.get_decimals(Tag::image_plane_pixel_spacing),
        attributes.top.get_decimals(Tag::nominal_scanned_pixel_spacing)}) {
    if (!values.empty() && values.front() > 0 && values.back() > 0) return glm::dvec2(values.back(), values.front());
  }
  return read_ultrasound_spacing(attributes.top);
}

DicomFrame read_frame(const FrameAttributes& attributes, const Attributes& detector, VoxelType type, DicomFile& file) {
  DicomFrame frame{.spacing = read_spacing(attributes), .encoding = read_frame_encoding(attributes, type, file)};
  const auto read_decimals = [&](Tag group, Tag tag) {
    return (detector.contains(tag) && !attributes.top.contains(tag) ? detector : attributes.get_group(group))
        .get_decimals(tag);
  };
  frame.orientation = parse_orientation(read_decimals(Tag::plane_orientation_sequence, Tag::image_orientation));
  if (const auto position = read_decimals(Tag::plane_position_sequence, Tag::image_position);
      position.size() == 3 && frame.orientation)
    frame.position = {position[0], position[1], position[2]};
  frame.slice_index =
      attributes.get_group(Tag::frame_content_sequence).get_binary<std::uint32_t>(Tag::in_stack_position_number);
  return frame;
}

// Whether frames without positions are sections of a volume, and not projections, photographs, screenshots or tiles.
bool has_slices(const Attributes& top, const Attributes& measures, const DicomFile& file) {
  const auto has_modality = [&](std::string_view list) {
    return std::ranges::contains(split_words(list), file.modality);
  };
  const Tag increment{std::rotl(top.get_unsigned(Tag::frame_increment_pointer, 0), 16)};
  const bool is_paginated = increment >= Tag::page_number_vector && increment <= Tag::frame_secondary_angle_vector;
  if (file.cine || top.contains(Tag::total_pixel_matrix_columns)) return false;
  if (file.modality == "NM") return top.contains(Tag::slice_vector) || top.get_unsigned(Tag::number_of_slices, 0) > 1;
  if (measures.get_decimal(Tag::spacing_between_slices, 0) != 0 || top.contains(Tag::slice_location_vector))
    return true;
  if (has_modality("US XA RF CR DX ES XC GM OP IO PX RTIMAGE")) return false;
  if (measures.get_decimal(Tag::slice_thickness, 0) > 0 || !top.get_decimals(Tag::slice_location).empty()) return true;
  if (file.frames.size() > 1) return !is_paginated;
  const bool is_secondary_capture = top.get_text(Tag::sop_class_uid).starts_with("1.2.840.10008.5.1.4.1.1.7");
  // Secondary captures that Clearslice 0.1 writes from a volume without spacing have no other slice attribute.
  if (is_secondary_capture)
    return top.get_text(Tag::derivation_description).starts_with("clearslice") &&
           !top.contains(Tag::source_image_sequence);
  return has_modality("CT MR PT OPT");
}

// For a file without functional groups, derives each frame's time and position from increments or per-frame vectors.
void apply_frame_increments(const FrameAttributes& attributes, DicomFile& file) {
  const Attributes& top = attributes.top;
  const std::vector<double> delays = top.get_decimals(Tag::frame_time_vector);
  const std::vector<double> offsets = top.get_decimals(Tag::grid_frame_offset_vector);
  const double rate = top.get_decimal(Tag::cine_rate, 0);
  const double frame_ms = top.get_decimal(Tag::frame_time, rate > 0 ? 1e3 / rate : 0);
  const double step =
      std::copysign(file.slice_step > 0 ? file.slice_step : 1, top.get_decimal(Tag::spacing_between_slices, 1));
  const bool has_vectors = file.modality == "NM" && top.contains(Tag::frame_increment_pointer);
  for (std::size_t i = 0; i < file.frames.size(); ++i) {
    DicomFrame& frame = file.frames[i];
    if (has_vectors) frame.keys = read_frame_keys(attributes, i);
    if (const auto number = top.get_binary<std::uint16_t>(Tag::slice_vector, i)) frame.slice_index = *number - 1;
    if (file.cine) {
      if (i > 0)
        frame.keys.trigger_time =
            file.frames[i - 1].keys.trigger_time + (i < delays.size() ? delays[i] : frame_ms) / 1e3;
    } else if (frame.position && (file.modality != "NM" || file.has_slices)) {
      const double index = has_vectors ? frame.slice_index.value_or(i) : i;
      *frame.position += frame.compute_normal() * (i < offsets.size() ? offsets[i] - offsets[0] : index * step);
    }
  }
}

}  // namespace

std::optional<glm::dmat2x3> parse_orientation(const std::vector<double>& cosines) {
  if (cosines.size() != 6) return {};
  const glm::dmat2x3 axes(glm::normalize(glm::dvec3(cosines[0], cosines[1], cosines[2])),
                          glm::normalize(glm::dvec3(cosines[3], cosines[4], cosines[5])));
  return glm::length(glm::cross(axes[0], axes[1])) > 0.5 ? std::optional(axes) : std::nullopt;
}

void read_frames(const Attributes& top, VoxelType type, DicomFile& file) {
  const double count = std::max(1.0, top.get_decimal(Tag::number_of_frames, 1));
  if (count > max_frame_count) throw Error("frame count {:.0f} exceeds the limit of {:.0f}", count, max_frame_count);
  const std::vector<Attributes> groups = top.get_items(Tag::per_frame_functional_groups);
  FrameAttributes attributes{top, top.get_first_item(Tag::shared_functional_groups),
                             groups.empty() ? Attributes() : groups[0]};
  // Nuclear medicine stores the position of reconstructed slices in Detector Information Sequence.
  const bool is_reconstructed = top.contains(Tag::slice_vector) || top.get_unsigned(Tag::number_of_slices, 0) == count;
  const Attributes detector = is_reconstructed ? top.get_first_item(Tag::detector_information_sequence) : Attributes();
  DicomFrame first = read_frame(attributes, detector, type, file);
  first.keys = read_frame_keys(attributes, 0);
  file.frames.assign(static_cast<std::size_t>(count), first);
  read_tables_and_window(attributes, file);

  const Attributes measures = attributes.get_group(Tag::pixel_measures_sequence);
  file.slice_step = std::abs(measures.get_decimal(Tag::spacing_between_slices, 0));
  if (file.slice_step == 0 && first.spacing) file.slice_step = std::abs(measures.get_decimal(Tag::slice_thickness, 0));
  if (const auto ratio = top.get_decimals(Tag::pixel_aspect_ratio); ratio.size() == 2 && ratio[0] > 0 && ratio[1] > 0)
    file.pixel_aspect_ratio = ratio[0] / ratio[1];
  file.cine = count > 1 && (top.get_decimal(Tag::frame_time, 0) > 0 || top.contains(Tag::frame_time_vector) ||
                            top.get_decimal(Tag::cine_rate, 0) > 0);
  file.has_slices = has_slices(top, measures, file);

  if (groups.size() < file.frames.size()) return apply_frame_increments(attributes, file);
  for (std::size_t i = 1; i < file.frames.size(); ++i) {
    attributes.per_frame = groups[i];
    file.frames[i] = read_frame(attributes, detector, type, file);
    file.frames[i].keys = read_frame_keys(attributes, i);
  }
}

}  // namespace clearslice::io
