#include <algorithm>
#include <format>
#include <set>

#include "core/base/parallel.hpp"
#include "core/io/base/exif.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/formats/dicom/series.hpp"
#include "core/io/formats/factories.hpp"
#include "core/io/formats/image_sequence/slice_names.hpp"

namespace clearslice::io {
namespace {

constexpr int max_search_depth = 5;  // a scanner export nests patient, study and series directories
constexpr std::size_t max_nested_files = 100'000;

std::string format_shape(const Header& header) {
  return std::format("{} x {} {}{}", header.size.x, header.size.y, to_name(header.encoding.type),
                     header.channel_count > 1 ? std::format(" with {} channels", header.channel_count) : "");
}

class ImageSequenceDecoder : public PlaneDecoder {
 public:
  ImageSequenceDecoder(const fs::path& directory, const NamedStack& stack, DatasetInfo info, const DatasetInfo& first,
                       const ReadOptions& options, const ProgressCallbacks& progress)
      : slice_header_(first.header) {
    dataset_info = std::move(info);
    dataset_info.header = slice_header_;
    dataset_info.buffer_bytes = first.buffer_bytes;
    dataset_info.format = std::format("folder of {} slices", first.format);
    dataset_info.notices.append_range(first.notices);
    dataset_info.sources.resize(stack.names.size());
    std::vector<std::shared_ptr<const SourceDetails>> file_details(stack.names.size());
    parallel_for(std::ssize(stack.names), [&](std::int64_t index) {
      progress.throw_if_cancelled();
      run_with_path_context(stack.names[index], [&] {
        const std::unique_ptr<Decoder> slice = open_slice(directory / stack.names[index], stack.names[0]);
        dataset_info.sources[index] = slice->dataset_info.sources[0];
        file_details[index] = slice->dataset_info.header.source_details;
      });
    });
    stack_planes(stack.axes, options.axes);
    collect_details(file_details);
    if (!stack.name_before_gap.empty())
      dataset_info.notices.emplace_back(
          std::format("the file numbers skip after {}; slices may be missing", stack.name_before_gap));
  }

 private:
  // The stack inherits the first file's details. `slices` keeps each file's details, for output to a directory.
  void collect_details(const std::vector<std::shared_ptr<const SourceDetails>>& file_details) {
    Header& header = dataset_info.header;
    const auto details = std::make_shared<SourceDetails>(get_details(slice_header_));
    if (header.channel_count != slice_header_.channel_count) *details = {.items = details->items};
    for (int frame = 0; frame < header.frame_count && header.channel_count == slice_header_.channel_count; ++frame) {
      for (int z = 0; z < header.size.z; ++z) details->slices.push_back(file_details[get_plane_index(frame, z, 0)]);
    }
    header.source_details = details;
  }

  std::unique_ptr<Decoder> open_slice(const fs::path& path, const std::string& first_name) const {
    std::unique_ptr<Decoder> decoder = open_file(path, {});
    const Header& header = decoder->dataset_info.header;
    if (header.is_volume() || header.frame_count > 1) {
      throw Error({Remedy::Kind::set_output_directory},
                  "the file has {} slices and {} frames instead of one image; open it by its own path", header.size.z,
                  header.frame_count);
    }
    if (header.size != slice_header_.size || header.channel_count != slice_header_.channel_count ||
        !header.encoding.has_same_values(slice_header_.encoding)) {
      throw Error("this slice's size or type differs: it is {}, and {} is {}", format_shape(header), first_name,
                  format_shape(slice_header_));
    }
    return decoder;
  }

  void read_plane(std::int64_t plane, int y_begin, const MutableVolumeView& destination) override {
    const SourceFile& source = dataset_info.sources[plane];
    run_with_path_context(source.path.filename(), [&] {
      check_unchanged(source);
      open_slice(source.path, "the first")
          ->read(0, {{0, y_begin, 0}, {destination.size.x, y_begin + destination.size.y, 1}}, destination);
      check_unchanged(source);
    });
  }

