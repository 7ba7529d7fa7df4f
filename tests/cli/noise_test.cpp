#include <random>

#include "tests/support/commands.hpp"

namespace clearslice::test {
namespace {

class NoiseOptions : public CommandFixture {
 protected:
  NoiseOptions() {
    save_image("in.nrrd", make_noisy_stripes(header));
    save_image("patient.nrrd", make_image(header, [](glm::ivec3 index, int) { return index.y >= 10; }));
  }

  const Header header = make_image_header({64, 48, 8});
};

TEST_F(NoiseOptions, SavedModelReproducesTheBlindResult) {
  EXPECT_THAT(run_arguments("noise in.nrrd").out, testing::StartsWith("Deviation "));
  ASSERT_THAT(run_arguments("noise in.nrrd --json > model.json"), succeeds());
  const auto sigmas = nlohmann::json::parse(read_file(temporary_directory / "model.json")).at("sigma");
  ASSERT_EQ(sigmas.size(), 1);
  EXPECT_NEAR(sigmas[0].get<double>(), 11.5, 2);
  ASSERT_THAT(run_arguments("filter in.nrrd blind.npy"), succeeds());
  ASSERT_THAT(run_arguments("filter in.nrrd given.npy --noise-model model.json"), succeeds());
  EXPECT_TRUE(read_file(temporary_directory / "given.npy") == read_file(temporary_directory / "blind.npy"));
}

TEST_F(NoiseOptions, SparsePhotonsAreReportedSavedAndNotMasked) {
  // Most of the volume has no photon at all, like the background of masked data.
  std::mt19937 generator(1);
  save_image("photons.nrrd", make_image(make_image_header({96, 96, 8}), [&](glm::ivec3 index, int) {
               return index.x < 56 ? 0 : 50 * std::poisson_distribution(index.y < 48 ? 0.1 : 0.4)(generator);
             }));
  EXPECT_THAT(run_arguments("noise photons.nrrd").out, testing::ContainsRegex("each adds about (4[5-9]|5[0-5])"));
  ASSERT_THAT(run_arguments("noise photons.nrrd --json > model.json"), succeeds());
  for (const std::string method : {"bilateral", "bm4d"}) {
    const std::string command = "filter photons.nrrd --force --method " + method;
    ASSERT_THAT(run_arguments(command + " blind.npy"), succeeds());
    ASSERT_THAT(run_arguments(command + " given.npy --noise-model model.json"), succeeds());
    EXPECT_EQ(load_values("given.npy"), load_values("blind.npy")) << method;
    // About 6,000 voxels had a photon.
    EXPECT_LT(std::ranges::count_if(load_values("blind.npy"), [](double value) { return value > 40; }), 60) << method;
  }
}

TEST_F(NoiseOptions, FractionsOfPhotonCountsAreNotRoundedAway) {
  std::mt19937 generator(1);
  save_image("counts.nrrd", make_image(make_image_header({192, 160, 1}, VoxelType::uint8), [&](glm::ivec3 index, int) {
               return std::poisson_distribution(index.y < 80 ? 0.2 : 0.4)(generator);
             }));
  const auto load_mean = [&](const char* name) {
    return std::ranges::fold_left(load_values(name), 0.0, std::plus()) / (192 * 160);
  };
  for (const std::string method : {"bilateral", "bm4d"}) {
    const ProcessResult outcome = run_arguments("filter counts.nrrd out.tif --force --method " + method);
    EXPECT_THAT(outcome.err, HasSubstr("the result is float32"));
    EXPECT_NEAR(load_mean("out.tif"), 0.3, 0.02) << method;
  }
  ASSERT_THAT(run_arguments("threshold counts.nrrd mask.nrrd --auto --level 0.3"), succeeds());
  EXPECT_NEAR(load_mean("mask.nrrd"), 0.5, 0.1);
  EXPECT_THAT(run_arguments("filter counts.nrrd out.png").err, HasSubstr("loses faint signal"));
  for (const std::string options : {"--type uint8", "--sigma-space 2 --sigma-range 9"}) {
    ASSERT_THAT(run_arguments("filter counts.nrrd rounded.tif --force " + options), succeeds());
    EXPECT_THAT(run_arguments("info rounded.tif").out, HasSubstr("uint8")) << options;
  }
}

TEST_F(NoiseOptions, PrintedOptionsAreQuotedAndReproduceTheResult) {
  fs::rename(temporary_directory / "patient.nrrd", temporary_directory / "it's a mask.nrrd");
  const ProcessResult outcome =
      run_arguments("filter in.nrrd auto.npy --strength 1.5 --remove-outliers --mask \"it's a mask.nrrd\"");
  ASSERT_THAT(outcome.out, testing::ContainsRegex("--sigma-range [0-9.]+sigma "));
  ASSERT_THAT(run_arguments("filter in.nrrd again.npy " + outcome.out), succeeds());
  EXPECT_EQ(load_values("again.npy"), load_values("auto.npy"));
}

TEST_F(NoiseOptions, JsonSummaryHasSettingsAndNoiseAlsoForSkippedFiles) {
  const std::string arguments =
      "filter in.nrrd --output-dir out --json --sigma-space 1 --sigma-range '2 SIGMA' --noise-sigma 7 --mask "
      "patient.nrrd";
  for (const char* status : {"filtered", "skipped"}) {
    const auto file = nlohmann::json::parse(run_arguments(arguments).out).at("files").at(0);
    EXPECT_EQ(file.at("status"), status);
    EXPECT_EQ(file.at("options").at("sigma-space"), 1);
    EXPECT_EQ(file.at("options").at("sigma-range"), "2sigma");
    EXPECT_EQ(file.at("options").at("mask"), "patient.nrrd");
    EXPECT_EQ(file.at("noise").at("sigma").at(0), 7);
  }
}

TEST_F(NoiseOptions, RejectsDamagedModelFiles) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"({"sigma": [1)", "damaged"},
           {std::string(100000, '['), "nesting depth"},
           {R"({"clearslice": "preset"})", "no \"sigma\" key"},
           {R"({"sigma": 1, "version": 2})", "newer Clearslice"},
           {R"({"sigma": [-1]})", "at least 0"},
           {R"({"sigma": [1, 2]})", "has 2 channels"},
           {R"({"sigma": 1, "channels": [{"sigma_curve": [[0, 0]]}]})", "positive"},
           {R"({"sigma": 1, "channels": [{"photon_step": -1}]})", "at least 0"},
           {R"({"sigma": 1, "channels": [{"spectrum": [1]}]})", "expected 64"},
           {R"({"sigma": 1, "frame_levels": [[1, 1], [0, 1]]})", "increasing"},
           {R"({"sigma": 1, "position_levels": {"size": [9, 9, 9]}})", "at most 512"}}) {
    write_bytes("model.json", text);
    const ProcessResult outcome = run_arguments("filter in.nrrd out.npy --noise-model model.json");
    EXPECT_THAT(outcome, fails_in_one_line(1, cause));
    EXPECT_THAT(outcome.err, HasSubstr("model.json: "));
  }
}

