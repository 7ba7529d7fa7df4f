#pragma once

#include <gdcmDataSet.h>
#include <gdcmReader.h>
#include <gdcmSequenceOfItems.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/io/base/samples.hpp"
#include "core/io/formats/dicom/tags.hpp"

namespace clearslice::io {

inline gdcm::Tag to_gdcm_tag(Tag tag) { return {static_cast<std::uint32_t>(tag)}; }

// Parses all elements before Pixel Data, and returns the file offset of its value. Returns 0 if that element is missing
// or was parsed too.
std::uint64_t parse_attributes(gdcm::Reader& reader, const std::filesystem::path& path);

// A read-only view of a data set or a sequence item. Missing attributes read as empty.
class Attributes {
 public:
  Attributes() = default;
  explicit Attributes(const gdcm::DataSet& set) : set_(&set) {}

  bool contains(Tag tag) const { return set_ && set_->FindDataElement(to_gdcm_tag(tag)); }
  std::string_view get_bytes(Tag tag) const;
  std::string get_text(Tag tag) const;
  std::vector<double> get_decimals(Tag tag) const;  // empty if any value is not a number
  double get_decimal(Tag tag, double fallback) const;
  std::uint32_t get_unsigned(Tag tag, std::uint32_t fallback) const;  // VR US or UL

  // Element `index` of a binary value, such as FD or FL.
  template <class T>
  std::optional<double> get_binary(Tag tag, std::size_t index = 0) const {
    const std::string_view value = get_bytes(tag);
    return (index + 1) * sizeof(T) <= value.size() ? std::optional<double>(load_scalar<T>(value, index * sizeof(T)))
                                                   : std::nullopt;
  }
  // Returns the tag of `element` in the private block of `creator`, or a tag that no data set has if there is no block.
  Tag find_private_tag(std::uint16_t group, std::string_view creator, std::uint8_t element) const;
  std::vector<Attributes> get_items(Tag tag) const;
  Attributes get_first_item(Tag tag) const;

  const gdcm::DataSet& get_data_set() const { return *set_; }

 private:
  const gdcm::DataSet* set_ = nullptr;
  gdcm::SmartPointer<gdcm::SequenceOfItems> owner_;  // owns an implicit-VR sequence, which is parsed on demand
};

// An enhanced file stores an attribute in the per-frame or the shared functional groups, and other files store it at
// the top level.
struct FrameAttributes {
  Attributes top;
  Attributes shared;
  Attributes per_frame;

  Attributes get_group(Tag group) const {
    if (per_frame.contains(group)) return per_frame.get_first_item(group);
    return shared.contains(group) ? shared.get_first_item(group) : top;
  }
};

}  // namespace clearslice::io
