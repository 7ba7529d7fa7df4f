#include "core/io/chunked/encoder.hpp"
#include <ranges>

#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/formats/factories.hpp"
#include "core/io/formats/hdf5/library.hpp"

namespace clearslice::io {
namespace {

// A `count` of 0 writes a scalar.
void write_attribute(hid_t object, const char* name, hid_t type, hsize_t count, const void* values) {
  const Hdf5Id space(count == 0 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &count, nullptr));
  check_hdf5(H5Awrite(Hdf5Id(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT)), type, values));
}

// Writes the dataset "/data" with the filters that every HDF5 library has.
class Hdf5Encoder : public ChunkedEncoder {
 public:
  explicit Hdf5Encoder(const Target& target) : ChunkedEncoder(target, target.path.parent_path()) {
    if (header.frame_count > 1) roles_ += 't';
    roles_ += header.is_volume() ? "zyx" : "yx";
    if (header.channel_count > 1) roles_ += 'c';
    if (header.geometry.origin != glm::dvec3(0) || header.geometry.direction != glm::dmat3(1))
      target.progress.report_notice(
          "HDF5 has no field for the position and orientation, so only Clearslice will read them");

    const auto lock = lock_hdf5();
    file_ = Hdf5Id(H5Fcreate(target.path.string().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, make_file_access_list()));
    const auto rank = static_cast<int>(roles_.size());
    const Hdf5Id space(H5Screate_simple(
        rank, list_by_role<hsize_t>(roles_, header.frame_count, header.channel_count, header.size).data(), nullptr));
    const Hdf5Id creation(H5Pcreate(H5P_DATASET_CREATE));
    check_hdf5(H5Pset_chunk(creation, rank, list_by_role<hsize_t>(roles_, 1, 1, chunk_size).data()));
    check_hdf5(H5Pset_shuffle(creation));
    check_hdf5(H5Pset_deflate(creation, 1));
    check_hdf5(H5Pset_obj_track_times(creation, false));
    dataset_ = Hdf5Id(
        H5Dcreate2(file_, "data", get_native_type(header.encoding.type), space, H5P_DEFAULT, creation, H5P_DEFAULT));
    write_attributes(target.options.description);
  }

  void finish() override {
    const auto lock = lock_hdf5();
    dataset_ = {};
    check_hdf5(H5Fflush(file_, H5F_SCOPE_LOCAL));
    file_ = {};
  }

 private:
  void write_attributes(const std::string& description) const {
    const Hdf5Id text_type(H5Tcopy(H5T_C_S1));
    check_hdf5(H5Tset_size(text_type, H5T_VARIABLE));
    check_hdf5(H5Tset_cset(text_type, H5T_CSET_UTF8));
    const auto write_text = [&](const char* name, const std::string& text) {
      const char* const pointer = text.c_str();
      write_attribute(dataset_, name, text_type, 0, static_cast<const void*>(&pointer));
    };
    write_text("description", description);
    write_text("clearslice", format_custom_fields(header, "=") + format_orientation_fields(header.geometry) +
                                 format_position_fields(header.geometry));
    std::vector<std::string> labels;
    for (const char role : roles_) labels.emplace_back(1, role);
    const std::vector pointers(std::from_range, labels | std::views::transform(&std::string::c_str));
    write_attribute(dataset_, "DIMENSION_LABELS", text_type, pointers.size(),
                    static_cast<const void*>(pointers.data()));
    if (header.geometry.unit == LengthUnit::none) return;
    const glm::dvec3 spacing = convert_to_unit(header.geometry, LengthUnit::um).spacing;
    write_attribute(dataset_, "element_size_um", H5T_NATIVE_DOUBLE, 3,
                    std::array{spacing.z, spacing.y, spacing.x}.data());
  }

  void write_band(const Band& band) override {
    const std::vector<EncodedChunk> chunks =
        encode_band(band, chunk_size, std::array{ChunkCodec::shuffle, ChunkCodec::zlib});
    const auto lock = lock_hdf5();
    for (const auto& [index, channel, bytes] : chunks) {
      if (bytes.empty()) continue;
      const std::vector<hsize_t> start = list_by_role<hsize_t>(roles_, band.frame, channel, index * chunk_size);
      check_hdf5(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, start.data(), bytes.size(), bytes.data()));
    }
  }

  std::string roles_;
  Hdf5Id file_;
  Hdf5Id dataset_;
};

}  // namespace

std::unique_ptr<Encoder> make_hdf5_encoder(const Target& target) { return std::make_unique<Hdf5Encoder>(target); }

}  // namespace clearslice::io
