#include <hwy/targets.h>
// RapidCheck's templates use std::aligned_storage, which C++23 deprecates.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <rapidcheck.h>
#pragma GCC diagnostic pop

#include "core/base/random.hpp"
#include "core/image/boxes.hpp"
#include "cuda/backend.hpp"
#include "tests/denoise/reference.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/images.hpp"

namespace clearslice::test {
namespace {

int generate_int(int low, int high) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1)); }
bool is_one_in(int n) { return generate_int(1, n) == n; }
template <class T>
T pick_element(std::initializer_list<T> choices) {
  return choices.begin()[generate_int(0, static_cast<int>(choices.size()) - 1)];
}

Header generate_header() {
  const glm::ivec3 size =
      is_one_in(2) ? glm::ivec3(generate_int(1, 30), generate_int(1, 14), generate_int(2, 9))
                   : glm::ivec3(is_one_in(4) ? 4 * generate_int(60, 80) : generate_int(1, 70), generate_int(1, 40), 1);
  const VoxelType type = is_one_in(2) ? VoxelType::float32 : static_cast<VoxelType>(generate_int(0, 9));
  Header header = make_image_header(size, type, pick_element({1, 1, 1, 2, 3, 3, 4, 6}));
  header.encoding.alpha = header.channel_count > 1 && is_one_in(4) ? Alpha::straight : Alpha::none;
  if (is_integer(type) && is_one_in(3))
    header.encoding = {type, pick_element({2.0, -0.37}), pick_element({-1024.0, 0.0})};
  if (is_one_in(3))
    header.geometry = {.spacing = {pick_element({0.5, 0.7}), 0.5, pick_element({0.4, 1.25})}, .unit = LengthUnit::mm};
  if (size.z > 2 && is_one_in(4)) {
    std::vector<double>& positions = header.geometry.slice_positions = {0};
    while (std::ssize(positions) < size.z) positions.push_back(positions.back() + pick_element({0.75, 1.0, 2.5}));
    header.geometry.spacing.z = positions.back() / (size.z - 1);
  }
  return header;
}

// Noisy steps that fit every stored type.
Image generate_image(const Header& header) {
  const bool has_invalid = !is_integer(header.encoding.type) && is_one_in(3);
  std::uint64_t counter = generate_int(0, 1 << 30);
  return make_image(header, [&](glm::ivec3 index, int channel) -> double {
    if (has_invalid && generate_uniform(counter++) < 0.03) return std::array{NAN, INFINITY, -INFINITY}[counter % 3];
    return header.encoding.to_physical(41 + 40 * ((index.x / 7 + index.y / 5 + index.z / 3 + channel) % 2) +
                                       8 * generate_normal(counter++));
  });
}

FilterSettings generate_settings(const Header& header) {
  FilterSettings settings{.shape = pick_element({WindowShape::ball, WindowShape::box}),
                          .iterations = pick_element({1, 1, 2, 3}),
                          .per_slice = is_one_in(6),
                          .precision = is_one_in(8) ? Precision::double_ : Precision::single};
  if (is_one_in(2)) settings.channels = pick_element({ChannelMode::joint, ChannelMode::separate});
  const bool uses_lists = get_channel_mode(settings, header) == ChannelMode::separate && is_one_in(2);
  const bool guided = is_one_in(3);
  for (int entry = 0; entry < (uses_lists ? header.count_signal_channels() : 1); ++entry) {
    settings.sigma_space.push_back({generate_int(3, header.is_volume() ? 14 : 40) / 10.0});
    settings.sigma_range.push_back(pick_element({4.0, 12.0, 30.0, 1e5}));
    if (guided) settings.sigma_guide.push_back({generate_int(0, 12) / 10.0});
  }
  if (is_one_in(2)) settings.radius = Length{generate_int(0, header.is_volume() ? 10 : 26) / 2.0};
  return settings;
}

Encoding generate_result_encoding(const Header& header, const FilterSettings& settings) {
  if (is_one_in(2)) return header.encoding;
  const bool uses_double = settings.precision == Precision::double_ || header.encoding.type == VoxelType::float64;
  return {uses_double ? VoxelType::float64 : VoxelType::float32};
}

