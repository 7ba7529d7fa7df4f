#pragma once

#include <vector>

#include "core/backend.hpp"
#include "core/image/image.hpp"

namespace clearslice::test {

// Denoises `boxes` of the first frame of `image`, which `volume` holds; without boxes, the whole frame.
inline void denoise_volume(Backend& backend, DeviceVolume& volume, const Image& image, const FilterSettings& settings,
                           std::vector<Box> boxes = {}, const ProgressCallbacks& progress = {}) {
  if (boxes.empty()) boxes = {make_box(image.get_header().size)};
  const DenoiseJob job{{volume.get_source()}, compute_statistics(image.get_frame()), {volume.get_result()}, boxes};
  backend.make_engine()->denoise(*make_method(settings, image.get_header()), job, progress);
  volume.invalidate_result(boxes);
}

inline Image denoise_image(Backend& backend, const Image& image, const FilterSettings& settings,
                           const Encoding& result_encoding = {}, const std::vector<Box>& boxes = {}) {
  const auto volume = backend.load(image.get_frame(), result_encoding);
  denoise_volume(backend, *volume, image, settings, boxes);
  Header header = image.get_header();
  header.encoding = result_encoding;
  Image result(header);
  volume->download(make_box(header.size), result.get_frame());
  return result;
}

}  // namespace clearslice::test
