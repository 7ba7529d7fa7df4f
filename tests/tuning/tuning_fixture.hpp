#pragma once

#include "core/cpu/denoise/engine.hpp"
#include "core/denoise/tuning/auto_settings.hpp"
#include "core/noise/estimation.hpp"

namespace clearslice::test {

inline std::shared_ptr<const NoiseModel> estimate_model(const Image& image) {
  return std::make_shared<NoiseModel>(estimate_noise(image.get_header(), read_samples(image)));
}

inline FilterSettings tune_settings(const Image& image, const FilterSettings& given = {},
                                    const ProgressCallbacks& progress = {}) {
  return complete_settings(given, {image.get_header(), read_samples(image), estimate_model(image)}, progress);
}

inline Image denoise_image(const Image& image, const FilterSettings& settings) {
  Image result(image.get_header());
  const Box full_box = make_box(image.get_header().size);
  cpu::Engine().denoise(
      *make_method(settings, image.get_header(), estimate_model(image)),
      {{image.get_frame()}, compute_statistics(image.get_frame()), {result.get_frame()}, {&full_box, 1}}, {});
  return result;
}

}  // namespace clearslice::test
