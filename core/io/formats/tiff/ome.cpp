#include <algorithm>
#include <format>
#include <pugixml.hpp>
#include <sstream>

#include "core/io/base/header_parsing.hpp"
#include "core/io/base/privacy.hpp"
#include "core/io/formats/tiff/stack.hpp"

namespace clearslice::io {
namespace {

std::string_view get_local_name(pugi::xml_node node) {
  const std::string_view name = node.name();
  return name.substr(name.find(':') + 1);
}

// Returns the children of `parent` with the local `name`, ignoring namespace prefixes.
std::vector<pugi::xml_node> find_children(pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node node : parent.children()) {
    if (get_local_name(node) == name) found.push_back(node);
  }
  return found;
}

pugi::xml_node find_child(pugi::xml_node parent, std::string_view name) {
  const auto found = find_children(parent, name);
  return found.empty() ? pugi::xml_node() : found.front();
}

double get_number(pugi::xml_node node, const std::string& attribute, double default_value) {
  return to_number(node.attribute(attribute.c_str()).value()).value_or(default_value);
}

std::int64_t get_count(pugi::xml_node node, const std::string& attribute, double default_value) {
  return to_count(get_number(node, attribute, default_value), attribute);
}

double count_planes(pugi::xml_node pixels) { return get_number(pixels, "SizeZ", 1) * get_number(pixels, "SizeT", 1); }

pugi::xml_node choose_image(std::vector<pugi::xml_node> images, DatasetInfo& info, const ReadOptions& options) {
  std::ranges::stable_sort(images, std::greater(), [](pugi::xml_node image) {
    const pugi::xml_node pixels = find_child(image, "Pixels");
    return count_planes(pixels) * get_number(pixels, "SizeX", 1) * get_number(pixels, "SizeY", 1);
  });
  std::vector<Series> series;
  for (const pugi::xml_node image : images) {
    const pugi::xml_node pixels = find_child(image, "Pixels");
    series.push_back({.id = to_single_line(image.attribute("ID").value()),
                      .name = to_single_line(image.attribute("Name").value()),
                      .description = std::format(
                          "{}, {} x {}, {} images", to_single_line(image.attribute("Name").as_string("unnamed")),
                          to_text(get_number(pixels, "SizeX", 0)), to_text(get_number(pixels, "SizeY", 0)),
                          to_text(count_planes(pixels)))});
  }
  return images[select_series(info, series, options)];
}

void read_ome_calibration(pugi::xml_node pixels, Header& header) {
  Geometry& geometry = header.geometry;
  for (int axis = 0; axis < 3; ++axis) {
    const std::string name = std::format("PhysicalSize{}", "XYZ"[axis]);
    const double size = get_number(pixels, name, 0);
    if (size <= 0) continue;
    const ScaledUnit unit = parse_length_unit(pixels.attribute((name + "Unit").c_str()).as_string("um"));
    if (geometry.unit == LengthUnit::none) geometry.unit = unit.unit;
    geometry.spacing[axis] = size * unit.factor * (to_millimetres(unit.unit) / to_millimetres(geometry.unit));
  }
  header.seconds_per_frame =
      get_number(pixels, "TimeIncrement", 0) * get_seconds_per_unit(pixels.attribute("TimeIncrementUnit").value());
  for (const pugi::xml_node channel : find_children(pixels, "Channel")) {
    if (const std::string name = to_single_line(channel.attribute("Name").value()); !name.empty())
      header.channel_names.push_back(name);
    ChannelStyle& style = header.channel_styles.emplace_back();
    // Color is a signed 32-bit RGBA value. Writers without channel colours store the default, opaque white.
    const auto rgba = static_cast<std::uint32_t>(channel.attribute("Color").as_llong(-1));
    if (rgba >> 8 != 0)
      style.colour = {static_cast<std::uint8_t>(rgba >> 24), static_cast<std::uint8_t>(rgba >> 16),
                      static_cast<std::uint8_t>(rgba >> 8)};
  }
  const auto is_default = [](const ChannelStyle& style) {
    return !style.colour || std::ranges::min(*style.colour) == 255;
  };
  if (header.channel_styles.size() < 2 || std::ranges::all_of(header.channel_styles, is_default))
    header.channel_styles.clear();
}

// Copies the elements that describe the acquisition, without namespace prefixes and identifying attributes.
void copy_acquisition_elements(pugi::xml_node source, pugi::xml_node destination, int depth = 0) {
  constexpr std::string_view copied_names =
      "AcquisitionDate InstrumentRef ObjectiveSettings ImagingEnvironment StageLabel Pixels Channel Plane "
      "LightSourceSettings DetectorSettings FilterSetRef LightPath ExcitationFilterRef EmissionFilterRef DichroicRef "
      "Microscope Laser Arc Filament LightEmittingDiode GenericExcitationSource Pump Detector Objective FilterSet "
      "Filter TransmittanceRange Dichroic";
  for (const pugi::xml_attribute attribute : source.attributes()) {
    const std::string_view name = attribute.name();
    const bool is_exempt = (name == "ID" || name == "Name") && !contains_local_path(attribute.value());
    if (!name.contains(':') && (is_exempt || !is_identifying(name, attribute.value())))
      destination.append_copy(attribute);
  }
  if (source.text()) destination.text() = source.child_value();
  for (const pugi::xml_node node : source.children()) {
    const std::string name(get_local_name(node));
    if (depth < 4 && std::ranges::contains(split_words(copied_names), name))
      copy_acquisition_elements(node, destination.append_child(name.c_str()), depth + 1);
  }
}

void store_acquisition(pugi::xml_node root, pugi::xml_node image, SourceDetails& details) {
  pugi::xml_document document;
  pugi::xml_node copy = document.append_child("OME");
  for (const pugi::xml_node instrument : find_children(root, "Instrument"))
    copy_acquisition_elements(instrument, copy.append_child("Instrument"));
  copy_acquisition_elements(image, copy.append_child("Image"));
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  details.ome_xml = text.str();
  if (copy.child("Instrument") || details.ome_xml.contains("Wavelength") || details.ome_xml.contains("<Plane"))
    details.items.push_back({"the OME instrument, wavelengths and plane times", "ome.tif"});
  if (find_child(root, "StructuredAnnotations") || find_child(root, "ROI") || find_child(root, "Experimenter"))
    details.items.push_back({"the OME annotations, regions and experimenters"});
}

// Resolves each TiffData element to its file, which is opened on first use.
class FileSet {
 public:
  FileSet(TiffStack& stack, pugi::xml_node root, const std::vector<pugi::xml_node>& images) : stack_(stack) {
    // The opened file may have been renamed, so identify it by its UUID, or as the only file that is referenced.
    for (const pugi::xml_node image : images) {
      for (const pugi::xml_node element : find_children(find_child(image, "Pixels"), "TiffData")) {
        TiffFile*& file = files_by_name_[get_file_name(element)];
        if (get_file_name(element).empty() ||
            trim(find_child(element, "UUID").child_value()) == root.attribute("UUID").as_string("?"))
          file = get_primary_file();
      }
    }
    if (files_by_name_.size() == 1) files_by_name_.begin()->second = get_primary_file();
  }

