#include "core/cpu/backend.hpp"
#include "pipeline/filter_job.hpp"
#include "pipeline/memory.hpp"
#include "pipeline/slabs.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/commands.hpp"
#include "tests/support/denoise.hpp"

namespace clearslice::test {
namespace {

double compute_max_difference(const std::vector<double>& a, const std::vector<double>& b) {
  double max_difference = a.size() == b.size() ? 0 : INFINITY;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i)
    max_difference = std::max(max_difference, std::abs(a[i] - b[i]));
  return max_difference;
}

// Wraps a back end, records the size of each slab, and throws DeviceError after `failure_index` slabs.
class RecordingBackend : public Backend {
 public:
  RecordingBackend(std::shared_ptr<Backend> wrapped, std::vector<glm::ivec3>& slabs, std::size_t failure_index)
      : wrapped_(std::move(wrapped)), slabs_(slabs), failure_index_(failure_index) {}

  std::string get_name() const override { return "test GPU"; }
  std::unique_ptr<FilterEngine> make_engine(void* stream) override { return wrapped_->make_engine(stream); }
  std::unique_ptr<DeviceVolume> load(const VolumeView& source, const Encoding& result) override {
    std::unique_lock lock(mutex_);
    if (slabs_.size() == failure_index_) throw DeviceError("device lost");
    slabs_.push_back(source.size);
    lock.unlock();
    return wrapped_->load(source, result);
  }
  std::shared_ptr<void> pin_memory(std::span<std::byte> memory) override { return wrapped_->pin_memory(memory); }

 private:
  std::shared_ptr<Backend> wrapped_;
  std::vector<glm::ivec3>& slabs_;
  std::size_t failure_index_;
  std::mutex mutex_;
};

class Streaming : public BackendFixture {
 protected:
  // Returns the maximum difference between the streamed result and the result for the whole image in memory.
  double measure_seam_error(const Image& image, const std::string& name, const FilterSettings& settings,
                            std::size_t memory_bytes, int device_count = 1, std::size_t failure_index = -1) {
    const TemporaryDirectory scratch;
    write_image(scratch / name, image);
    slabs.assign(device_count, {});
    int opened_count = 0;
    const auto open = [&](const DeviceChoice& choice, double) {
      if (opened_count == device_count) return open_backend(choice);
      OpenedBackend device = open_backend(choice);
      device.backend =
          std::make_unique<RecordingBackend>(std::move(device.backend), slabs[opened_count++], failure_index);
      device.cuda_index = 0;  // gives it the two lanes of a GPU
      return device;
    };
    const FilterJob job{
        .settings = settings,
        .output = scratch / "out.nii",
        .memory_bytes = memory_bytes,
        .pool = std::make_shared<DevicePool>(std::vector(device_count, parse_device(GetParam())), 1, open)};
    run_filter_job(*open_reader(scratch / name), job,
                   {.on_notice = [&](const Diagnostic& notice) { notices.push_back(notice.text); }});
    return compute_max_difference(
        get_physical_values(read_image(job.output).get_frame()),
        get_physical_values(
            denoise_image(*cpu::make_backend(), image, settings, image.get_header().encoding).get_frame()));
  }

