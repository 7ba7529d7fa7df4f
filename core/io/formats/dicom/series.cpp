#include "core/io/formats/dicom/series.hpp"

#include <algorithm>
#include <format>
#include <glm/geometric.hpp>
#include <map>
#include <mutex>
#include <ranges>
#include <set>

#include "core/image/convert.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/base/source_details.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

using Group = std::vector<const DicomFile*>;

// Whether `a` and `b` belong to one image; a series may also hold localizers, screenshots or separate clips. Parallel
// slices match regardless of their size, so that a slice of the wrong size is reported instead of skipped.
bool is_same_image(const DicomFile& a, const DicomFile& b) {
  const DicomFrame& first = a.frames[0];
  const DicomFrame& second = b.frames[0];
  if (a.cine || b.cine || first.position.has_value() != second.position.has_value()) return false;
  if (!first.position)
    return a.count_stored_frames() + b.count_stored_frames() == 2 && a.rows == b.rows && a.columns == b.columns &&
           a.get_channel_count() == b.get_channel_count();
  return glm::distance((*first.orientation)[0], (*second.orientation)[0]) +
             glm::distance((*first.orientation)[1], (*second.orientation)[1]) <
         2e-3;
}

std::vector<Group> split_series(const Group& files) {
  std::vector<Group> similar_groups;
  for (const DicomFile* file : files) {
    const auto group =
        std::ranges::find_if(similar_groups, [&](const Group& existing) { return is_same_image(*existing[0], *file); });
    (group == similar_groups.end() ? similar_groups.emplace_back() : *group).push_back(file);
  }
  std::vector<Group> contrasts;
  for (const Group& group : similar_groups) {
    const bool is_mixed = has_mixed_contrasts(group);
    std::map<std::string, Group> parts;
    for (const DicomFile* file : group) parts[is_mixed ? get_contrast_name(file->frames[0].keys) : ""].push_back(file);
    contrasts.append_range(parts | std::views::values);
  }
  std::vector<Group> groups;
  for (const Group& group : contrasts) {
    // Split by acquisition number if overlapping acquisitions repeat only some of the positions.
    std::map<double, Group> acquisitions;
    for (const DicomFile* file : group) acquisitions[file->acquisition_number].push_back(file);
    if (2 * acquisitions.size() > group.size() || has_equal_frame_counts(group)) acquisitions = {{0, group}};
    groups.append_range(acquisitions | std::views::values);
  }
  return groups;
}

