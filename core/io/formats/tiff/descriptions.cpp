#include "core/io/formats/tiff/descriptions.hpp"

#include <format>
#include <pugixml.hpp>
#include <sstream>

#include "core/base/text.hpp"
#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"

namespace clearslice::io {

std::string format_imagej_description(const Target& target, int pages_per_slice) {
  const Header& header = target.header;
  const Geometry& geometry = header.geometry;
  std::string lines = "ImageJ=1.11a\n";
  const auto add_entry = [&](std::string_view key, const auto& value) {
    lines += std::format("{}={}\n", key, to_text(value));
  };
  const std::int64_t page_count = std::int64_t{pages_per_slice} * header.size.z * header.frame_count;
  if (page_count > 1) add_entry("images", page_count);
  if (pages_per_slice > 1) add_entry("channels", pages_per_slice);
  if (header.size.z > 1) add_entry("slices", header.size.z);
  if (header.frame_count > 1) add_entry("frames", header.frame_count);
  if (page_count > 1) add_entry("hyperstack", true);
  const HeaderFields source_fields(get_details(header).imagej_fields);
  if (pages_per_slice > 1 && !source_fields.contains("mode"))
    add_entry("mode", pages_per_slice <= 7 ? "composite" : "grayscale");
  if (has_spacing(geometry)) {
    add_entry("unit", geometry.unit == LengthUnit::none
                          ? "pixel"
                          : (geometry.unit == LengthUnit::um ? "micron" : to_name(geometry.unit)));
    add_entry("spacing", geometry.spacing.z);
  }
  for (int axis = 0; axis < 3 && !geometry.is_patient_space && geometry.direction == glm::dmat3(1); ++axis) {
    if (geometry.origin[axis] != 0)
      add_entry(std::format("{}origin", "xyz"[axis]), -geometry.origin[axis] / geometry.spacing[axis]);
  }
  if (header.seconds_per_frame > 0) add_entry("finterval", header.seconds_per_frame);
  if (header.display_range && header.channel_count == 1) {
    add_entry("min", header.encoding.to_unrounded_stored(header.display_range->low));
    add_entry("max", header.encoding.to_unrounded_stored(header.display_range->high));
  }
  // If the output has no slope or intercept, the linear calibration is already applied to its values.
  const bool is_calibration_applied = source_fields.get_text("cf") == "0" && header.encoding.is_unscaled();
  for (const auto& [key, value] : get_details(header).imagej_fields) {
    if (key != "ImageJ" && !(is_calibration_applied && (key == "cf" || key == "c0" || key == "c1")))
      add_entry(key, value);
  }
  if (!target.options.description.empty()) add_entry("clearslice_description", target.options.description);
  return lines + format_custom_fields(header, "=");
}

std::string format_ome_description(const Target& target, int pages_per_slice) {
  const Header& header = target.header;
  const VoxelType type = header.encoding.type;
  if (is_integer(type) && get_type_size(type) == 8)
    throw Error("OME-TIFF does not support {} values; write .tif", to_name(type));
  const auto set_attribute = [](pugi::xml_node node, const std::string& name, const auto& value) {
    node.remove_attribute(name.c_str());
    node.append_attribute(name.c_str()) = to_text(value).c_str();
  };
  const auto get_or_add_child = [](pugi::xml_node parent, const char* name) {
    return parent.child(name) ? parent.child(name) : parent.append_child(name);
  };
  const SourceDetails& details = get_details(header);
  pugi::xml_document document;
  if (details.has_file_axes) document.load_string(details.ome_xml.c_str());
  const pugi::xml_node root = get_or_add_child(document, "OME");
  set_attribute(root, "xmlns", "http://www.openmicroscopy.org/Schemas/OME/2016-06");
  pugi::xml_node image = get_or_add_child(root, "Image");
  set_attribute(image, "ID", "Image:0");
  // The schema fixes the order of the elements.
  const pugi::xml_node date = image.child("AcquisitionDate");
  (date ? image.insert_child_after("Description", date) : image.prepend_child("Description")).text() =
      (target.options.description + "\n" + format_custom_fields(header, "=")).c_str();
  pugi::xml_node pixels = get_or_add_child(image, "Pixels");
  const bool has_source_depth = !target.options.type && is_integer(type) && pixels.attribute("SignificantBits");
  const int significant_bits = pixels.attribute("SignificantBits").as_int();
  pixels.remove_attributes();
  if (has_source_depth) set_attribute(pixels, "SignificantBits", significant_bits);
  set_attribute(pixels, "ID", "Pixels:0");
  set_attribute(pixels, "DimensionOrder", "XYCZT");
  set_attribute(pixels, "Type", is_integer(type) ? to_name(type) : (type == VoxelType::float32 ? "float" : "double"));
  set_attribute(pixels, "SizeC", header.channel_count);
  set_attribute(pixels, "SizeT", header.frame_count);
  if (header.seconds_per_frame > 0) set_attribute(pixels, "TimeIncrement", header.seconds_per_frame);
  const Geometry& geometry = header.geometry;
  // Micrometres are OME's default unit, so the micro sign, which a TIFF ASCII tag cannot hold, can be omitted.
  const bool in_micrometres = geometry.unit == LengthUnit::um || geometry.unit == LengthUnit::angstrom;
  const glm::dvec3 spacing = (in_micrometres ? convert_to_unit(geometry, LengthUnit::um) : geometry).spacing;
  for (int axis = 0; axis < 3; ++axis) {
    const std::string size = std::format("Size{}", "XYZ"[axis]);
    set_attribute(pixels, size, header.size[axis]);
    if (!has_spacing(geometry)) continue;
    set_attribute(pixels, "Physical" + size, spacing[axis]);
    if (!in_micrometres)
      set_attribute(pixels, "Physical" + size + "Unit",
                    geometry.unit == LengthUnit::none ? "pixel" : to_name(geometry.unit));
  }
  pugi::xml_node previous;
  for (int page = 0; page < pages_per_slice; ++page) {
    pugi::xml_node channel = previous ? previous.next_sibling("Channel") : pixels.child("Channel");
    if (!channel) channel = previous ? pixels.insert_child_after("Channel", previous) : pixels.prepend_child("Channel");
    set_attribute(channel, "ID", std::format("Channel:0:{}", page));
    set_attribute(channel, "SamplesPerPixel", header.channel_count / pages_per_slice);
    if (std::ssize(header.channel_names) == pages_per_slice) set_attribute(channel, "Name", header.channel_names[page]);
    if (std::ssize(header.channel_styles) == pages_per_slice && header.channel_styles[page].colour &&
        !channel.attribute("Color")) {
      const auto [red, green, blue] = *header.channel_styles[page].colour;
      set_attribute(channel, "Color",
                    static_cast<std::int32_t>(std::uint32_t{red} << 24 | green << 16 | blue << 8 | 255));
    }
    previous = channel;
  }
  while (pixels.remove_child(previous.next_sibling("Channel"))) continue;
  pixels.insert_child_after("TiffData", previous);
  if (!geometry.is_patient_space && geometry.origin != glm::dvec3(0))
    target.progress.report_notice("this will not keep the origin");
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

}  // namespace clearslice::io
