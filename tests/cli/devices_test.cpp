#include "tests/support/commands.hpp"

namespace clearslice::test {
namespace {

TEST_F(CommandFixture, DevicesReportsGpuPropertiesOrUnavailabilityReason) {
  const ProcessResult outcome = run_arguments("devices --json --bandwidth");
  ASSERT_THAT(outcome, succeeds());
  const nlohmann::json devices = nlohmann::json::parse(outcome.out).at("devices");
  EXPECT_EQ(devices.at(0).at("device"), "cpu");
  EXPECT_GE(devices.at(0).at("threads"), 1);
  const nlohmann::json& gpu = devices.at(1);
  if (gpu.at("usable")) {
    EXPECT_GT(gpu.at("peak_flops"), 1e12);
    EXPECT_GT(gpu.at("on_device"), gpu.at("pageable_to_device"));
    EXPECT_LT(gpu.at("on_device"), gpu.at("peak_bytes_per_second"));
  } else {
    EXPECT_THAT(run_filter_command("sample:head out.nrrd --device cuda"),
                fails_in_one_line(1, gpu.at("reason").get<std::string>()));
  }
  EXPECT_THAT(run_arguments("devices").out, testing::HasSubstr(devices.at(0).at("simd").get<std::string>()));
}

}  // namespace
}  // namespace clearslice::test