std::vector<DicomFile> select_files(std::vector<DicomFile> images, DatasetInfo& info, const ReadOptions& options) {
  std::ranges::stable_sort(images, {}, &DicomFile::instance_number);
  std::map<std::string, Group> by_uid;
  std::set<std::tuple<std::string, std::string, double, std::uint64_t, std::array<double, 3>>> seen;
  int duplicate_count = 0;
  for (const DicomFile& file : images) {
    // Some anonymisers give all slices the same UID, so a duplicate must also match in number, size and position.
    const glm::dvec3 position = file.frames[0].position.value_or(glm::dvec3(0));
    const bool is_duplicate = !seen.emplace(file.series_uid, file.instance_uid, file.instance_number,
                                            file.source.size_bytes, std::array{position.x, position.y, position.z})
                                   .second;
    if (is_duplicate && !file.instance_uid.empty()) {
      ++duplicate_count;
    } else {
      by_uid[file.series_uid].push_back(&file);
    }
  }
  if (duplicate_count > 0)
    info.notices.emplace_back(std::format("{} of its files are duplicates, and are not read", duplicate_count));

  struct Candidate {
    Group files;
    Series series;
    std::size_t frame_count = 0;
  };
  std::vector<Candidate> candidates;
  for (const auto& [uid, files] : by_uid) {
    const std::vector<Group> groups = split_series(files);
    for (const auto& [i, group] : std::views::enumerate(groups)) {
      Candidate& candidate = candidates.emplace_back(group);
      for (const DicomFile* file : group) candidate.frame_count += file->frames.size();
      const DicomFile& first = *group[0];
      candidate.series = {.id = groups.size() > 1 ? std::format("{}/{}", uid, i + 1) : uid,
                          .name = first.description,
                          .description = std::format("{}{}{}, {} x {}, {} image{}", first.modality,
                                                     first.description.empty() ? "" : " ", first.description,
                                                     first.get_frame_size().x, first.get_frame_size().y,
                                                     candidate.frame_count, candidate.frame_count > 1 ? "s" : "")};
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::frame_count);
  std::vector<Series> series;
  // All parts of a split series, such as a localizer, share its name. Only the largest part keeps it.
  std::set<std::string> named_uids;
  for (const Candidate& candidate : candidates) {
    series.push_back(candidate.series);
    if (!named_uids.insert(candidate.files[0]->series_uid).second) series.back().name.clear();
  }
  const Group& selected = candidates[select_series(info, series, options)].files;
  std::vector<DicomFile> files;
  for (const DicomFile* file : by_uid[selected[0]->series_uid]) {
    // A corrupt file may lack the position that would assign it to this group.
    const bool is_included =
        std::ranges::contains(selected, file) ||
        (!file->error_message.empty() && !file->frames[0].position && selected[0]->frames[0].position);
    if (is_included) files.push_back(*file);
  }
  return files;
}

// Returns the frames' encoding if all are equal. Otherwise returns a floating-point encoding, in which padding that has
// no common physical value is NaN.
Encoding find_common_encoding(const std::vector<DicomFile>& files) {
  const Encoding first = files[0].get_decoded_encoding(files[0].frames[0]);
  const bool is_wide = std::ranges::any_of(
      files, [](const DicomFile& file) { return !is_exact_in_float(file.frames[0].encoding.type); });
  Encoding common = first.recode(is_wide ? VoxelType::float64 : VoxelType::float32);
  bool are_equal = true;
  for (const DicomFile& file : files) {
    for (const DicomFrame& frame : file.frames) {
      are_equal = are_equal && file.get_decoded_encoding(frame) == first;
      if (file.get_decoded_encoding(frame).recode(common.type).padding != common.padding) common.padding = {};
    }
  }
  return are_equal ? first : common;
}

class DicomDecoder : public PlaneDecoder {
 public:
  DicomDecoder(std::vector<DicomFile> images, const ReadOptions& options, bool is_directory_input)
      : is_directory_input_(is_directory_input) {
    dataset_info.format = "DICOM";
    series_->files = select_files(std::move(images), dataset_info, options);
    const DicomFile& first = series_->files[0];
    for (const DicomFile& file : series_->files) {
      run_with_file_context(file, [&] {
        if (!file.error_message.empty()) throw Error("{}", file.error_message);
      });
    }
    Header& header = dataset_info.header;
    header.size = first.get_frame_size();
    for (const DicomFile& file : series_->files) run_with_file_context(file, [&] { validate_and_add_file(file); });
    header.encoding = find_common_encoding(series_->files);
    header.is_label_map = first.modality == "SEG";
    set_grey_or_colour_channels(header, first.get_channel_count());
    header.display_inverted = first.photometric == "MONOCHROME1";
    header.is_hounsfield = first.modality == "CT" && header.channel_count == 1;
    header.colour_profile = first.colour_profile;
    if (header.channel_count == 1) header.display_range = series_->files[series_->files.size() / 2].window;
    stack_planes(arrange_planes(*series_, options, dataset_info), options.axes);
    dataset_info.buffer_bytes = header.get_frame_bytes() / header.size.z * first.mosaic_grid.x * first.mosaic_grid.y;
    header.source_details = std::make_shared<SourceDetails>(
        SourceDetails{.items = {{"the DICOM attributes", "dcm"}}, .geometry = header.geometry, .dicom = series_});
  }

 private:
  void run_with_file_context(const DicomFile& file, const std::function<void()>& work) const {
    is_directory_input_ ? run_with_path_context(file.source.path.filename(), work) : work();
  }

  void validate_and_add_file(const DicomFile& file) {
    const DicomFile& first = series_->files[0];
    if (file.columns != first.columns || file.rows != first.rows || file.mosaic_grid != first.mosaic_grid ||
        file.get_channel_count() != first.get_channel_count()) {
      throw Error("this slice's size differs: it is {} x {}, and {} is {} x {}", file.columns, file.rows,
                  first.source.path.filename().string(), first.columns, first.rows);
    }
    const glm::dvec2 spacing = first.frames[0].spacing.value_or(glm::dvec2(1));
    for (const DicomFrame& frame : file.frames) {
      if (frame.position && glm::distance(frame.spacing.value_or(spacing), spacing) > 1e-3 * spacing.x) {
        throw Error("this slice's pixel spacing {:g} x {:g} differs from {:g} x {:g} in {}", frame.spacing->x,
                    frame.spacing->y, spacing.x, spacing.y, first.source.path.filename().string());
      }
    }
    if (is_directory_input_) dataset_info.sources.push_back(file.source);
  }

  void read_plane(std::int64_t index, int y_begin, const MutableVolumeView& destination) override {
    const DicomSeries::Plane& plane = series_->planes[index];
    const DicomFile& file = series_->files[plane.file];
    run_with_file_context(file, [&] {
      check_unchanged(file.source);
      const Encoding stored = file.get_decoded_encoding(series_->get_frame(plane));
      if (stored == destination.encoding && destination.size == file.get_stored_size())
        return decode_frame(file, plane.frame, destination);
      Image slice({.size = file.get_frame_size(), .channel_count = destination.channel_count, .encoding = stored});
      if (file.is_mosaic()) {
        copy_box(decode_mosaic(file)->get_frame(), file.get_tile(plane.frame), slice.get_frame());
      } else {
        decode_frame(file, plane.frame, slice.get_frame());
      }
      convert_voxels(get_rows(slice.get_frame(), y_begin, destination.size.y), destination);
    });
  }

  // The slices of a volume are read together, so one cached mosaic is enough.
  std::shared_ptr<const Image> decode_mosaic(const DicomFile& file) {
    const std::scoped_lock lock(mosaic_mutex_);
    if (mosaic_file_ != &file) {
      const auto image = std::make_shared<Image>(Header{.size = file.get_stored_size(),
                                                        .channel_count = file.get_channel_count(),
                                                        .encoding = file.get_decoded_encoding(file.frames[0])});
      decode_frame(file, 0, image->get_frame());
      mosaic_ = image;
      mosaic_file_ = &file;
    }
    return mosaic_;
  }

  std::mutex mosaic_mutex_;
  const DicomFile* mosaic_file_ = nullptr;
  std::shared_ptr<const Image> mosaic_;
  std::shared_ptr<DicomSeries> series_ = std::make_shared<DicomSeries>();
  bool is_directory_input_;
};

}  // namespace