void check_property(int case_count, const std::function<void()>& property) {
  const rc::detail::TestParams parameters{
      .seed = 7, .maxSuccess = case_count, .maxSize = 100, .maxDiscardRatio = 1, .disableShrinking = true};
  const auto result = rc::detail::checkTestable([&] { property(); }, rc::detail::TestMetadata{}, parameters);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

void check_random_filter(Backend& backend, const std::function<std::vector<Box>(glm::ivec3 size)>& make_boxes) {
  const Header header = generate_header();
  const FilterSettings settings = generate_settings(header);
  const Image image = generate_image(header);
  const Encoding result = generate_result_encoding(header, settings);
  const auto comparison = matches_reference(backend, image, settings, result, make_boxes(header.size));
  if (!comparison) RC_FAIL(comparison.message());
}

std::vector<Box> make_whole_boxes(glm::ivec3 size) { return {make_box(size)}; }

// A noisy step from 100 to 60000. In floating point, some voxels far from the step are NaN.
Image make_tall_step(glm::ivec3 size, VoxelType type, double noise_sigma) {
  std::uint64_t counter = 0;
  return make_image(make_image_header(size, type), [&](glm::ivec3 index, int) {
    if (++counter % 31 == 0 && index.x < 5 && !is_integer(type)) return double{NAN};
    return (index.x < 20 ? 100 : 60000) + 2 * noise_sigma * generate_normal(counter);
  });
}

class FilterProperty : public BackendFixture {};
CLEARSLICE_ON_EACH_BACKEND(FilterProperty);

TEST_P(FilterProperty, MatchesTheReference) {
  check_property(300, [&] { check_random_filter(*backend, make_whole_boxes); });
}

TEST_P(FilterProperty, MatchesTheReferenceWithInvalidVoxels) {
  check_property(120, [&] {
    Header header = generate_header();
    if (header.has_alpha() && is_one_in(2)) header.encoding.alpha = Alpha::premultiplied;
    if (is_one_in(2)) header.encoding.padding = {pick_element({0.0, 3.0}), 3};
    FilterSettings settings = generate_settings(header);
    const double background = header.encoding.to_physical(120);
    if (is_one_in(2)) settings.mask_value = background;
    const std::uint64_t seed = generate_int(0, 1 << 30);
    std::uint64_t counter = seed;
    const Image image = make_image(header, [&](glm::ivec3 index, int channel) {
      const double draw = generate_uniform(seed + index.x + 1000 * index.y + 100'000 * index.z);
      if (channel == header.count_signal_channels())
        return draw < 0.1 ? 0 : std::min(get_opaque_alpha(header.encoding.type), 0x1p52) * (draw < 0.5 ? 0.9 : 1);
      if (draw > 0.85) return background;
      return header.encoding.to_physical(generate_uniform(counter++) < 0.1 ? 3 : 30 + 20 * generate_uniform(counter++));
    });
    RC_PRE(!header.has_alpha() || get_type_size(header.encoding.type) < 8 || header.encoding.alpha == Alpha::straight);
    const auto comparison = matches_reference(*backend, image, settings, generate_result_encoding(header, settings),
                                              make_whole_boxes(header.size));
    if (!comparison) RC_FAIL(comparison.message());
  });
}

TEST_P(FilterProperty, AValidVoxelNeverBecomesPadding) {
  Header header = make_image_header({16, 16, 1}, VoxelType::int16);
  header.encoding.padding = {0, 0};
  const Image image = make_image(header, [](glm::ivec3 index, int) { return (index.x + index.y) % 2 == 0 ? -5 : 5; });
  const std::vector<double> result = run_filter(*backend, image, {{{3}}, {1e4}}, header.encoding);
  EXPECT_EQ(std::ranges::count(result, 0), 0);
  EXPECT_EQ(result[8 * 16 + 8], -1);
  EXPECT_EQ(result[8 * 16 + 9], 1);
}

// On a GPU, a window of this size uses one thread block for each voxel.
TEST_P(FilterProperty, MatchesTheReferenceWithALargeWindowInDouble) {
  for (const int channels : {1, 5}) {
    std::uint64_t counter = 0;
    const Image image = make_image(make_image_header({5, 4, 3}, VoxelType::float64, channels),
                                   [&](glm::ivec3, int) { return generate_normal(counter++); });
    EXPECT_TRUE(matches_reference(*backend, image,
                                  {.sigma_space = {{14}}, .sigma_range = {2}, .channels = ChannelMode::joint},
                                  image.get_header().encoding));
  }
}

// An outlier's neighbours all have small weights, and nearly equal terms round in the same direction.
TEST_P(FilterProperty, MatchesTheReferenceWithALargeWindowInFloat) {
  for (const auto& [size, radius] : {std::pair{glm::ivec3(9, 8, 1), 490.0}, {{5, 4, 3}, 45.0}}) {
    for (const double outlier : {1.0, 5.0}) {
      const Image image = make_image(make_image_header(size),
                                     [&](glm::ivec3 index, int) { return index.x == 3 && index.y == 2 ? outlier : 0; });
      const FilterSettings settings{
          .sigma_space = {{10 * radius}}, .sigma_range = {1}, .radius = Length{radius}, .shape = WindowShape::box};
      EXPECT_TRUE(matches_reference(*backend, image, settings, {}));
    }
  }
}

// On the CPU, the sizes span several tiles, and the rows of 1,000 channels are too large for any.
TEST_P(FilterProperty, MatchesTheReferenceWithManyJointChannels) {
  for (const auto& [size, channels] : {std::pair{glm::ivec3(150, 9, 1), 5},
                                       {{37, 6, 1}, 7},
                                       {{20, 3, 4}, 8},
                                       {{70, 40, 4}, 9},
                                       {{21, 1, 7}, 12},
                                       {{9, 21, 1}, 16},
                                       {{3, 60, 5}, 33},
                                       {{6, 7, 1}, 200},
                                       {{4, 3, 3}, 1000}}) {
    std::uint64_t counter = 0;
    const Image image = make_image(make_image_header(size, VoxelType::float32, channels), [&](glm::ivec3, int) {
      return ++counter % (23 * channels + 1) == 0 ? NAN : generate_normal(counter);
    });
    for (const double guide : {0.0, 0.7}) {
      FilterSettings settings{.sigma_space = {{channels < 100 ? 0.8 : 1.6}},
                              .sigma_range = {std::sqrt(channels)},
                              .sigma_guide = {{guide}},
                              .channels = ChannelMode::joint};
      EXPECT_TRUE(matches_reference(*backend, image, settings, {}, make_whole_boxes(size))) << channels;
      if (count_voxels(size) > 1000) continue;
      settings.precision = Precision::double_;
      EXPECT_TRUE(matches_reference(*backend, image, settings, {VoxelType::float64})) << channels;
    }
  }
}

TEST_P(FilterProperty, MatchesTheReferenceOnPhotographs) {
  check_property(40, [&] {
    Header header =
        make_image_header({generate_int(1, 200), generate_int(1, 40), 1}, VoxelType::uint8, generate_int(3, 4));
    header.encoding.alpha = header.channel_count == 4 ? Alpha::straight : Alpha::none;
    std::uint64_t counter = generate_int(0, 1 << 30);
    const double spread = pick_element({20.0, 255.0});
    const Image image = make_image(header, [&](glm::ivec3, int) { return 255 - spread * generate_uniform(counter++); });
    const FilterSettings settings{.sigma_space = {{generate_int(3, 50) / 10.0}},
                                  .sigma_range = {pick_element({3.0, 12.0, 25.0, 90.0})},
                                  .sigma_guide = {{spread < 100 && is_one_in(2) ? 0.7 : 0}},
                                  .channels = ChannelMode::joint};
    const auto comparison =
        matches_reference(*backend, image, settings, header.encoding, make_whole_boxes(header.size));
    if (!comparison) RC_FAIL(comparison.message());
  });
}

// A float32 guide near 60000 is rounded to 0.004, which is significant beside these values of sigma_range.
TEST_P(FilterProperty, MatchesTheReferenceWithAGuideOnLargeValues) {
  for (const glm::ivec3 size : {glm::ivec3(150, 21, 1), {37, 18, 7}}) {
    for (const VoxelType type : {VoxelType::uint16, VoxelType::float32}) {
      for (const double sigma_range : {12.0, 0.5}) {
        for (const double guide : {0.7, 2.0}) {
          const FilterSettings settings{.sigma_space = {{1.2}}, .sigma_range = {sigma_range}, .sigma_guide = {{guide}}};
          EXPECT_TRUE(matches_reference(*backend, make_tall_step(size, type, sigma_range), settings, {},
                                        make_whole_boxes(size)));
        }
      }
    }
  }
}

// Together the sizes exceed the blur's tile size along each axis.
TEST_P(FilterProperty, MatchesTheReferenceWithAGuideOfAnyLength) {
  for (const glm::ivec3 size : {glm::ivec3(1100, 11, 1), {9, 270, 1}, {270, 3, 5}, {5, 35, 9}, {4, 9, 135}}) {
    for (const auto& [type, channels] : {std::pair{VoxelType::int16, 1}, {VoxelType::float32, 3}}) {
      std::uint64_t counter = 0;
      const Image image = make_image(make_image_header(size, type, channels), [&](glm::ivec3, int) {
        return ++counter % 53 == 0 && !is_integer(type) ? NAN : 30 * generate_normal(counter);
      });
      for (const double guide : {0.2, 0.7, 1.1, 1.6, 1.7, size.z > 1 ? 2.1 : 25.0}) {
        const FilterSettings settings{
            .sigma_space = {{0.8}}, .sigma_range = {3}, .sigma_guide = {{guide}}, .channels = ChannelMode::joint};
        EXPECT_TRUE(matches_reference(*backend, image, settings, {}, make_whole_boxes(size)));
      }
    }
  }
}

TEST_P(FilterProperty, SinglePlaneMatchesTheReference) {
  check_property(100, [&] {
    check_random_filter(*backend, [](glm::ivec3 size) {
      Box plane = make_box(size);
      const int axis = generate_int(0, 2);
      plane.begin[axis] = generate_int(0, size[axis] - 1);
      plane.end[axis] = plane.begin[axis] + 1;
      return std::vector{plane};
    });
  });
}

TEST_P(FilterProperty, ScatteredBoxesMatchTheReference) {
  check_property(100, [&] {
    check_random_filter(*backend, [](glm::ivec3 size) {
      const std::vector<Box> bricks =
          split_into_tiles(make_whole_boxes(size), {generate_int(1, 9), generate_int(2, 9), generate_int(1, 4)});
      std::vector<Box> selected;
      for (std::size_t i = 0; i < bricks.size(); i += 3) selected.push_back(bricks[i]);
      return selected;
    });
  });
}

// DeviceLimits forces the paired kernel on small inputs, and emulates the oldest supported GPU.
class CudaKernels : public BackendFixture {};
INSTANTIATE_TEST_SUITE_P(On, CudaKernels, testing::Values("cuda"), [](const auto& run) { return run.param; });

TEST_P(CudaKernels, MatchTheReferenceWhenEveryBoxIsPaired) {
  for (const int multiprocessors : {1, 100}) {
    backend = cuda::make_backend(0, {.multiprocessor_count = multiprocessors, .min_useful_fraction = 0});
    check_property(300, [&] {
      check_random_filter(*backend, [](glm::ivec3 size) {
        return split_into_tiles(make_whole_boxes(size), is_one_in(2) ? size : divide_up(size, glm::ivec3(2)));
      });
    });
  }
}

TEST_P(CudaKernels, MatchTheReferenceInEachVariantOfThePairedKernel) {
  backend = cuda::make_backend(0, {.multiprocessor_count = 2, .min_useful_fraction = 0});
  for (const glm::ivec3 size : {glm::ivec3(150, 21, 1), {37, 18, 13}}) {
    for (const double outlier : {0.0, -HUGE_VAL, 3e38}) {
      std::uint64_t counter = 0;
      const Image image = make_image(make_image_header(size), [&](glm::ivec3, int) {
        return ++counter % 97 ? 30 * generate_normal(counter) : outlier;
      });
      for (const double guide : {0.0, 0.5}) {
        if (guide > 0 && outlier > 0) continue;  // near 3e38, the guide's rounding error would dominate the weights
        for (const double radius : {1, 2, 3, 4, 5}) {
          const FilterSettings settings{
              .sigma_space = {{2}}, .sigma_range = {20}, .sigma_guide = {{guide}}, .radius = Length{radius}};
          EXPECT_TRUE(matches_reference(*backend, image, settings, {}, make_whole_boxes(size)));
        }
      }
    }
  }
}

TEST_P(CudaKernels, MatchTheReferenceWithAPairedGuideOnLargeValues) {
  backend = cuda::make_backend(0, {.multiprocessor_count = 2, .min_useful_fraction = 0});
  for (const glm::ivec3 size : {glm::ivec3(150, 21, 1), {37, 18, 7}}) {
    for (const double radius : {2, 3, 4, 5, 6}) {
      const FilterSettings settings{
          .sigma_space = {{2}}, .sigma_range = {2}, .sigma_guide = {{0.7}}, .radius = Length{radius}};
      EXPECT_TRUE(matches_reference(*backend, make_tall_step(size, VoxelType::float32, 2), settings, {},
                                    make_whole_boxes(size)));
    }
  }
}

// The balls have every height of column, and the blocks start and end at different bands and slices.
TEST_P(CudaKernels, MatchTheReferenceWhenBandsArePaired) {
  for (const auto& [size, multiprocessors] : {std::pair{glm::ivec3(270, 45, 1), 1}, {{40, 19, 5}, 100}}) {
    backend = cuda::make_backend(0, {.multiprocessor_count = multiprocessors, .min_useful_fraction = 0});
    std::uint64_t counter = 0;
    const Image image = make_image(
        make_image_header(size), [&](glm::ivec3, int) { return ++counter % 97 ? 30 * generate_normal(counter) : NAN; });
    for (const double radius : {6, 7, 8, 9, 12, 17, 24}) {
      const FilterSettings settings{.sigma_space = {{radius}},
                                    .sigma_range = {20},
                                    .sigma_guide = {{radius == 9 ? 0.5 : 0}},
                                    .radius = Length{radius},
                                    .shape = radius == 12 ? WindowShape::box : WindowShape::ball,
                                    .per_slice = true};
      EXPECT_TRUE(
          matches_reference(*backend, image, settings, {}, split_into_tiles(make_whole_boxes(size), {300, 27, 3})));
    }
  }
}

// On one multiprocessor, these scans are long enough to be divided into several waves of blocks.
TEST_P(CudaKernels, MatchTheReferenceWhenALaunchHasSeveralWaves) {
  backend = cuda::make_backend(0, {.multiprocessor_count = 1, .min_useful_fraction = 0});
  for (const auto& [size, radius] : {std::pair{glm::ivec3(9, 3001, 1), 6.0}, {{9, 7, 1001}, 2.0}}) {
    std::uint64_t counter = 0;
    const Image image =
        make_image(make_image_header(size), [&](glm::ivec3, int) { return generate_normal(counter++); });
    const FilterSettings settings{.sigma_space = {{radius}}, .sigma_range = {1}, .radius = Length{radius}};
    EXPECT_TRUE(matches_reference(*backend, image, settings, {}, make_whole_boxes(size)));
  }
}

TEST_P(CudaKernels, MatchTheReferenceWithTheSharedMemoryOfComputeCapability75) {
  for (const double min_utilisation : {0, 1}) {
    backend = cuda::make_backend(0, {2, 64 << 10, 64 << 10, min_utilisation});
    check_property(150, [&] { check_random_filter(*backend, make_whole_boxes); });
  }
}

TEST(CpuFilter, MatchesTheReferenceOnEveryInstructionSet) {
  const auto backend = open_backend(parse_device("cpu")).backend;
  for (const std::int64_t target : {HWY_AVX3, HWY_AVX2, HWY_SSE2, HWY_NEON_WITHOUT_AES}) {
    if (!(hwy::SupportedTargets() & target)) continue;
    hwy::SetSupportedTargetsForTest(target);
    check_property(40, [&] { check_random_filter(*backend, make_whole_boxes); });
    hwy::SetSupportedTargetsForTest(0);
  }
}

}  // namespace
}  // namespace clearslice::test
