#include "core/io/reader.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/base/parallel.hpp"
#include "core/image/boxes.hpp"
#include "core/image/convert.hpp"
#include "core/image/samples.hpp"
#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice {
namespace {

namespace fs = std::filesystem;

class MemoryDecoder : public io::Decoder {
 public:
  explicit MemoryDecoder(std::shared_ptr<const Image> image) : image_(std::move(image)) {
    dataset_info.header = image_->get_header();
  }

  void read(int frame, const Box& box, const MutableVolumeView& destination) override {
    copy_box(image_->get_frame(frame), box, destination);
  }

 private:
  std::shared_ptr<const Image> image_;
};

void apply_spacing(Header& header, const ReadOptions& options) {
  if (options.spacing.empty()) return;
  if (options.spacing_is_ambiguous && header.is_volume()) {
    throw UsageError(
        "the spacing '{0},{1}{2}' is ambiguous for a volume: write {0}.{1}{2} if the comma is a decimal separator, or "
        "{0}x{1}{2} for x and y",
        to_text(options.spacing[0]), to_text(options.spacing[1]), to_name(options.spacing_unit));
  }
  Geometry& geometry = header.geometry;
  if (options.spacing_unit != LengthUnit::none) {
    if (geometry.unit != LengthUnit::none) geometry = io::convert_to_unit(geometry, options.spacing_unit);
    geometry.unit = options.spacing_unit;
  }
  const std::size_t count = options.spacing.size();
  for (int axis = 0; axis < (count == 2 ? 2 : 3); ++axis) geometry.spacing[axis] = options.spacing[axis % count];
  if (count != 2) geometry.slice_positions.clear();
}

void discard_invalid_range(std::optional<ValueRange>& range) {
  if (range && !(range->low < range->high && range->high - range->low < 1e300)) range.reset();
}

std::unique_ptr<io::Decoder> open_decoder(const fs::path& path, const ReadOptions& options,
                                          const ProgressCallbacks& progress) {
  if (const auto name = parse_sample_name(path); name && !fs::exists(path)) {
    if (!options.axes.empty()) throw UsageError("axes '{}' cannot be applied to a built-in sample", options.axes);
    auto sample = std::make_unique<MemoryDecoder>(std::make_shared<Image>(make_sample(*name)));
    sample->dataset_info.format = "built-in sample";
    return sample;
  }
  if (options.raw == RawLayout() && is_zarr_path(path)) return io::open_zarr(path, options);
  return fs::is_directory(path) ? io::open_directory(path, options, progress) : io::open_file(path, options);
}

}  // namespace

void normalize_header(Header& header) {
  if (header.channel_count == 1) header.encoding.alpha = Alpha::none;
  const int signal_count = header.count_signal_channels();
  if (signal_count == 1) {
    header.kind = ChannelKind::grey;
  } else if (header.kind == ChannelKind::grey ||
             (header.kind == ChannelKind::colour && signal_count != 3 && header.channel_count != 4)) {
    header.kind = ChannelKind::separate;
  }
  if (std::ssize(header.channel_names) != header.channel_count) header.channel_names.clear();
  if (std::ssize(header.channel_styles) != header.channel_count) header.channel_styles.clear();
  for (ChannelStyle& style : header.channel_styles) discard_invalid_range(style.range);
  if (header.frame_count == 1 || !(header.seconds_per_frame > 0 && header.seconds_per_frame < 1e30))
    header.seconds_per_frame = 0;
  discard_invalid_range(header.display_range);
  Geometry& geometry = header.geometry;
  if (std::ssize(geometry.slice_positions) != header.size.z) geometry.slice_positions.clear();
  if (geometry.is_patient_space && geometry.unit == LengthUnit::none) geometry.unit = LengthUnit::mm;
  for (int axis = 0; axis < 3; ++axis) {
    if (!(geometry.spacing[axis] > 1e-30 && geometry.spacing[axis] < 1e30)) {
      throw Error({Remedy::Kind::set_spacing}, "spacing {} along {} is outside the range 1e-30 to 1e30",
                  to_text(geometry.spacing[axis]), "xyz"[axis]);
    }
    if (!std::isfinite(geometry.origin[axis]))
      throw Error("origin {} along {} is not finite", to_text(geometry.origin[axis]), "xyz"[axis]);
  }
  const Encoding& encoding = header.encoding;
  if (!std::isnormal(encoding.slope) || !std::isfinite(encoding.intercept)) {
    throw Error("slope {} must be finite and non-zero, and intercept {} finite", to_text(encoding.slope),
                to_text(encoding.intercept));
  }
}

Reader::Reader(fs::path path, std::unique_ptr<io::Decoder> decoder)
    : path_(std::move(path)), decoder_(std::move(decoder)) {}

Reader::~Reader() = default;

const DatasetInfo& Reader::get_dataset_info() const { return decoder_->dataset_info; }

void Reader::read(int frame, const Box& box, const MutableVolumeView& destination) {
  const std::scoped_lock lock(mutex_);
  io::run_with_path_context(path_, [&] {
    const Header& header = get_header();
    if (frame < 0 || frame >= header.frame_count)
      throw Error("frame {} is outside the range 0 to {}", frame, header.frame_count - 1);
    if (!make_box(header.size).contains(box))
      throw Error("box from {} to {} exceeds image size {}", io::format_vector(box.begin), io::format_vector(box.end),
                  io::format_vector(header.size));
    if (destination.size != box.size() || destination.channel_count != header.channel_count ||
        destination.encoding != header.encoding) {
      throw Error("destination of size {} with {} channels must have size {}, {} channels and the image's encoding",
                  io::format_vector(destination.size), destination.channel_count, io::format_vector(box.size()),
                  header.channel_count);
    }
    if (box.empty()) return;
    // Multi-file decoders check each file when they read it. An in-memory image has an empty path and needs no check.
    const auto check_sources = [&] {
      if (path_.empty() || get_dataset_info().sources.size() > 2) return;
      for (const SourceFile& source : get_dataset_info().sources) io::check_unchanged(source);
    };
    try {
      destination.size.x == header.size.x || get_dataset_info().is_chunked() ? decoder_->read(frame, box, destination)
                                                                             : read_cropped(frame, box, destination);
    } catch (const Error&) {
      check_sources();
      throw;
    }
    check_sources();
  });
}

