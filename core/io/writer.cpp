#include "core/io/writer.hpp"

#include <algorithm>
#include <format>

#include "core/base/text.hpp"
#include "core/image/convert.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/chunked/encoder.hpp"
#include "core/io/formats/dicom/series.hpp"
#include "core/io/output_directory.hpp"
#include "core/io/output_store.hpp"
#include "core/io/writable_formats.hpp"

namespace clearslice {

namespace fs = std::filesystem;

struct Writer::State {
  fs::path path;
  Header header;  // has the output encoding
  WriteOptions options;
  std::vector<Diagnostic> notices;
  ProgressCallbacks notice_collector{.on_notice = [this](const Diagnostic& notice) { notices.push_back(notice); }};
  std::optional<OutputFile> file;
  std::optional<io::OutputDirectory> directory;
  std::optional<io::OutputStore> store;
  std::unique_ptr<io::Encoder> encoder;
  std::int64_t row = 0;  // the next row to write, indexed across all slices and frames
  std::int64_t end_row = 0;

  double source_opaque_alpha = 1;

  fs::path get_staged_path() const {
    if (file) return file->get_staged_path();
    return store ? store->get_staged_path() : directory->get_staged_path();
  }

  void write(const VolumeView& slab) {
    const std::int64_t slice = row / header.size.y;
    const glm::ivec3 begin(0, row % header.size.y, slice % header.size.z);
    const std::int64_t row_count = std::int64_t{slab.size.y} * slab.size.z;
    const bool has_whole_rows = slab.size.x == header.size.x && (slab.size.z == 1 || slab.size.y == header.size.y);
    if (!has_whole_rows || slab.channel_count != header.channel_count || row + row_count > end_row ||
        !make_box(header.size).contains({begin, begin + slab.size})) {
      throw Error("slab of size {} with {} channels at {} does not fit image size {} with {} channels",
                  io::format_vector(slab.size), slab.channel_count, io::format_vector(begin),
                  io::format_vector(header.size), header.channel_count);
    }
    encoder->write(static_cast<int>(slice / header.size.z), begin, slab);
    row += row_count;
  }
};

Writer::Writer(const fs::path& path, const Header& header, const WriteOptions& options,
               const ProgressCallbacks& progress)
    : state_(std::make_unique<State>(path, header, options)) {
  State& state = *state_;
  state.options.description = to_single_line(options.description);
  const std::int64_t slice_count = std::int64_t{header.size.z} * header.frame_count;
  state.row = (options.partition ? options.partition->begin : 0) * header.size.y;
  state.end_row = (options.partition ? options.partition->end : slice_count) * header.size.y;

  const io::WritableFormat* format = nullptr;
  const bool is_store = io::is_store_output(path, options);
  bool is_directory = false;
  io::run_with_path_context(path, [&] {
    is_directory = !is_store && (!path.has_extension() || fs::is_directory(path));
    if (is_directory && io::find_format(path.filename().string()) && get_lower_case_extension(path) != ".dcm") {
      throw Error("the path is a directory, but its extension requires a file");
    }
    format = &io::select_format(path, is_directory, header, options);
    if (!is_directory && format->make_encoder == io::make_dicom_encoder && io::count_dicom_files(header) > 1) {
      is_directory = true;
      state.notice_collector.report_notice("the output is a directory, because the DICOM series has multiple files");
    }
    if (!is_directory && slice_count > 1 && !(format->capabilities & io::stacks)) {
      throw Error({Remedy::Kind::set_output_format, std::string(format->id.extension)},
                  "{} holds one image, not {}, unlike .tif and .nii.gz", format->id.name, slice_count);
    }
    state.source_opaque_alpha = options.opaque_alpha.value_or(get_opaque_alpha(header.encoding.type));
    if (!options.type && options.preferred_type && format->supports_type(*options.preferred_type))
      state.options.type = options.preferred_type;
    state.header.encoding = io::select_encoding(*format, header, state.options.type);
    if (is_directory) state.directory.emplace(path, state.options);
    if (is_store) state.store.emplace(path, state.options, slice_count);
  });
  if (!is_directory && !is_store) state.file.emplace(path, options.rules);

  io::run_with_path_context(path, [&] {
    const io::Target target{state.get_staged_path(), format->id.extension,   state.header,
                            state.options,           state.notice_collector, state.file ? &*state.file : nullptr};
    const bool is_dicom = format->make_encoder == io::make_dicom_encoder;
    const auto make_encoder = [&](const io::Target& uniform_target) {
      return is_directory && !is_dicom ? io::make_image_sequence_encoder(uniform_target, format->make_encoder)
                                       : format->make_encoder(uniform_target);
    };
    state.encoder = header.geometry.slice_positions.empty() || is_dicom
                        ? make_encoder(target)
                        : io::make_resampling_encoder(target, make_encoder);
  });
  if (const auto lost = io::list_lost_metadata(*format, header); !lost.empty()) {
    state.notice_collector.report_notice(std::format("this will not keep {}", join(lost, ", ")));
  }
  for (const auto& [text, remedy] : state.notices)
    progress.report_notice(std::format("{}: {}", path.string(), text), remedy);
}

Writer::Writer(Writer&&) noexcept = default;
Writer::~Writer() = default;

const Encoding& Writer::get_encoding() const { return state_->header.encoding; }

std::size_t Writer::get_buffer_bytes() const { return state_->encoder->get_buffer_bytes(); }

void Writer::append(const VolumeView& slab) {
  io::run_with_path_context(state_->path, [&] {
    if (slab.encoding == get_encoding()) return state_->write(slab);
    Image converted(
        {.size = {slab.size.x, slab.size.y, 1}, .channel_count = slab.channel_count, .encoding = get_encoding()});
    for (int z = 0; z < slab.size.z; ++z) {
      const bool changes_alpha = slab.encoding.has_alpha() && slab.encoding.alpha != get_encoding().alpha;
      changes_alpha ? convert_alpha(slab.get_slab(z, 1), state_->source_opaque_alpha, converted.get_frame())
                    : convert_voxels(slab.get_slab(z, 1), converted.get_frame());
      state_->write(converted.get_frame());
    }
  });
}

void Writer::finish() {
  io::run_with_path_context(state_->path, [&] {
    if (state_->row != state_->end_row)
      throw Error("the image is incomplete: writing stopped at row {} of {}", state_->row, state_->end_row);
    state_->encoder->finish();
    if (const auto& hook = state_->options.before_commit) hook(state_->get_staged_path());
    if (state_->directory) state_->directory->commit();
    if (state_->store) state_->store->commit();
  });
  if (state_->file) state_->file->commit();
  state_->directory.reset();
  state_->store.reset();
}

int get_partition_depth(const fs::path& path, const Header& header, const WriteOptions& options) {
  return io::is_store_output(path, options) ? io::choose_chunk_size(header).z : 1;
}

void write_image(const fs::path& path, const Image& image, const WriteOptions& options,
                 const ProgressCallbacks& progress) {
  const Header& header = image.get_header();
  Writer writer(path, header, options, progress);
  const auto slab_depth =
      static_cast<int>(std::max<std::size_t>(1, (32 << 20) / (header.get_frame_bytes() / header.size.z)));
  for (int frame = 0; frame < header.frame_count; ++frame) {
    for (int z = 0; z < header.size.z; z += slab_depth) {
      progress.report_progress((frame + 1.0 * z / header.size.z) / header.frame_count);
      writer.append(image.get_frame(frame).get_slab(z, std::min(slab_depth, header.size.z - z)));
    }
  }
  writer.finish();
}

}  // namespace clearslice