  static constexpr double tolerance = 2e-3;
  const FilterSettings default_settings{.sigma_space = {{0.8}}, .sigma_range = {30}};
  std::vector<std::vector<glm::ivec3>> slabs;
  std::vector<std::string> notices;
};

TEST_P(Streaming, SlabsLeaveNoSeams) {
  const Image image = make_noisy_stripes(make_image_header({60, 50, 400}));
  FilterSettings settings = default_settings;
  settings.iterations = 3;
  settings.sigma_guide = {{0.5}};
  for (const char* name : {"in.nii.gz", "in.tif", "slices"}) {
    EXPECT_LT(measure_seam_error(image, name, settings, 20 << 20), tolerance) << name;
    EXPECT_GT(slabs[0].size(), 2);
  }
}

TEST_P(Streaming, LargeImageIsSplitIntoRowBands) {
  FilterSettings settings = default_settings;
  settings.iterations = 2;
  EXPECT_LE(measure_seam_error(make_noisy_stripes(make_image_header({300, 6000, 1}, VoxelType::uint16, 3)), "in.png",
                               settings, 4 << 20),
            1);
  EXPECT_GT(slabs[0].size(), 2);
}

TEST_P(Streaming, OversizedSlicesAreSplitIntoRowBands) {
  FilterSettings settings = default_settings;
  settings.iterations = 2;
  EXPECT_LT(measure_seam_error(make_noisy_stripes(make_image_header({1500, 1500, 3})), "in.nrrd", settings, 1 << 20),
            tolerance);
  EXPECT_LT(slabs[0].at(0).y, 1500);
}

TEST_P(Streaming, DuplicatedDeviceSharesTheSlabs) {
  EXPECT_LT(
      measure_seam_error(make_noisy_stripes(make_image_header({90, 70, 700})), "in.npy", default_settings, 1 << 20, 2),
      tolerance);
  EXPECT_GT(slabs[0].size() + slabs[1].size(), 4);
  EXPECT_THAT(notices, IsEmpty());
}

TEST_P(Streaming, FallsBackToTheCpuAfterDeviceError) {
  for (const std::size_t failure_index : {0, 3}) {
    notices.clear();
    EXPECT_LT(measure_seam_error(make_noisy_stripes(make_image_header({90, 70, 700})), "in.npy", default_settings,
                                 1 << 20, 1, failure_index),
              tolerance);
    EXPECT_THAT(notices, ElementsAre("test GPU failed; continuing on the CPU: device lost"));
  }
}

CLEARSLICE_ON_EACH_BACKEND(Streaming);

TEST(DevicePools, ReportWhyAnInstalledGpuIsUnusable) {
  for (const bool has_driver : {false, true}) {
    DevicePool pool({{}}, 1, [&](const DeviceChoice&, double) {
      return OpenedBackend{cpu::make_backend(), {}, "the driver is too old", has_driver};
    });
    std::string messages;
    pool.open(1e15, {.on_notice = [&](const Diagnostic& notice) { messages += notice.text; }});
    EXPECT_EQ(messages, has_driver ? "using the CPU, as the driver is too old" : "");
  }
}

TEST(DevicePools, SelectTheCpuForASmallJob) {
  EXPECT_THAT(open_backend({}, 1e-3).cpu_reason, HasSubstr("before a GPU has started"));
  EXPECT_THAT(open_backend({}, 1e15).cpu_reason, Not(HasSubstr("before a GPU has started")));
}

TEST(SlabPlans, UseLargeSlabsIfPartialReadsAreSlow) {
  SlabCosts costs{.source = 2, .result = 2};
  EXPECT_LT(plan_slabs({8000, 8000, 1}, costs, 1, 1 << 30).row_count, 2000);
  costs.held_bytes = 128'000'000;
  EXPECT_EQ(plan_slabs({8000, 8000, 1}, costs, 1, 1 << 30).row_count, 8000);
  EXPECT_THROW(plan_slabs({8000, 8000, 1}, costs, 1, 64 << 20), MemoryLimitError);
  EXPECT_EQ(plan_slabs({512, 512, 600}, {.source = 2, .result = 2, .scattered = true}, 1, 1 << 30).slice_count, 600);
}

TEST(SlabPlans, UseTilesToKeepSlabsThick) {
  const SlabCosts costs{.halo = glm::ivec3(7), .recomputes_halo = true, .source = 2, .result = 2, .scratch = 16};
  const SlabPlan plan = plan_slabs({2048, 2048, 2000}, costs, 1, 1 << 30);
  EXPECT_GT(plan.slice_count, 20);
  EXPECT_LT(plan.tile_size, 2048);
}

TEST_P(Streaming, TilesLeaveNoSeams) {
  FilterSettings settings = default_settings;
  settings.iterations = 2;
  settings.sigma_guide = {{0.5}};
  EXPECT_LE(measure_seam_error(make_noisy_stripes(make_image_header({330, 310, 20}, VoxelType::uint16)), "in.npy",
                               settings, 1 << 20),
            1);
}

TEST(SlabPlans, RespectTheMemoryLimitOrThrow) {
  const SlabCosts costs{.halo = glm::ivec3(3), .source = 2, .result = 2};
  const SlabPlan plan = plan_slabs({2048, 2048, 4000}, costs, 1, 200 << 20);
  EXPECT_EQ(plan.row_count, 2048);
  EXPECT_LE((plan.worker_count * (2 * plan.slice_count + 6) + plan.slice_count + 6) * 8, 200 + 24);
  EXPECT_THROW(plan_slabs({1 << 20, 2048, 4000}, costs, 1, 20 << 20), MemoryLimitError);
}

TEST_F(CommandFixture, DefaultMemoryLimitRespectsCgroups) {
  write_bytes("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n");
  EXPECT_EQ(get_default_memory_limit(temporary_directory.get_path()), 4000 * 1024);
  write_bytes("proc/self/cgroup", "0::/jobs/7\n");
  write_bytes("sys/fs/cgroup/jobs/7/memory.max", "max\n");
  write_bytes("sys/fs/cgroup/jobs/memory.max", "5000\n");
  write_bytes("sys/fs/cgroup/jobs/memory.stat", "anon 1000\nfile 3000\n");
  EXPECT_EQ(get_default_memory_limit(temporary_directory.get_path()), 2000);
  write_bytes("sys/fs/cgroup/jobs/memory.high", "3000\n");
  EXPECT_EQ(get_default_memory_limit(temporary_directory.get_path()), 1000);
  EXPECT_EQ(parse_bytes("1.5GiB"), std::size_t{3} << 29);
}

}  // namespace
}  // namespace clearslice::test
