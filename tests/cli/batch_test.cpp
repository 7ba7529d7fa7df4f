#include <format>

#include "tests/support/commands.hpp"

namespace clearslice::test {
namespace {

class BatchCommand : public CommandFixture {
 protected:
  BatchCommand() {
    for (const char* name : {"a.nii.gz", "b.mhd", "c.tif", "d"})
      save_image(name, make_noisy_stripes(make_image_header({20, 10, 7}, VoxelType::uint16), name[0]));
  }

  const std::string batch_arguments = "a.nii.gz b.mhd c.tif d --output-dir out ";
};

TEST_F(BatchCommand, ContinuesAfterInvalidInput) {
  write_bytes("bad.nii", "no");
  const ProcessResult outcome = run_filter_command("bad.nii " + batch_arguments + "--json");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("bad.nii: "));
  const auto summary = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(summary.at("filtered"), 4);
  EXPECT_EQ(summary.at("files").at(0).at("status"), "failed");
  ASSERT_THAT(run_filter_command("d single.nii"), succeeds());
  EXPECT_EQ(load_values("out/d"), load_values("single.nii"));
}

TEST_F(BatchCommand, SkipsOnlyUnmodifiedOutputsWithEqualSettings) {
  EXPECT_EQ(run_filter_command(batch_arguments).out, "4 filtered, 0 skipped, 0 failed\n");
  EXPECT_EQ(run_filter_command(batch_arguments).out, "0 filtered, 4 skipped, 0 failed\n");
  fs::remove(temporary_directory / "out/c.tif");
  EXPECT_EQ(run_filter_command(batch_arguments).out, "1 filtered, 3 skipped, 0 failed\n");

  write_bytes("out/b.raw", "edited");
  fs::remove(temporary_directory / "out/d/filtered_0002.tif");
  fs::last_write_time(temporary_directory / "a.nii.gz",
                      fs::last_write_time(temporary_directory / "a.nii.gz") + std::chrono::seconds(1));
  EXPECT_EQ(run_filter_command(batch_arguments).out, "0 filtered, 1 skipped, 3 failed\n");
  EXPECT_EQ(run_filter_command(batch_arguments + "--force").out, "3 filtered, 1 skipped, 0 failed\n");
  EXPECT_EQ(run_filter_command(batch_arguments + "--iterations 2").out, "0 filtered, 0 skipped, 4 failed\n");
}

TEST_F(BatchCommand, ErrorOfFailedInputIncludesAdvice) {
  ASSERT_THAT(run_filter_command("c.tif --output-dir out"), succeeds());
  const ProcessResult outcome = run_filter_command("c.tif --output-dir out --iterations 2 --json");
  EXPECT_THAT(outcome.err, HasSubstr("; --force replaces it"));
  EXPECT_THAT(outcome.out, HasSubstr("; --force replaces it"));
}

TEST_F(BatchCommand, RejectsOutputCollisionsBeforeFiltering) {
  save_image("a.nrrd", make_noisy_stripes(make_image_header({4, 4, 4})));
  const auto before = temporary_directory.list_paths();
  EXPECT_THAT(run_filter_command("c.tif a.nii.gz a.nrrd --output-dir out --format nii"),
              fails_in_one_line(2, "would both be written as out/a.nii"));
  EXPECT_THAT(run_filter_command("c.tif --output-dir . --force"), fails_in_one_line(1, "write over the input"));
  EXPECT_EQ(temporary_directory.list_paths(), before);
}

TEST_F(BatchCommand, PartsPartitionTheInputs) {
  EXPECT_EQ(run_filter_command(batch_arguments + "--part 1/3").out, "1 filtered, 0 skipped, 0 failed\n");
  EXPECT_EQ(run_filter_command(batch_arguments + "--part 3/3").out, "2 filtered, 0 skipped, 0 failed\n");
  EXPECT_EQ(run_filter_command(batch_arguments).out, "1 filtered, 3 skipped, 0 failed\n");
}

TEST_F(BatchCommand, CombinedVolumePartsEqualSingleRun) {
  ASSERT_THAT(run_arguments("filter a.nii.gz whole.nii --iterations 2"), succeeds());
  for (const std::string format : {"tif", "dcm"}) {
    const ProcessResult outcome = run_shell(std::format(
        "for k in 1 2 3; do \"$0\" filter a.nii.gz {0}/ --format {0} --iterations 2 --part $k/3 & done; wait", format));
    EXPECT_EQ(outcome.err, "");
    EXPECT_EQ(load_values(format), load_values("whole.nii"));
  }
  EXPECT_THAT(run_filter_command("a.nii.gz tif/ --part 1/7"), fails_in_one_line(1, "other data or settings"));
  EXPECT_THAT(run_filter_command("a.nii.gz tif/ --part 1/7 --force"), succeeds());
  EXPECT_EQ(load_header("tif").size.z, 1) << "the other job's slices are removed";
}

}  // namespace
}  // namespace clearslice::test
