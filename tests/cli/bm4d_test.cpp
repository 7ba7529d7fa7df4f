#include "tests/support/commands.hpp"

namespace clearslice::test {
namespace {

class Bm4dOptions : public CommandFixture {
 protected:
  Bm4dOptions() { save_image("in.nrrd", make_noisy_stripes(header)); }

  std::vector<double> denoise_file(const std::string& name, const std::string& options = "") {
    EXPECT_THAT(run_arguments("filter --force --method bm4d " + name + " out.npy " + options), succeeds());
    return load_values("out.npy");
  }

  const Header header = make_image_header({48, 40, 120});
};

TEST_F(Bm4dOptions, MemoryLimitPartsAndSliceAgreeWithTheWholeResult) {
  const std::vector<double> whole = denoise_file("in.nrrd");
  ASSERT_NE(whole, load_values("in.nrrd"));
  EXPECT_EQ(denoise_file("in.nrrd", "--memory 4M"), whole);

  for (const std::string part : {"1/2", "2/2"})
    ASSERT_THAT(run_arguments("filter in.nrrd parts/ --format tif --method BM3D --part " + part), succeeds());
  EXPECT_EQ(load_values("parts"), whole);

  ASSERT_THAT(run_arguments("slice in.nrrd plane.npy --method bm4d --plane axial --index 70"), succeeds());
  const std::int64_t area = header.size.x * header.size.y;
  EXPECT_THAT(load_values("plane.npy"),
              testing::Pointwise(testing::DoubleNear(0.01), std::span(whole).subspan(70 * area, area)));
}

TEST_F(Bm4dOptions, AnOffsetHasNoEffectWithAGivenNoiseSigma) {
  constexpr double offset = 1e12;
  const Image plain = make_noisy_stripes(make_image_header({48, 40, 1}, VoxelType::float64));
  save_image("plain.nrrd", plain);
  save_image("offset.nrrd", make_image(plain.get_header(),
                                       [&](glm::ivec3 index, int) { return offset + plain.get_frame().at(index); }));
  std::vector<double> result = denoise_file("offset.nrrd", "--noise-sigma 12");
  for (double& value : result) value -= offset;
  EXPECT_THAT(result, testing::Pointwise(testing::DoubleNear(0.5), denoise_file("plain.nrrd", "--noise-sigma 12")));
}

TEST_F(Bm4dOptions, LabelMapIsLeftUnchangedWithANotice) {
  save_image("labels.nrrd", make_image(make_image_header({48, 40, 8}, VoxelType::uint8),
                                       [](glm::ivec3 index, int) { return index.x / 12 + index.y / 20 * 4; }));
  EXPECT_THAT(run_arguments("filter labels.nrrd out.npy --method bm4d").err, HasSubstr("label map"));
  EXPECT_EQ(load_values("out.npy"), load_values("labels.nrrd"));
}

TEST_F(Bm4dOptions, RejectsTheOptionsOfTheBilateralFilter) {
  for (const std::string option : {"--sigma-space 2", "--sigma-range 2sigma", "--iterations 2", "--guide in.nrrd"})
    EXPECT_THAT(run_arguments("filter in.nrrd out.npy --method bm4d " + option), fails_in_one_line(2, "bilateral"));
}

}  // namespace
}  // namespace clearslice::test