  Header slice_header_;
};

std::unique_ptr<Decoder> open_image_sequence(const fs::path& directory, const std::vector<std::string>& names,
                                             const ReadOptions& options, const ProgressCallbacks& progress) {
  DatasetInfo info;
  std::string_view reason_for_frames;
  std::vector<NamedStack> stacks = group_by_name(names);
  if (stacks[0].names.size() > 1) {
    const auto unmatched =
        std::ranges::find_if(stacks, [](const NamedStack& stack) { return stack.names.size() == 1; });
    if (unmatched != stacks.end()) {
      info.notices.emplace_back(std::format(
          "{}{} not named like the slices, and not read", unmatched->names[0],
          unmatched + 1 == stacks.end() ? " is" : std::format(" and {} more are", stacks.end() - unmatched - 1)));
    }
    stacks.erase(unmatched, stacks.end());
  } else if (names.size() > 1) {
    stacks = {{.pattern = "*", .names = names, .axes = {{'t', std::ssize(names)}}}};
    std::ranges::sort(stacks[0].names, is_less_in_natural_order);
    reason_for_frames = "are not numbered";
  }
  std::vector<Series> series(stacks.size());
  std::ranges::transform(stacks, series.begin(), [](const NamedStack& stack) {
    return Series{.id = stack.pattern, .description = std::format("{}, {} images", stack.pattern, stack.names.size())};
  });
  NamedStack& stack = stacks[select_series(info, series, options)];

  const auto first = run_with_path_context(stack.names[0], [&] { return open_file(directory / stack.names[0], {}); });
  // A multi-file OME-TIFF describes all files of its set.
  if (first->dataset_info.sources.size() >= names.size()) return open_file(directory / stack.names[0], options);
  if (is_photograph(get_details(first->dataset_info.header)) && stack.axes.size() == 1 && stack.axes[0].role == 'z') {
    stack.axes[0].role = 't';
    reason_for_frames = "are photographs";
  }
  if (!reason_for_frames.empty() && options.axes.empty()) add_independent_frames_notice(info, reason_for_frames);
  return std::make_unique<ImageSequenceDecoder>(directory, stack, std::move(info), first->dataset_info, options,
                                                progress);
}

bool is_hidden(const fs::path& path) { return path.filename().string().starts_with('.'); }

// Lists the non-hidden files, descending `max_depth` levels. Returns nullopt if a recursive search finds more than
// max_nested_files.
std::optional<std::vector<fs::path>> list_files(const fs::path& directory, int max_depth) {
  std::vector<fs::path> files;
  using Iterator = fs::recursive_directory_iterator;
  for (Iterator entry(directory,
                      max_depth > 0 ? fs::directory_options::skip_permission_denied : fs::directory_options::none);
       entry != Iterator(); ++entry) {
    if (entry.depth() >= max_depth || is_hidden(*entry)) entry.disable_recursion_pending();
    // A broken symlink may be a slice, so it is listed in order to be reported as an error.
    if (!is_hidden(*entry) && (entry->is_regular_file() || (!entry->exists() && has_image_extension(*entry))))
      files.push_back(*entry);
    if (max_depth > 0 && files.size() > max_nested_files) return {};
  }
  std::ranges::sort(
      files, [](const fs::path& a, const fs::path& b) { return is_less_in_natural_order(a.string(), b.string()); });
  return files;
}

std::vector<DicomFile> scan_dicom_files(const std::vector<fs::path>& paths, const fs::path& directory,
                                        const ProgressCallbacks& progress) {
  std::vector<std::optional<DicomFile>> found(paths.size());
  parallel_for(std::ssize(paths), [&](std::int64_t index) {
    progress.throw_if_cancelled();
    const fs::path& path = paths[index];
    run_with_path_context(path.lexically_relative(directory), [&] {
      const std::string extension = get_lower_case_extension(path);
      if (has_slice_extension(path) || to_lower(path.filename().string()).starts_with("dicomdir")) return;
      if (extension == ".dcm" || extension == ".ima" || has_dicom_signature(File::open(path).read_string(0, 132)))
        found[index] = scan_dicom(path);
    });
  });
  // A file that is truncated before its DICOM signature can only be recognised by the pattern of its name.
  const auto remove_digits = [](const fs::path& path) {
    std::string name = path.string();
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    return name;
  };
  std::set<std::string> patterns;
  std::vector<DicomFile> images;
  for (std::optional<DicomFile>& file : found) {
    if (!file) continue;
    patterns.insert(remove_digits(file->source.path));
    images.push_back(std::move(*file));
  }
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (found[i] || !patterns.contains(remove_digits(paths[i])) || fs::file_size(paths[i]) > 512) continue;
    throw Error("{}: the file is empty or truncated ({} bytes)", paths[i].lexically_relative(directory).string(),
                fs::file_size(paths[i]));
  }
  return images;
}

}  // namespace

std::unique_ptr<Decoder> open_directory(const fs::path& directory, const ReadOptions& options,
                                        const ProgressCallbacks& progress) {
  if (options.raw != RawLayout()) throw UsageError("a raw layout requires a file as input, not a directory");
  const std::vector<fs::path> files = *list_files(directory, 0);
  std::vector<std::string> slice_names;
  for (const fs::path& path : files) {
    if (has_slice_extension(path)) slice_names.push_back(path.filename().string());
  }
  std::vector<DicomFile> images = scan_dicom_files(files, directory, progress);
  // A scanner export may have logos and thumbnails next to the subdirectories that hold the DICOM images.
  constexpr std::size_t max_thumbnail_count = 8;
  const std::size_t sequence_length = slice_names.empty() ? 0 : group_by_name(slice_names)[0].names.size();
  const bool has_dicomdir =
      std::ranges::any_of(files, [](const fs::path& path) { return to_lower(path.filename().string()) == "dicomdir"; });
  if (images.empty() && (has_dicomdir || sequence_length <= max_thumbnail_count)) {
    const std::optional<std::vector<fs::path>> nested = list_files(directory, max_search_depth);
    if (!nested && slice_names.empty())
      throw Error("the directory holds no images, and its subdirectories exceed the search limit of {} files",
                  max_nested_files);
    if (nested) images = scan_dicom_files(*nested, directory, progress);
    if (!has_dicomdir && images.size() < sequence_length) images.clear();
  }
  if (!images.empty()) return open_dicom(std::move(images), options);
  if (!slice_names.empty()) return open_image_sequence(directory, slice_names, options, progress);
  throw Error("the directory holds no DICOM images and no slices in TIFF, PNG, JPEG, BMP or OpenEXR format");
}

}  // namespace clearslice::io