std::unique_ptr<Decoder> open_dicom(std::vector<DicomFile> images, const ReadOptions& options) {
  return std::make_unique<DicomDecoder>(std::move(images), options, true);
}

std::unique_ptr<Decoder> open_dicom_file(const fs::path& path, const ReadOptions& options) {
  std::optional<DicomFile> image = scan_dicom(path);
  if (!image) throw Error("the DICOM file holds no image; for a DICOMDIR, open its directory");
  return std::make_unique<DicomDecoder>(std::vector{std::move(*image)}, options, false);
}

bool is_derived_from_dicom(const Header& header) {
  const auto& details = header.source_details;
  if (!details || !details->dicom || details->geometry != header.geometry) return false;
  const DicomFile& first = details->dicom->files[0];
  const std::optional<DicomSeries::Crop>& crop = details->dicom->crop;
  return glm::ivec2(header.size) == (crop ? crop->size : glm::ivec2(first.get_frame_size())) &&
         header.channel_count == first.get_channel_count() &&
         std::int64_t{header.size.z} * header.frame_count == std::ssize(details->dicom->planes);
}

std::shared_ptr<const DicomSeries> crop_series(const Header& header, const Box& box) {
  if (!is_derived_from_dicom(header) || !header.geometry.is_patient_space) return {};
  const DicomSeries& source = *header.source_details->dicom;
  const auto series = std::make_shared<DicomSeries>();
  for (const auto& [index, plane] : std::views::enumerate(source.planes)) {
    const DicomFile& file = source.files[plane.file];
    if (file.frames.size() > 1 || !file.frames[0].position) return {};
    if (index % header.size.z < box.begin.z || index % header.size.z >= box.end.z) continue;
    series->planes.push_back({series->files.size()});
    series->files.push_back(file);
  }
  series->crop = {box.size(), header.geometry.to_world({box.begin.x, box.begin.y, 0}) - header.geometry.to_world({})};
  return series;
}

std::int64_t count_dicom_files(const Header& header) {
  return is_derived_from_dicom(header) ? std::ssize(header.source_details->dicom->files)
                                       : std::int64_t{header.size.z} * header.frame_count;
}

}  // namespace clearslice::io
