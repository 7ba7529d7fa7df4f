#include <gtest/gtest.h>

#include <future>
#include <random>
#include <semaphore>

#include "core/image/boxes.hpp"
#include "pipeline/progressive_filter.hpp"

namespace clearslice {
namespace {

constexpr auto long_timeout = std::chrono::hours(1);
constexpr glm::ivec3 volume_size(70, 45, 33);

// Counts how often each voxel is denoised. While `is_blocked` is set, a call returns only by cancellation.
class CountingDenoiser {
 public:
  void denoise(const Method&, std::span<const Box> boxes, const ProgressCallbacks& progress) {
    entered.release();
    while (is_blocked) progress.throw_if_cancelled(), std::this_thread::yield();
    if (should_fail) throw DeviceError("lost");
    calls.emplace_back(boxes.begin(), boxes.end());
    for (const Box& box : boxes) {
      for_each_voxel(box, [&](glm::ivec3 index) { ++counts.at(VolumeView{nullptr, volume_size}.get_offset(index)); });
    }
  }

  std::vector<int> counts = std::vector<int>(count_voxels(volume_size));
  std::vector<std::vector<Box>> calls;
  std::atomic<bool> is_blocked = false;
  std::atomic<bool> should_fail = false;
  std::counting_semaphore<> entered{0};
};

class ProgressiveFiltering : public testing::Test {
 protected:
  static std::shared_ptr<const Method> make_test_method(int radius, int iterations = 1) {
    const FilterSettings settings{
        .sigma_space = {{2}}, .sigma_range = {1}, .radius = Length{1.0 * radius}, .iterations = iterations};
    return make_method(settings, {.size = volume_size});
  }
  void wait_until_complete() {
    while (!filter.has_result(std::array{make_box(volume_size)})) ready.acquire();
  }

  CountingDenoiser denoiser;
  FilterCounters counters;
  std::counting_semaphore<> ready{0};
  ProgressiveFilter filter{
      std::bind_front(&CountingDenoiser::denoise, &denoiser), volume_size, {2, counters, [this] { ready.release(); }}};
};

TEST_F(ProgressiveFiltering, DenoisesRequestedRegionsFirstAndEveryVoxelOnce) {
  const auto settings = make_test_method(14);
  std::mt19937 random(1);
  for (int view = 0; view < 20; ++view) {
    const glm::ivec3 begin(random() % volume_size.x, random() % volume_size.y, random() % volume_size.z);
    const std::vector requested{Box{begin, begin + glm::ivec3(30, 9, 1)}.clip_to(make_box(volume_size))};
    filter.request_regions(settings, {requested});
    ASSERT_TRUE(filter.wait_for_regions(long_timeout));
    EXPECT_TRUE(filter.has_result(requested));
  }
  wait_until_complete();
  EXPECT_LT(denoiser.calls[0][0].get_voxel_count(), count_voxels(volume_size) / 20);
  EXPECT_EQ(denoiser.counts, std::vector<int>(count_voxels(volume_size), 1));
  EXPECT_EQ(counters.progress, 1);
}

TEST_F(ProgressiveFiltering, DenoisesRegionsInOrder) {
  const Box centre{{20, 20, 4}, {40, 30, 6}};
  const Box slab{{0, 0, 4}, {70, 45, 6}};
  filter.request_regions(make_test_method(2), {{centre}, {slab}});
  wait_until_complete();
  EXPECT_EQ(denoiser.calls[0], std::vector{centre});
  EXPECT_EQ(count_total_voxels(denoiser.calls[1]), slab.get_voxel_count() - centre.get_voxel_count());
}

TEST_F(ProgressiveFiltering, NewMethodCancelsWorkAndClearsCoverage) {
  const std::vector requested{Box{{0, 0, 5}, {70, 45, 6}}};
  filter.request_regions(make_test_method(2), {requested});
  wait_until_complete();
  denoiser.is_blocked = true;
  while (denoiser.entered.try_acquire()) continue;
  filter.request_regions(make_test_method(3), {requested});
  EXPECT_FALSE(filter.has_result(requested));
  EXPECT_FALSE(filter.wait_for_regions({}));
  denoiser.entered.acquire();
  filter.request_regions(make_test_method(4), {requested});
  denoiser.entered.acquire();
  denoiser.is_blocked = false;
  wait_until_complete();
  EXPECT_EQ(denoiser.counts, std::vector<int>(count_voxels(volume_size), 2));
}

TEST_F(ProgressiveFiltering, BackgroundBoxesStayLargerThanTheRecomputedMargin) {
  filter.request_regions(make_test_method(10, 5), {});
  wait_until_complete();
  EXPECT_EQ(denoiser.calls, std::vector<std::vector<Box>>{{make_box(volume_size)}});
}

TEST_F(ProgressiveFiltering, RethrowsBackendError) {
  denoiser.should_fail = true;
  filter.request_regions(make_test_method(2), {{make_box(volume_size)}});
  EXPECT_THROW(filter.wait_for_regions(long_timeout), DeviceError);
  EXPECT_FALSE(filter.has_result(std::array{Box{{0, 0, 0}, {1, 1, 1}}}));
}

}  // namespace
}  // namespace clearslice
