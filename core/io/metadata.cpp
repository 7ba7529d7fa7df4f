#include "core/io/metadata.hpp"

#include <gdcmDicts.h>
#include <gdcmGlobal.h>
#include <gdcmReader.h>

#include <map>
#include <ranges>

#include "core/base/text.hpp"
#include "core/io/base/source_details.hpp"
#include "core/io/formats/dicom/attributes.hpp"
#include "core/io/formats/dicom/character_set.hpp"
#include "core/io/formats/dicom/series.hpp"
#include "core/io/formats/nrrd/header.hpp"

namespace clearslice {
namespace {

constexpr std::size_t max_value_count = 16;
constexpr std::size_t max_entry_count = 20'000;

template <class T>
std::string format_binary_values(std::string_view bytes) {
  std::vector<T> values(std::min(bytes.size() / sizeof(T), max_value_count));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = io::load_scalar<T>(bytes, i * sizeof(T));
  return join(values, "\\") + (bytes.size() / sizeof(T) > max_value_count ? "\\…" : "");
}

std::string format_dicom_value(std::string_view bytes, gdcm::VR type, std::string_view character_set) {
  switch (static_cast<gdcm::VR::VRType>(type)) {
    case gdcm::VR::US_SS:
    case gdcm::VR::US: return format_binary_values<std::uint16_t>(bytes);
    case gdcm::VR::SS: return format_binary_values<std::int16_t>(bytes);
    case gdcm::VR::UL: return format_binary_values<std::uint32_t>(bytes);
    case gdcm::VR::SL: return format_binary_values<std::int32_t>(bytes);
    case gdcm::VR::FL: return format_binary_values<float>(bytes);
    case gdcm::VR::FD: return format_binary_values<double>(bytes);
    default: break;
  }
  const bool is_text = type.IsVRFile() && gdcm::VR::IsASCII(type);
  return is_text ? io::decode_dicom_text(trim(bytes), character_set) : std::format("{} bytes", bytes.size());
}

void append_dicom_entries(const io::Attributes& attributes, std::string_view character_set, int depth,
                          std::vector<MetadataEntry>& entries) {
  for (const gdcm::DataElement& element : attributes.get_data_set().GetDES()) {
    const gdcm::Tag& key = element.GetTag();
    const io::Tag tag{key.GetElementTag()};
    if (entries.size() >= max_entry_count || key.GetGroup() >= 0x7fe0) return;
    const std::string creator = key.IsPrivate() && !key.IsPrivateCreator() && key.GetElement() >= 0x1000
                                    ? attributes.get_text(io::Tag{key.GetPrivateCreator().GetElementTag()})
                                    : "";
    const gdcm::DictEntry& definition =
        gdcm::Global::GetInstance().GetDicts().GetDictEntry(key, creator.empty() ? nullptr : creator.c_str());
    const bool has_type = element.GetVR() != gdcm::VR::INVALID && element.GetVR() != gdcm::VR::UN;
    const gdcm::VR type = has_type ? element.GetVR() : definition.GetVR();
    const std::vector items = type == gdcm::VR::SQ ? attributes.get_items(tag) : std::vector<io::Attributes>{};
    entries.push_back({std::format("({:04X},{:04X})", key.GetGroup(), key.GetElement()),
                       std::string(4UZ * depth, ' ') + definition.GetName(),
                       type == gdcm::VR::SQ ? std::format("{} item{}", items.size(), items.size() == 1 ? "" : "s")
                                            : format_dicom_value(attributes.get_bytes(tag), type, character_set)});
    for (const io::Attributes& item : items) {
      if (depth < 8) append_dicom_entries(item, character_set, depth + 1, entries);
    }
  }
}

void append_tiff_entries(const char* group, const io::TiffDirectory& directory, std::vector<MetadataEntry>& entries) {
  static const std::map<std::uint16_t, const char*> names{
      {270, "Description"},     {271, "Make"},         {272, "Model"},       {274, "Orientation"},
      {282, "X resolution"},    {283, "Y resolution"}, {305, "Software"},    {306, "Date"},
      {33434, "Exposure time"}, {33437, "F-number"},   {34855, "ISO speed"}, {36867, "Date taken"},
      {37386, "Focal length"},  {42036, "Lens"}};
  constexpr std::uint16_t ascii_type = 2;
  for (const auto& [tag, entry] : directory) {
    if (entry.subdirectory) {
      append_tiff_entries(group, *entry.subdirectory, entries);
      continue;
    }
    std::vector<double> numbers;
    while (numbers.size() < max_value_count && entry.get_number(numbers.size()))
      numbers.push_back(*entry.get_number(numbers.size()));
    entries.push_back({std::format("{} {}", group, tag), names.contains(tag) ? names.at(tag) : "",
                       entry.type == ascii_type ? std::string(trim(entry.value))
                       : numbers.empty()        ? std::format("{} bytes", entry.value.size())
                                                : join(numbers, ", ", "{:g}")});
  }
}

}  // namespace

std::vector<MetadataEntry> list_metadata(const DatasetInfo& info) {
  const Header& header = info.header;
  const Geometry& geometry = header.geometry;
  const auto format_vector = [](glm::dvec3 vector) {
    return std::format("{:g}, {:g}, {:g}", vector.x, vector.y, vector.z);
  };
  std::vector<MetadataEntry> entries{
      {"Data", "Format", info.format},
      {"Data", "Type", std::string(to_name(header.encoding.type))},
      {"Data", "Size", format_vector(header.size)},
      {"Data", "Spacing", std::format("{} {}", format_vector(geometry.spacing), to_name(geometry.unit))},
      {"Data", "Origin", format_vector(geometry.origin)}};
  for (int axis = 0; axis < 3; ++axis)
    entries.push_back({"Data", std::format("Direction of {}", "xyz"[axis]), format_vector(geometry.direction[axis])});
  const auto append_pairs = [&](const char* group, const auto& pairs) {
    for (const auto& [name, value] : pairs) entries.push_back({group, name, value});
  };
  const auto append_lines = [&](const char* group, std::string_view text) {
    for (const std::string_view line : split(text, '\n') | std::views::take(max_entry_count))
      entries.push_back({group, "", std::string(line)});
  };
  const SourceDetails& outer = get_details(header);
  const SourceDetails& details = !outer.slices.empty() && outer.slices[0] ? *outer.slices[0] : outer;
  if (details.nrrd) append_pairs("NRRD", details.nrrd->pairs);
  append_pairs("MetaImage", details.metaimage_fields);
  append_pairs("ImageJ", details.imagej_fields);
  append_tiff_entries("TIFF", details.tiff_tags, entries);
  append_tiff_entries("EXIF", details.exif, entries);
  append_lines("OME", details.ome_xml);
  for (const auto& [path, text] : details.sidecars) append_lines("Sidecar", text);
  if (const auto& series = details.dicom) {
    gdcm::Reader reader;
    io::parse_attributes(reader, series->files[series->planes[0].file].source.path);
    const io::Attributes attributes(reader.GetFile().GetDataSet());
    append_dicom_entries(attributes, attributes.get_text(io::Tag{0x00080005}), 0, entries);
  }
  for (MetadataEntry& entry : entries) entry.value = to_single_line(entry.value);
  return entries;
}

}  // namespace clearslice
