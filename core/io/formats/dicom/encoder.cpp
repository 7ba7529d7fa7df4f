#include <format>
#include <glm/geometric.hpp>
#include <map>
#include <random>

#include "core/base/parallel.hpp"
#include "core/image/convert.hpp"
#include "core/image/statistics.hpp"
#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/base/source_details.hpp"
#include "core/io/formats/dicom/derived_attributes.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

// Any number of up to 128 bits under the root 2.25 is a valid UID. All partitions of a job derive it from `job_id`.
std::string generate_uid_root(const WriteOptions& options) {
  std::random_device entropy;
  const std::string seed = options.partition ? options.partition->job_id
                                             : std::format("{} {} {} {}", entropy(), entropy(), entropy(), entropy());
  std::seed_seq sequence(seed.begin(), seed.end());
  std::array<std::uint32_t, 4> words{};
  sequence.generate(words.begin(), words.end());
  constexpr std::uint32_t nine_digits = 1'000'000'000;
  return std::format("2.25.1{:09}{:09}{:09}{:09}", words[0] % nine_digits, words[1] % nine_digits,
                     words[2] % nine_digits, words[3] % nine_digits);
}

// Returns `encoding` with its slope and intercept adjusted only if filtering has moved `values` out of its range.
Encoding fit_encoding(Encoding encoding, const Statistics& values) {
  visit_type(encoding.type, [&]<class T>(T) {
    constexpr auto lowest = static_cast<double>(std::numeric_limits<T>::lowest());
    constexpr auto highest = static_cast<double>(std::numeric_limits<T>::max());
    encoding.slope = std::abs(encoding.slope);
    if (lowest == 0 && values.min < encoding.to_physical(-0.49)) encoding.intercept = std::floor(values.min);
    const double min_slope = std::max((values.max - encoding.intercept) / (highest + 0.49),
                                      lowest == 0 ? 0 : (values.min - encoding.intercept) / (lowest - 0.49));
    if (min_slope > encoding.slope) encoding.slope = min_slope * 1.0001;
  });
  return encoding;
}

// Converts the physical values of `slice` to the integer type of its source `frame`.
Image quantize(const VolumeView& slice, const DicomFile& file, const DicomFrame& frame) {
  const Statistics values = compute_statistics(slice);
  Encoding encoding = file.get_decoded_encoding(frame);
  if (!is_integer(encoding.type)) {  // a non-linear value mapping, which is replaced by a linear one
    encoding = {frame.encoding.type, std::max(values.max - values.min, 1e-30) / 1e10, values.min,
                frame.encoding.padding};
    // Reserve stored value 0, below the minimum, for padding.
    if (encoding.padding.is_set()) {
      encoding.padding = {0, 0};
      encoding.intercept -= (values.max - values.min) / 100;
    }
  }
  // Padding becomes NaN in `masked`, so that it keeps its stored value regardless of the new slope.
  Image masked({.size = slice.size, .channel_count = slice.channel_count, .encoding = {VoxelType::float64}});
  convert_voxels(slice, masked.get_frame());
  Image result({.size = slice.size, .channel_count = slice.channel_count, .encoding = fit_encoding(encoding, values)});
  convert_voxels(masked.get_frame(), result.get_frame());
  return result;
}

class DicomEncoder : public Encoder {
 public:
  explicit DicomEncoder(const Target& target) : target_(target), uid_root_(generate_uid_root(target.options)) {
    const Header& header = target.header;
    if (is_derived_from_dicom(header)) {
      series_ = header.source_details->dicom;
    } else {
      check_header_support();
    }
    for (std::size_t file = 0; series_ && file < series_->files.size(); ++file) {
      const std::size_t frame_count = series_->files[file].frames.size();
      if (frame_count == 1) continue;
      has_multi_frame_files_ = true;
      if (target.options.partition)
        throw Error({Remedy::Kind::set_output_format, "tif"},
                    "a DICOM file with {} frames cannot be written by a partitioned job", frame_count);
      check_size(frame_count * header.get_frame_bytes() / header.size.z);
      if (!series_->files[file].is_mosaic()) spooled_[file].encodings.resize(frame_count);
    }
    check_size(header.get_frame_bytes() / header.size.z);
  }

  void write(int frame, glm::ivec3 begin, const VolumeView& slab) override {
    const Header& header = target_.header;
    const std::int64_t first = std::int64_t{frame} * header.size.z + begin.z;
    if (slab.size.y < header.size.y) {
      if (!partial_slice_) partial_slice_.emplace(make_slice_header(header, header.encoding));
      convert_voxels(slab, get_rows(partial_slice_->get_frame(), begin.y, slab.size.y));
      if (begin.y + slab.size.y == header.size.y) write_plane(first, partial_slice_->get_frame());
      return;
    }
    parallel_for_ranges(slab.size.z, has_multi_frame_files_ ? slab.size.z : 1,
                        [&](std::int64_t z_begin, std::int64_t z_end) {
                          for (std::int64_t z = z_begin; z < z_end; ++z)
                            write_plane(first + z, slab.get_slab(static_cast<int>(z), 1));
                        });
  }

  void finish() override {}

 private:
  // Buffers a multi-frame file, whose attributes are known only after its last frame.
  struct Spool {
    std::optional<File> pixels;
    std::int64_t first_plane = 0;
    std::size_t frames_written = 0;
    std::vector<Encoding> encodings;
  };

  // Buffers a mosaic until all of its tiles are written.
  struct Mosaic {
    Image pixels;
    std::int64_t first_plane = 0;
    std::size_t tile_count = 0;
  };

