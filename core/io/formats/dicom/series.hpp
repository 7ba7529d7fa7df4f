#pragma once

#include "core/io/base/decoder.hpp"
#include "core/io/formats/dicom/file.hpp"

namespace clearslice::io {

// The source files of an image, and the mapping from its slices to their frames.
struct DicomSeries {
  struct Plane {
    std::size_t file = 0;
    int frame = 0;
  };

  std::vector<DicomFile> files;
  std::vector<Plane> planes;  // z varies fastest, then time

  // The part of each frame that a cropped output keeps.
  struct Crop {
    glm::ivec2 size;
    glm::dvec3 shift;  // of the first pixel, in patient coordinates
  };
  std::optional<Crop> crop;

  const DicomFrame& get_frame(const Plane& plane) const { return files[plane.file].frames[plane.frame]; }
};

// Groups `images` into series, and opens the one that `options.series` selects.
std::unique_ptr<Decoder> open_dicom(std::vector<DicomFile> images, const ReadOptions& options);

// Fills `series.planes` from `series.files`, and sets the geometry and time step in `info`. Returns the planes' axes.
Axes arrange_planes(DicomSeries& series, const ReadOptions& options, DatasetInfo& info);
// Whether all slice positions have the same number of frames.
bool has_equal_frame_counts(const std::vector<const DicomFile*>& files);
// Whether the set of contrasts differs between slice positions.
bool has_mixed_contrasts(const std::vector<const DicomFile*>& files);
// Returns a key that is equal for frames of the same contrast.
std::string get_contrast_name(const FrameKeys& keys);

// Whether `header` comes from DICOM with its shape and geometry unchanged, so that the source's attributes apply.
bool is_derived_from_dicom(const Header& header);
// The source files of the voxels in `box`. It is null unless each file has one frame, at a position in patient space.
std::shared_ptr<const DicomSeries> crop_series(const Header& header, const Box& box);
std::int64_t count_dicom_files(const Header& header);

}  // namespace clearslice::io