void Reader::set_cache_limit(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  decoder_->set_cache_limit(bytes);
}

std::unique_ptr<Reader> Reader::open_level(std::size_t index) const {
  DatasetInfo info = get_dataset_info();
  const ReducedLevel level = std::exchange(info.levels, {}).at(index);
  Geometry& geometry = info.header.geometry;
  geometry.origin = geometry.to_world(level.offset) / geometry.get_world_scale();
  geometry.spacing *= level.scale;
  geometry.slice_positions.clear();
  info.header.size = level.size;
  return std::make_unique<Reader>(path_, decoder_->open_level(index, info));
}

int Reader::round_up_to_chunks(int slice_count) const {
  return round_up(slice_count, std::max(1, get_dataset_info().chunk_size.z));
}

void Reader::read_cropped(int frame, const Box& box, const MutableVolumeView& destination) {
  constexpr std::size_t scratch_bytes = 16 << 20;
  const Header& image_header = get_header();
  const std::size_t row_bytes = destination.get_byte_size() / count_voxels(destination.size) * image_header.size.x;
  const int row_count = static_cast<int>(std::clamp<std::size_t>(scratch_bytes / row_bytes, 1, destination.size.y));
  const int slice_count =
      static_cast<int>(std::clamp<std::size_t>(scratch_bytes / row_bytes / destination.size.y, 1, destination.size.z));
  Buffer scratch(row_bytes * row_count * slice_count);
  for (int z = 0; z < destination.size.z; z += slice_count) {
    for (int y = 0; y < destination.size.y; y += row_count) {
      const glm::ivec3 size(image_header.size.x, std::min(row_count, destination.size.y - y),
                            std::min(slice_count, destination.size.z - z));
      const glm::ivec3 begin(0, box.begin.y + y, box.begin.z + z);
      const MutableVolumeView full_rows{scratch.data(), size, destination.channel_count, destination.encoding};
      decoder_->read(frame, {begin, begin + size}, full_rows);
      copy_box(full_rows, {{box.begin.x, 0, 0}, {box.end.x, size.y, size.z}},
               io::get_rows(destination.get_slab(z, 1), y, size.y));
    }
  }
}

std::unique_ptr<Reader> open_reader(const fs::path& path, const ReadOptions& options,
                                    const ProgressCallbacks& progress) {
  return io::run_with_path_context(path, [&] {
    auto decoder = open_decoder(path, options, progress);
    DatasetInfo& info = decoder->dataset_info;
    info.options = options;
    apply_spacing(info.header, options);
    normalize_header(info.header);
    for (const auto& [text, remedy] : info.notices)
      progress.report_notice(std::format("{}: {}", path.string(), text), remedy);
    return std::make_unique<Reader>(path, std::move(decoder));
  });
}

std::unique_ptr<Reader> open_reader(std::shared_ptr<const Image> image, std::vector<SourceFile> sources) {
  auto decoder = std::make_unique<MemoryDecoder>(std::move(image));
  decoder->dataset_info.sources = std::move(sources);
  return std::make_unique<Reader>(fs::path(), std::move(decoder));
}

Image read_image(Reader& reader, const ProgressCallbacks& progress) {
  const Header& header = reader.get_header();
  Image image = io::run_with_path_context(reader.get_path(), [&] { return Image(header); });
  // Each read covers enough slices to occupy all decoding threads.
  const std::size_t slice_bytes = header.get_frame_bytes() / header.size.z;
  const int slab_depth = reader.get_dataset_info().has_interleaved_slices
                             ? header.size.z
                             : reader.round_up_to_chunks(static_cast<int>(
                                   std::max<std::size_t>((32 << 20) / slice_bytes, 4 * get_thread_count())));
  for (int frame = 0; frame < header.frame_count; ++frame) {
    for (int z = 0; z < header.size.z; z += slab_depth) {
      progress.report_progress((frame + 1.0 * z / header.size.z) / header.frame_count);
      reader.read_slab(frame, z, image.get_frame(frame).get_slab(z, std::min(slab_depth, header.size.z - z)));
    }
  }
  return image;
}

Image read_image(const fs::path& path, const ReadOptions& options, const ProgressCallbacks& progress) {
  return read_image(*open_reader(path, options, progress), progress);
}

void report_series(const Reader& reader, const ProgressCallbacks& progress) {
  const DatasetInfo& info = reader.get_dataset_info();
  if (info.series.empty()) return;
  const Series& selected = *info.get_selected_series();
  progress.report_notice(
      std::format("{}: series {} is {}", reader.get_path().string(), selected.number, selected.description));
}

std::string read_attachment(const fs::path& path) {
  return io::run_with_path_context(path, [&] {
    const bool is_png = fs::is_regular_file(path) && io::File::open(path).read_string(0, 4) == "\x89PNG";
    return is_png ? io::read_png_attachment(path) : "";
  });
}

}  // namespace clearslice