  static void check_size(std::uint64_t bytes) {
    if (bytes > 0xfffffffe)
      throw Error("pixel data of {} bytes exceeds DICOM's limit of 4 GiB; write .nii.gz or .tif", bytes);
  }

  void check_header_support() const {
    const Header& header = target_.header;
    const Geometry& geometry = header.geometry;
    check_grey_or_colour_channels(target_, "DICOM", false);
    if (std::max(header.size.x, header.size.y) > 0xffff)
      throw Error("image size {} x {} exceeds DICOM's limit of 65535 per axis; write .tif", header.size.x,
                  header.size.y);
    if (header.channel_count > 1 && (!header.encoding.is_unscaled() || header.encoding.type == VoxelType::int16)) {
      throw Error(
          "DICOM colour requires unsigned values without scaling, not {} with slope {:g} and intercept {:g}; write "
          ".tif or .nrrd",
          to_name(header.encoding.type), header.encoding.slope, header.encoding.intercept);
    }
    if (geometry.is_patient_space && std::abs(glm::dot(geometry.direction[0], geometry.direction[1])) > 1e-3) {
      throw Error("DICOM requires orthogonal row and column directions; write .nii.gz or .nrrd");
    }
    if (!geometry.is_patient_space && has_world_transform(geometry))
      target_.progress.report_notice("this will not keep the position, which is not in patient coordinates");
    if (geometry.unit == LengthUnit::none && has_spacing(geometry))
      target_.progress.report_notice("the spacing has no unit, and is written as mm");
    if (get_details(header).dicom) {
      target_.progress.report_notice(
          "the geometry differs from the source's, so this will not keep its attributes, including the patient's name");
    }
  }

  void write_plane(std::int64_t plane, const VolumeView& slice) {
    const DicomSeries::Plane source_plane = series_ ? series_->planes[plane] : DicomSeries::Plane();
    const DicomFile* source = series_ ? &series_->files[source_plane.file] : nullptr;
    if (!source || !source->is_mosaic()) return write_stored_frame(plane, source, source_plane, slice);
    auto found = mosaics_.find(source_plane.file);
    if (found == mosaics_.end()) {
      const Header header{
          .size = source->get_stored_size(), .channel_count = slice.channel_count, .encoding = slice.encoding};
      found = mosaics_.emplace(source_plane.file, Mosaic{Image(header), plane}).first;
    }
    Mosaic& mosaic = found->second;
    const MutableVolumeView pixels = mosaic.pixels.get_frame();
    const std::size_t row_bytes = get_rows(slice, 0, 1).get_byte_size();
    copy_strided(slice.data, row_bytes,
                 pixels.data +
                     pixels.get_offset(source->get_tile(source_plane.frame).begin) * get_type_size(slice.encoding.type),
                 get_rows(pixels, 0, 1).get_byte_size(), slice.size.y, row_bytes);
    if (++mosaic.tile_count < source->frames.size()) return;
    write_stored_frame(mosaic.first_plane, source, {source_plane.file}, pixels);
    mosaics_.erase(found);
  }

  void write_stored_frame(std::int64_t plane, const DicomFile* source, const DicomSeries::Plane& source_plane,
                          VolumeView slice) {
    std::optional<Image> scaled;
    if (source && !is_integer(slice.encoding.type) && is_integer(series_->get_frame(source_plane).encoding.type)) {
      scaled = quantize(slice, *source, series_->get_frame(source_plane));
      slice = scaled->get_frame();
    }
    const auto found = spooled_.find(source_plane.file);
    if (found == spooled_.end()) {
      return write_file({target_, uid_root_, source, plane, {slice.encoding}}, slice.get_byte_size(),
                        [&](File& file) { file.append(to_byte_span(slice)); });
    }
    Spool& spool = found->second;
    if (!spool.pixels) {
      spool.pixels.emplace(File::create_temporary(target_.output ? target_.path.parent_path() : target_.path));
      spool.first_plane = plane;
    }
    spool.pixels->write(source_plane.frame * slice.get_byte_size(), to_byte_span(slice));
    spool.encodings[source_plane.frame] = slice.encoding;
    if (++spool.frames_written < spool.encodings.size()) return;
    write_file({target_, uid_root_, source, spool.first_plane, spool.encodings}, spool.pixels->size(),
               [&](File& file) { spool.pixels->read_all([&](auto bytes) { file.append(bytes); }); });
    spool.pixels.reset();
  }

  void write_file(const DicomOutput& output, std::uint64_t pixel_bytes,
                  const std::function<void(File&)>& append_pixels) const {
    const int slice_count = target_.header.size.z;
    const std::string name = make_slice_name(target_.header, static_cast<int>(output.plane / slice_count),
                                             static_cast<int>(output.plane % slice_count), "dcm");
    File file = File::create(target_.output ? target_.path : target_.path / name);
    file.append(to_byte_span(serialize_dicom_header(output, pixel_bytes + pixel_bytes % 2)));
    append_pixels(file);
    file.append(to_byte_span(std::string(pixel_bytes % 2, '\0')));
    file.close();
  }

  Target target_;
  std::string uid_root_;
  std::shared_ptr<const DicomSeries> series_;
  bool has_multi_frame_files_ = false;
  std::map<std::size_t, Spool> spooled_;
  std::map<std::size_t, Mosaic> mosaics_;
  std::optional<Image> partial_slice_;  // accumulates a slice that arrives in row ranges
};

}  // namespace

std::unique_ptr<Encoder> make_dicom_encoder(const Target& target) { return std::make_unique<DicomEncoder>(target); }

}  // namespace clearslice::io