TEST_F(NoiseOptions, RejectsInvalidCombinations) {
  for (const auto& [options, cause] : std::vector<std::pair<std::string, std::string>>{
           {"--sigma-range 2sigma,3", "mixes units"},
           {"--noise-sigma 1 --noise-region 0:8,0:8,0:1", "mutually exclusive"},
           {"--noise-region 0:5,0:5,0:1", "at least 36"},
           {"--noise-region 0:8,0:8,0:1,1", "outside the data"},
           {"--guide in.nrrd --sigma-range 2sigma", "guide's units"},
           {"--temporal", "--axes"}}) {
    EXPECT_THAT(run_arguments("filter in.nrrd out.npy " + options), fails_in_one_line(2, cause));
  }
}

TEST_F(NoiseOptions, RejectsMaskOrGuideThatDoesNotOverlap) {
  Header distant = header;
  distant.geometry.origin.x += 1000;
  save_image("distant.nrrd", make_noisy_stripes(distant));
  for (const std::string option : {"--mask", "--guide"}) {
    EXPECT_THAT(run_filter_command("in.nrrd out.npy " + option + " distant.nrrd"),
                fails_in_one_line(1, "does not overlap"));
  }
}

TEST_F(NoiseOptions, ZeroStrengthReturnsTheInput) {
  ASSERT_THAT(run_arguments("filter in.nrrd out.npy --strength 0"), succeeds());
  EXPECT_EQ(load_values("out.npy"), load_values("in.nrrd"));
}

TEST_F(NoiseOptions, MaskedVoxelsKeepTheirValues) {
  ASSERT_THAT(run_arguments("filter in.nrrd out.npy --mask patient.nrrd"), succeeds());
  const std::vector<double> input = load_values("in.nrrd");
  const std::vector<double> mask = load_values("patient.nrrd");
  const std::vector<double> output = load_values("out.npy");
  EXPECT_NE(output, input);
  for (std::size_t i = 0; i < input.size(); ++i) ASSERT_TRUE(mask[i] != 0 || output[i] == input[i]) << i;
}

TEST_F(NoiseOptions, OutputsNeitherNameNorOverwriteTheMask) {
  for (const std::string command : {"filter in.nrrd out.nrrd", "slice in.nrrd plane.nrrd", "render in.nrrd out.png"})
    ASSERT_THAT(run_arguments(command + " --mask patient.nrrd"), succeeds());
  for (const char* name : {"out.nrrd", "plane.nrrd"})
    EXPECT_FALSE(read_file(temporary_directory / name).contains("patient.nrrd")) << name;
  EXPECT_THAT(read_attachment(temporary_directory / "out.png"),
              testing::AllOf(HasSubstr("sigma-range"), Not(HasSubstr("patient"))));
  for (const std::string command : {"filter", "slice"}) {
    EXPECT_THAT(run_arguments(command + " in.nrrd patient.nrrd --force --mask patient.nrrd"),
                fails_in_one_line(1, "write over the input"));
  }
}

}  // namespace
}  // namespace clearslice::test