  TiffFile& get_file(pugi::xml_node element) {
    const std::string name = get_file_name(element);
    TiffFile*& file = files_by_name_[name];
    if (!file && (name.empty() || name == get_primary_file()->source.path.filename())) file = get_primary_file();
    if (!file) {
      const fs::path path = get_primary_file()->source.path.parent_path() / name;
      run_with_path_context("the referenced file " + name,
                            [&] { file = stack_.files.emplace_back(std::make_unique<TiffFile>(path, false)).get(); });
      stack_.info.sources.push_back(file->source);
    }
    return *file;
  }

 private:
  static std::string get_file_name(pugi::xml_node element) {
    return find_child(element, "UUID").attribute("FileName").value();
  }
  TiffFile* get_primary_file() const { return stack_.files.front().get(); }

  TiffStack& stack_;
  std::map<std::string, TiffFile*> files_by_name_;
};

}  // namespace

bool read_ome_stack(TiffStack& stack, const ReadOptions& options) {
  const std::string& xml = stack.files.front()->description;
  if (!trim(xml).ends_with("OME>")) return false;
  pugi::xml_document document;
  if (const pugi::xml_parse_result result = document.load_string(xml.c_str()); !result)
    throw Error("invalid OME-XML: {}", result.description());
  const pugi::xml_node root = find_child(document, "OME");
  const std::vector<pugi::xml_node> images = find_children(root, "Image");
  if (images.empty()) {
    stack.info.notices.emplace_back("the OME-XML is in another file, so the pages are read as slices",
                                    Remedy{Remedy::Kind::set_axes});
    return false;
  }
  const pugi::xml_node image = choose_image(images, stack.info, options);
  const pugi::xml_node pixels = find_child(image, "Pixels");
  stack.fields = HeaderFields(split_key_value_lines(find_child(image, "Description").child_value()));
  store_acquisition(root, image, stack.details);
  const std::string order = pixels.attribute("DimensionOrder").value();
  if (!order.starts_with("XY") || !std::ranges::is_permutation(order, std::string_view("XYZCT")))
    throw Error("invalid OME DimensionOrder '{:.10}': expected XY followed by a permutation of ZCT", order);
  FileSet files(stack, root, images);
  std::vector<pugi::xml_node> elements = find_children(pixels, "TiffData");
  if (elements.empty()) elements.emplace_back();
  const auto get_first_page = [&](pugi::xml_node element) {
    return static_cast<std::size_t>(get_count(element, "IFD", 0));
  };
  const std::vector<TiffPage>& pages = files.get_file(elements[0]).pages;
  const int sample_count = pages[std::min(get_first_page(elements[0]), pages.size() - 1)].shape.sample_count;
  for (const char letter : order.substr(2)) {
    const std::int64_t size = get_count(pixels, std::string("Size") + letter, 1);
    stack.axes.push_back(
        {to_lower({&letter, 1})[0], letter == 'C' ? std::max<std::int64_t>(1, size / sample_count) : size});
  }
  Header shape;
  apply_axes(shape, stack.axes, "");
  const std::int64_t plane_count = std::int64_t{shape.size.z} * shape.channel_count * shape.frame_count;

  std::map<std::int64_t, TiffStack::Plane> planes;
  for (const pugi::xml_node element : elements) {
    TiffFile& file = files.get_file(element);
    double first_index = 0;
    for (int axis = 2; axis >= 0; --axis)
      first_index =
          first_index * stack.axes[axis].size + get_number(element, std::string("First") + order[axis + 2], 0);
    std::int64_t plane = to_count(first_index, "the TiffData plane index");
    const std::size_t end =
        get_first_page(element) + get_count(element, "PlaneCount", element.attribute("IFD") ? 1 : file.pages.size());
    for (std::size_t page = get_first_page(element); page < std::min(end, file.pages.size()) && plane < plane_count;
         ++page) {
      planes[plane++] = {&file, file.pages[page]};
    }
  }
  // The specification allows missing planes, for example after an aborted acquisition.
  constexpr std::int64_t max_missing_planes = 1'000'000;
  if (planes.empty() || plane_count - std::ssize(planes) > max_missing_planes)
    throw Error("the OME-XML declares {} planes, but only {} are stored", plane_count, planes.size());
  stack.planes.resize(plane_count);
  for (const auto& [index, plane] : planes) stack.planes[index] = plane;
  const TiffStack::Plane& first_plane = planes.begin()->second;
  stack.info.format = "OME-TIFF";
  stack.info.header = first_plane.file->make_header(first_plane.page);
  read_ome_calibration(pixels, stack.info.header);
  return true;
}

}  // namespace clearslice::io
