#include <gdcmMediaStorage.h>

#include <algorithm>

#include "core/io/base/header_parsing.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/formats/dicom/attributes.hpp"
#include "core/io/formats/dicom/character_set.hpp"
#include "core/io/formats/dicom/file.hpp"
#include "core/io/formats/dicom/frame_attributes.hpp"

namespace clearslice::io {
namespace {

void read_transfer_syntax(const gdcm::TransferSyntax& syntax, DicomFile& file) {
  using enum DicomFile::Codec;
  const std::string_view uid = syntax.GetString() ? syntax.GetString() : "";
  if (!syntax.IsEncapsulated()) return;
  const double uid_suffix = uid.starts_with("1.2.840.10008.1.2.4.") ? to_number(uid.substr(20)).value_or(0) : 0;
  if (uid == "1.2.840.10008.1.2.5") file.codec = rle;
  if (uid_suffix >= 50 && uid_suffix <= 70) file.codec = jpeg;
  if (uid_suffix == 80 || uid_suffix == 81) file.codec = jpeg_ls;
  if ((uid_suffix >= 90 && uid_suffix <= 93) || (uid_suffix >= 201 && uid_suffix <= 203)) file.codec = jpeg_2000;
  if (file.codec == none) throw Error("transfer syntax {} is not supported", uid);
  file.is_always_lossy = uid_suffix >= 50 && uid_suffix <= 56;
  if (file.is_always_lossy) file.lossy_method = "ISO_10918_1";
  if (uid_suffix == 81) file.lossy_method = "ISO_14495_1";
  if (uid_suffix == 91 || uid_suffix == 93) file.lossy_method = "ISO_15444_1";
  if (uid_suffix == 203) file.lossy_method = "ISO_15444_15";
}

VoxelType read_pixel_format(const Attributes& top, DicomFile& file) {
  using enum VoxelType;
  const auto get_uint16 = [&](Tag tag, int fallback) {
    return static_cast<std::uint16_t>(top.get_unsigned(tag, fallback));
  };
  file.samples = get_uint16(Tag::samples_per_pixel, 1);
  const int bits = file.bits_allocated = get_uint16(Tag::bits_allocated, 16);
  file.bits_stored = get_uint16(Tag::bits_stored, bits);
  if (file.bits_stored < 1 || file.bits_stored > bits) file.bits_stored = bits;
  file.high_bit = get_uint16(Tag::high_bit, 0);
  if (file.high_bit < file.bits_stored || file.high_bit >= bits) file.high_bit = file.bits_stored - 1;
  file.planar = get_uint16(Tag::planar_configuration, 0) == 1;
  file.photometric = top.get_text(Tag::photometric_interpretation);
  if (file.rows == 0 || file.columns == 0) throw Error("image size {} x {} must be positive", file.columns, file.rows);
  if (file.samples != 1 && file.samples != 3) throw Error("samples per pixel is {}, but must be 1 or 3", file.samples);
  if (top.contains(Tag::float_pixel_data) && bits == 32) return float32;
  if (top.contains(Tag::double_pixel_data) && bits == 64) return float64;
  const bool is_signed = get_uint16(Tag::pixel_representation, 0) == 1;
  if (bits == 8 || (bits == 1 && file.codec == DicomFile::Codec::none)) return is_signed && bits == 8 ? int8 : uint8;
  if (bits == 16) return is_signed ? int16 : uint16;
  if (bits == 32) return is_signed ? int32 : uint32;
  throw Error("bits allocated is {}, but must be 8, 16, 32, or 1 for uncompressed data", bits);
}

void read_image_attributes(const gdcm::File& parsed, DicomFile& file) {
  const Attributes top(parsed.GetDataSet());
  const gdcm::TransferSyntax& syntax = parsed.GetHeader().GetDataSetTransferSyntax();
  read_transfer_syntax(syntax, file);
  read_frames(top, read_pixel_format(top, file), file);
  unpack_mosaic(top, file);
  file.colour_profile.assign_range(to_byte_span(top.get_bytes(Tag::icc_profile)));

  for (const Tag tag : {Tag::pixel_data, Tag::float_pixel_data, Tag::double_pixel_data}) {
    if (file.pixels.empty()) file.pixels = top.get_bytes(tag);
  }
  if (!file.pixels.empty()) return locate_frames(file, file.pixels.size());
  // The parser stops after the element header, or slightly later if the file declares the wrong transfer syntax.
  file.big_endian = syntax.GetSwapCode() == gdcm::SwapCode::BigEndian;
  const std::uint64_t window_offset = std::max<std::uint64_t>(file.pixels_offset, 16) - 16;
  const std::string window = File::open(file.source.path).read_string(window_offset, 16);
  const std::size_t tag_offset = window.rfind(file.big_endian ? "\x7f\xe0\x00\x10" : "\xe0\x7f\x10\x00", 8, 4);
  if (tag_offset == window.npos || window.size() < 16) throw Error("the file is truncated, or has no pixel data");
  const std::size_t value_offset =
      tag_offset + (tag_offset <= 4 && window[tag_offset + 6] == 0 && window[tag_offset + 7] == 0 &&
                            std::isupper(window[tag_offset + 4] & 127)
                        ? 12
                        : 8);
  file.pixels_offset = window_offset + value_offset;
  locate_frames(file, load_scalar<std::uint32_t>(window, value_offset - 4, file.big_endian));
}

}  // namespace

std::optional<DicomFile> scan_dicom(const fs::path& path) {
  DicomFile file{.source = stat_file(path)};
  gdcm::Reader reader;
  file.pixels_offset = parse_attributes(reader, path);
  const Attributes top(reader.GetFile().GetDataSet());
  std::string sop_class = reader.GetFile().GetHeader().GetMediaStorageAsString();
  if (sop_class.empty()) sop_class = top.get_text(Tag::sop_class_uid);
  const auto storage = gdcm::MediaStorage::GetMSType(sop_class.c_str());
  const bool is_image_class = sop_class.starts_with("1.2.840.10008.") && storage != gdcm::MediaStorage::MS_END &&
                              gdcm::MediaStorage::IsImage(storage);
  if (top.contains(Tag::spectroscopy_data)) return {};
  if (!top.contains(Tag::rows)) {
    if (is_image_class && !top.contains(Tag::dose_units)) throw Error("the file is truncated, or has no pixel data");
    return {};
  }
  // Private objects may have rows and columns without being images.
  const bool has_pixels = (file.pixels_offset > 0 && file.pixels_offset < file.source.size_bytes) ||
                          top.contains(Tag::pixel_data) || top.contains(Tag::float_pixel_data) ||
                          top.contains(Tag::double_pixel_data);
  if (!sop_class.empty() && !is_image_class && !(has_pixels && top.contains(Tag::bits_allocated))) return {};
  file.series_uid = top.get_text(Tag::series_instance_uid);
  file.instance_uid = top.get_text(Tag::sop_instance_uid);
  file.modality = top.get_text(Tag::modality);
  file.description = to_single_line(
      trim(decode_dicom_text(top.get_bytes(Tag::series_description), top.get_bytes(Tag::specific_character_set))));
  file.instance_number = top.get_decimal(Tag::instance_number, 0);
  file.acquisition_number = top.get_decimal(Tag::acquisition_number, 0);
  file.rows = static_cast<std::uint16_t>(top.get_unsigned(Tag::rows, 0));
  file.columns = static_cast<std::uint16_t>(top.get_unsigned(Tag::columns, 0));
  try {
    read_image_attributes(reader.GetFile(), file);
  } catch (const Error& error) {
    file.error_message = error.what();
    file.frames.resize(std::max<std::size_t>(1, file.frames.size()));
  }
  return file;
}

}  // namespace clearslice::io
