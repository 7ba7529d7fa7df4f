#pragma once

#include <gmock/gmock.h>

#include "core/base/random.hpp"
#include "core/image/boxes.hpp"
#include "core/noise/noise_model.hpp"
#include "pipeline/extra_inputs.hpp"
#include "pipeline/filtered_block.hpp"
#include "tests/support/images.hpp"

namespace clearslice::test {

MATCHER_P(is_near_or_both_nan, tolerance, "") {
  const auto [actual, expected] = arg;
  return std::abs(actual - expected) <= tolerance || (std::isnan(actual) && std::isnan(expected));
}

inline std::shared_ptr<const Image> make_steps_with_noise(const Header& header) {
  return std::make_shared<Image>(make_image(header, [i = 0](glm::ivec3 index, int) mutable {
    return 100 + 40 * ((index.x / 9 + index.y / 7) % 2) + 10 * generate_normal(i++);
  }));
}

// Poisson noise with a gain of 1, up to about 2000 counts.
inline NoiseModel make_photon_model(int channel_count) {
  Curve curve;
  for (int knot = 0; knot < 28; ++knot)
    curve.knots.push_back({0.5 * std::pow(1.36, knot), std::sqrt(0.5 * std::pow(1.36, knot))});
  return {std::vector(channel_count, ChannelNoise{10, curve})};
}

// The physical result in `box` of `frame`, from a block that holds only that box and its halo.
inline std::vector<double> denoise_box(const std::shared_ptr<Backend>& backend,
                                       const std::shared_ptr<const Image>& image, const FilterSettings& settings,
                                       const NoiseModel& noise = {}, int frame = 0, std::optional<Box> box = {}) {
  const Header& header = image->get_header();
  const std::unique_ptr<Reader> reader = open_reader(image);
  const auto method =
      make_method(settings, header, std::make_shared<NoiseModel>(noise), open_extra_inputs(*reader, settings));
  const Box core = box.value_or(make_box(header.size));
  const Encoding encoding = get_unrounded_encoding(header.encoding, settings.precision);
  FilteredBlock block(read_block(*reader, frame, core.expand_by(method->get_halo()).clip_to(make_box(header.size)), {}),
                      backend, encoding);
  block.denoise(*method, {&core, 1}, {});
  Image result({.size = core.size(), .channel_count = header.channel_count, .encoding = encoding});
  block.download(core, result.get_frame());
  return get_physical_values(result.get_frame());
}

// The part of `values`, which are those of a frame of `image`, that lies in `box`.
inline std::vector<double> crop_values(std::span<const double> values, const Image& image, const Box& box) {
  std::vector<double> part;
  for_each_voxel(box, [&](glm::ivec3 index) {
    part.append_range(values.subspan(image.get_frame().get_offset(index), image.get_header().channel_count));
  });
  return part;
}

}  // namespace clearslice::test
