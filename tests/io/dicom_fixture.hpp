#pragma once

#include <format>
#include <map>

#include "tests/support/files.hpp"

namespace clearslice::test {

using Elements = std::map<std::uint32_t, std::string>;

constexpr std::uint32_t instance_uid = 0x0008'0018, patient_name = 0x0010'0010, series_uid = 0x0020'000e,
                        instance_number = 0x0020'0013, position = 0x0020'0032, orientation = 0x0020'0037,
                        frame_count = 0x0028'0008, intercept = 0x0028'1052, slope = 0x0028'1053, pixels = 0x7fe0'0010;

inline std::string encode_uint16(std::uint16_t value) { return to_raw_bytes<std::uint16_t>({value}); }

// Encodes in implicit VR, which needs no data dictionary.
inline std::string encode_elements(const Elements& elements) {
  std::string bytes;
  for (auto [tag, value] : elements) {
    value.resize((value.size() + 1) / 2 * 2);
    bytes += to_raw_bytes<std::uint32_t>({std::rotl(tag, 16), static_cast<std::uint32_t>(value.size())}) + value;
  }
  return bytes;
}

inline std::string encode_item(const Elements& elements) {
  return encode_elements({{0xfffe'e000, encode_elements(elements)}});
}

class Dicom : public FileFixture {
 protected:
  // Writes an axial CT slice of 2 x 11 pixels of `value`. `overrides` replace attributes; an empty one removes it.
  void write_slice(const std::string& name, double z, std::uint16_t value, Elements overrides = {}) {
    overrides.insert({{0x0008'0016, "1.2.840.10008.5.1.4.1.1.2"},
                      {instance_uid, std::format("1.2.3.4.{}", ++instance_count_)},
                      {0x0008'0060, "CT"},
                      {patient_name, "Doe^Jane"},
                      {0x0018'0050, "5"},
                      {series_uid, "1.2.3"},
                      {instance_number, "1"},
                      {position, std::format("0\\0\\{}", z)},
                      {orientation, R"(1\0\0\0\1\0)"},
                      {0x0028'0002, encode_uint16(1)},
                      {0x0028'0004, "MONOCHROME2"},
                      {0x0028'0010, encode_uint16(11)},
                      {0x0028'0011, encode_uint16(2)},
                      {0x0028'0030, "1\\1"},
                      {0x0028'0100, encode_uint16(16)},
                      {0x0028'0101, encode_uint16(16)},
                      {0x0028'0103, encode_uint16(0)},
                      {pixels, encode_frames({value})}});
    std::erase_if(overrides, [](const auto& element) { return element.second.empty(); });
    const std::string syntax =
        encode_uint16(2) + encode_uint16(0x10) + "UI" + encode_uint16(18) + "1.2.840.10008.1.2\0"s;
    write_bytes(name, std::string(128, 0) + "DICM" + encode_uint16(2) + encode_uint16(0) + "UL" + encode_uint16(4) +
                          to_raw_bytes<std::uint32_t>({26}) + syntax + encode_elements(overrides));
  }

  static std::string encode_frames(const std::vector<std::uint16_t>& values) {
    std::string bytes;
    for (const std::uint16_t value : values) bytes += to_raw_bytes(std::vector(22, value));
    return bytes;
  }

  static std::vector<double> get_z_profile(const Image& image, int frame = 0) {
    std::vector<double> values(image.get_header().size.z);
    for (std::size_t z = 0; z < values.size(); ++z) values[z] = image.get_frame(frame).at({1, 1, z});
    return values;
  }

  std::vector<double> load_z_profile(const std::string& name, const ReadOptions& options = {}) {
    return get_z_profile(load_image(name, options));
  }

 private:
  int instance_count_ = 0;
};

}  // namespace clearslice::test
