#pragma once

#include <format>
#include <functional>

#include "core/base/text.hpp"
#include "core/io/formats/dicom/attributes.hpp"

namespace clearslice::io {

// Reads and sets the attributes of a data set.
class Editor : public Attributes {
 public:
  using VR = gdcm::VR;

  explicit Editor(gdcm::DataSet& set) : Attributes(set), set_(set) {}

  void set_text(Tag tag, VR::VRType vr, std::string value) const {
    if (value.size() % 2 != 0) value += vr == VR::UI || vr == VR::OB ? '\0' : ' ';
    gdcm::DataElement element(to_gdcm_tag(tag), 0, vr);
    if (!value.empty()) element.SetByteValue(value.data(), static_cast<std::uint32_t>(value.size()));
    set_.Replace(element);
  }
  // A Decimal String value is limited to 16 characters.
  void set_decimals(Tag tag, const std::vector<double>& values) const {
    set_text(tag, VR::DS, join(values, "\\", "{:.10g}"));
  }
  void set_integer(Tag tag, std::int64_t value) const { set_text(tag, VR::IS, std::to_string(value)); }
  void set_binary(Tag tag, VR::VRType vr, auto value) const {
    std::string bytes;
    append_scalar(bytes, value);
    set_text(tag, vr, bytes);
  }

  void set_uint16(Tag tag, std::uint16_t value) const { set_binary(tag, VR::US, value); }
  // Sets an attribute whose VR is SS if the pixel `type` is signed, and US otherwise.
  void set_pixel_value(Tag tag, double value, VoxelType type) const {
    is_signed_type(type) ? set_binary(tag, VR::SS, to_stored<std::int16_t>(value))
                         : set_uint16(tag, to_stored<std::uint16_t>(value));
  }
  // Replaces a sequence, if it is present, with edited copies of its items.
  void edit_items(Tag tag, const std::function<void(const Editor& item, std::size_t index)>& edit) const {
    std::vector<gdcm::DataSet> sets;
    for (const Attributes& item : get_items(tag)) {
      sets.push_back(item.get_data_set());
      edit(Editor(sets.back()), sets.size() - 1);
    }
    if (!sets.empty()) set_sequence(tag, sets);
  }
  void set_sequence(Tag tag, const std::vector<gdcm::DataSet>& sets) const {
    const gdcm::SmartPointer<gdcm::SequenceOfItems> items = new gdcm::SequenceOfItems;
    for (const gdcm::DataSet& set : sets) items->AddNewUndefinedLengthItem().SetNestedDataSet(set);
    gdcm::DataElement element(to_gdcm_tag(tag), 0, VR::SQ);
    element.SetValue(*items);
    element.SetVLToUndefined();
    set_.Replace(element);
  }
  void remove(Tag first, Tag last) const {
    std::erase_if(set_.GetDES(), [&](const gdcm::DataElement& element) {
      return to_gdcm_tag(first) <= element.GetTag() && element.GetTag() <= to_gdcm_tag(last);
    });
  }
  void copy_element(const Attributes& source, Tag tag) const {
    set_.Replace(source.get_data_set().GetDataElement(to_gdcm_tag(tag)));
  }

  void remove(Tag tag) const { remove(tag, tag); }

  void set_rescale(const Encoding& encoding, const std::string& type) const {
    set_decimals(Tag::rescale_intercept, {encoding.intercept});
    set_decimals(Tag::rescale_slope, {encoding.slope});
    if (!type.empty()) set_text(Tag::rescale_type, VR::LO, type);
  }

 private:
  gdcm::DataSet& set_;
};

}  // namespace clearslice::io
