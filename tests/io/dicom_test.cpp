#include <format>

#include "core/image/convert.hpp"
#include "core/io/derived_header.hpp"
#include "tests/io/dicom_fixture.hpp"

namespace clearslice::test {
namespace {

TEST_F(Dicom, SlicesAreOrderedOnlyByPosition) {
  for (const auto& [name, z] : {std::pair{"a", 6}, {"b", 0}, {"c", 8}, {"d", 2}, {"e", 4}})
    write_slice("in/"s + name, z, z);
  fs::copy(temporary_directory / "in/a", temporary_directory / "in/a (copy)");
  const Image image = load_image("in");
  EXPECT_THAT(get_z_profile(image), ElementsAre(0, 2, 4, 6, 8));
  EXPECT_EQ(image.get_header().geometry.spacing, glm::dvec3(1, 1, 2));
  EXPECT_THAT(image.get_header().geometry.slice_positions, IsEmpty());
  EXPECT_EQ(load_header(".").size.z, 5) << "subdirectories are searched";
}

TEST_F(Dicom, UnevenSlicesKeepTheirPositionsOrAreResampled) {
  for (const int z : {0, 1, 2, 5, 8}) write_slice(std::format("in/{}.dcm", z), z, 100 * z);
  const Image image = load_image("in");
  EXPECT_THAT(image.get_header().geometry.slice_positions, ElementsAre(0, 1, 2, 5, 8));
  save_image("same", image);
  EXPECT_EQ(load_header("same").geometry, image.get_header().geometry);
  EXPECT_THAT(notices, IsEmpty());
  save_image("even.nii", image);
  EXPECT_THAT(notices, Contains(HasSubstr("resampled to 9, 1mm apart")));
  EXPECT_THAT(load_z_profile("even.nii"), ElementsAre(0, 100, 200, 300, 400, 500, 600, 700, 800));
}

TEST_F(Dicom, AModalityLookupTableIsAppliedOnce) {
  const auto make_table_elements = [](const std::vector<std::uint16_t>& entries) {
    const std::string descriptor =
        encode_uint16(3) + encode_uint16(0xffff) + encode_uint16(16);  // the first mapped value is -1
    return Elements{{0x0028'0103, encode_uint16(1)},
                    {0x0028'3000, encode_item({{0x0028'3002, descriptor}, {0x0028'3006, to_raw_bytes(entries)}})}};
  };
  for (int z = 0; z < 5; ++z) write_slice(std::format("in/{}", z), z, z - 2, make_table_elements({2, 0, 60000}));
  const Image image = load_image("in");
  EXPECT_THAT(get_z_profile(image), ElementsAre(2, 2, 0, 60000, 60000));
  save_image("out", image);
  EXPECT_THAT(load_z_profile("out"), ElementsAre(2, 2, 0, 60000, 60000));
  EXPECT_THAT(notices, IsEmpty());

  write_slice("short.dcm", 0, 0, make_table_elements({2, 0}));
  EXPECT_THAT(get_load_error("short.dcm"), HasSubstr("lookup table is too short"));
}

TEST_F(Dicom, GantryTiltProducesShearedGeometry) {
  for (int k = 0; k < 4; ++k)
    write_slice(std::format("in/{}", k), 2 * k, k, {{orientation, R"(1\0\0\0\0.9396926\-0.3420201)"}});
  EXPECT_THAT(load_header("in").geometry.to_world({0, 10, 3}), is_at(glm::dvec3(0, 9.397, 2.580)));
  save_image("a.nii", load_image("in"));
  EXPECT_THAT(load_header("a.nii").geometry.to_world({0, 10, 3}), is_at(glm::dvec3(0, 9.397, 2.580)));
  EXPECT_THAT(notices, ElementsAre(HasSubstr("sheared"), HasSubstr("DICOM attributes")));
}

TEST_F(Dicom, CineFramesAndRepeatedPositionsFormTheTimeAxis) {
  write_slice("cine.dcm", 0, 0, {{frame_count, "3"}, {0x0018'1063, "40"}, {pixels, encode_frames({1, 2, 3})}});
  const Image cine = load_image("cine.dcm");
  EXPECT_EQ(cine.get_header().size.z, 1);
  EXPECT_EQ(cine.get_header().frame_count, 3);
  EXPECT_DOUBLE_EQ(cine.get_header().seconds_per_frame, 0.04);

  for (const int z : {0, 3}) {
    for (const int t : {0, 1})
      write_slice(std::format("in/{}{}", z, 1 - t), z, 10 * t + z, {{0x0008'0032, t ? "120001" : "115959"}});
  }
  const Image series = load_image("in");
  EXPECT_THAT(get_z_profile(series, 1), ElementsAre(10, 13));
  EXPECT_DOUBLE_EQ(series.get_header().seconds_per_frame, 2);
  fs::remove(temporary_directory / "in/31");
  EXPECT_THAT(get_load_error("in"), HasSubstr("neither one volume nor a time series"));
}

TEST_F(Dicom, AcquisitionTimeIsMonotonicAcrossAYearBoundary) {
  write_slice("in/a", 0, 2, {{0x0008'0022, "20270101"}, {0x0008'0032, "000001"}});
  write_slice("in/b", 0, 1, {{0x0008'0022, "20261231"}, {0x0008'0032, "2359"}});
  const Image series = load_image("in");
  EXPECT_THAT(get_z_profile(series, 0), ElementsAre(1));
  EXPECT_DOUBLE_EQ(series.get_header().seconds_per_frame, 61);
}

TEST_F(Dicom, EnhancedFramesHavePerFramePositionsAndSlopes) {
  std::string groups;
  for (const int z : {4, 0, 2}) {
    groups += encode_item({{0x0020'9113, encode_item({{position, std::format("0\\0\\{}", z)}})},
                           {0x0028'9145, encode_item({{intercept, "0"}, {slope, std::to_string(z + 1)}})}});
  }
  write_slice("a.dcm", 0, 0,
              {{position, ""},
               {orientation, ""},
               {frame_count, "3"},
               {pixels, encode_frames({7, 8, 9})},
               {0x5200'9230, groups},
               {0x5200'9229, encode_item({{0x0020'9116, encode_item({{orientation, R"(1\0\0\0\1\0)"}})}})}});
  Image image = load_image("a.dcm");
  EXPECT_THAT(get_z_profile(image), ElementsAre(8, 27, 35));
  // This value exceeds the range of the first slice's encoding.
  image.get_frame().get_data<float>()[0] = 1e5;
  save_image("b.dcm", image);
  EXPECT_THAT(load_values("b.dcm"),
              testing::Pointwise(testing::DoubleNear(0.8), get_physical_values(image.get_frame())));
  EXPECT_EQ(load_header("b.dcm").geometry, image.get_header().geometry);
}

TEST_F(Dicom, CroppedSlicesKeepTheirAttributesAndWorldPosition) {
  for (const int z : {0, 1, 2, 3})
    write_slice(std::format("in/{}", z), 2 * z, 10 + z,
                {{instance_number, std::to_string(50 + z)}, {0x6000'0022, "overlay text"}});
  const Image whole = load_image("in");
  const Box box{{0, 4, 1}, {2, 9, 3}};
  Image part(make_cropped_output_header(whole.get_header(), box));
  copy_box(whole.get_frame(), box, part.get_frame());
  save_image("out/", part);
  const Image cropped = load_image("out");
  EXPECT_EQ(cropped.get_header().size, box.size());
  EXPECT_THAT(get_z_profile(cropped), ElementsAre(11, 12));
  EXPECT_EQ(cropped.get_header().geometry.to_world({}), glm::dvec3(0, 4, 2));
  for (const auto& entry : fs::directory_iterator(temporary_directory / "out")) {
    const std::string bytes = read_file(entry.path());
    EXPECT_THAT(bytes, testing::AllOf(HasSubstr("Doe^Jane"), testing::Not(HasSubstr("overlay text"))));
  }
}

TEST_F(Dicom, UnusedBitsAreMaskedAndMonochrome1InvertsOnlyTheDisplay) {
  write_slice("a.dcm", 0, 0xafff,
              {{0x0028'0004, "MONOCHROME1"}, {0x0028'0101, encode_uint16(12)}, {0x0028'0103, encode_uint16(1)}});
  EXPECT_EQ(load_values("a.dcm")[0], -1);
  EXPECT_TRUE(load_header("a.dcm").display_inverted);
}

TEST_F(Dicom, SeriesAreListedLargestFirst) {
  write_slice("in/scout", 0, 9, {{series_uid, "1.1"}});
  for (const int z : {0, 1}) write_slice(std::format("in/{}", z), z, z);
  EXPECT_THAT(load_z_profile("in"), ElementsAre(0, 1));
  EXPECT_EQ(open_reader(temporary_directory / "in")->get_dataset_info().series.at(1).id, "1.1");
  for (const char* choice : {"2", "1.1"}) EXPECT_THAT(load_z_profile("in", {.series = choice}), ElementsAre(9));
  EXPECT_THROW(load_image("in", {.series = "3"}), UsageError);
}

TEST_F(Dicom, SeriesIsSelectedByNameUnlessAmbiguous) {
  constexpr std::uint32_t name = 0x0008'103e;
  for (const int z : {0, 1, 2}) write_slice(std::format("in/bone{}", z), z, 7, {{series_uid, "1.1"}, {name, "Bone"}});
  for (const int z : {0, 1}) write_slice(std::format("in/soft{}", z), z, z, {{name, "Soft 1mm"}});
  write_slice("in/localizer", 0, 9, {{name, "Soft 1mm"}, {orientation, R"(1\0\0\0\0\-1)"}});
  EXPECT_THAT(load_z_profile("in", {.series = "Soft 1mm"}), ElementsAre(0, 1));
  write_slice("in/again", 0, 8, {{series_uid, "1.5"}, {name, "Bone"}});
  EXPECT_THAT(get_load_error("in", {.series = "Bone"}), HasSubstr("2 series are called 'Bone'"));
}

TEST_F(Dicom, ErrorNamesTheInvalidSliceFile) {
  for (const int z : {0, 1, 2}) write_slice(std::format("in/IM{}", z), z, z);
  const std::string whole_file = read_file(temporary_directory / "in/IM2");
  for (std::size_t length = 0; length < whole_file.size(); ++length) {
    write_bytes("in/IM2", whole_file.substr(0, length));
    EXPECT_THAT(get_load_error("in"), HasSubstr("IM2: ")) << length;
  }
  write_slice("in/IM2", 2, 2, {{0x0028'0010, encode_uint16(10)}});
  EXPECT_THAT(get_load_error("in"), HasSubstr("IM2: this slice's size differs"));
}

TEST_F(Dicom, InvalidElementLengthIsRejectedBeforeAllocation) {
  write_slice("a.dcm", 0, 0, {{0x5200'9229, encode_item({{patient_name, "Roe^Rita"}})}});
  const std::string bytes = read_file(temporary_directory / "a.dcm");
  for (const char* value : {"Doe^Jane", "Roe^Rita"}) {
    write_bytes("b.dcm", std::string(bytes).replace(bytes.find(value) - 1, 1, "\xf0"));
    EXPECT_THAT(get_load_error("b.dcm"), HasSubstr("bytes of the 4026"));
  }
}

TEST_F(Dicom, ImplicitVrIsDetectedDespiteAnExplicitTransferSyntax) {
  write_slice("a.dcm", 0, 7);
  std::string bytes = read_file(temporary_directory / "a.dcm");
  bytes.replace(bytes.find("UI"), 22, "UI" + encode_uint16(20) + "1.2.840.10008.1.2.1\0"s).replace(140, 1, 1, 28);
  write_bytes("b.dcm", bytes);
  EXPECT_EQ(load_values("b.dcm"), load_values("a.dcm"));
}

TEST_F(Dicom, PatientIdentityIsCopiedOnlyToDicomOutput) {
  for (const int z : {0, 1}) write_slice(std::format("in/{}", z), z, 24, {{intercept, "-1024"}, {slope, "1"}});
  const Image image = load_image("in");
  for (const char* name : {"a.nii", "a.nhdr", "a.mha", "a.mrc", "a.tif"}) {
    EXPECT_THAT(read_file(save_image(name, image)),
                testing::AllOf(Not(HasSubstr("Doe")), Not(HasSubstr(temporary_directory.get_path().string()))));
  }
  const std::string bytes = read_file(save_image("out", image, {.description = "filtered thus"}) / "filtered_0001.dcm");
  EXPECT_THAT(bytes, testing::AllOf(HasSubstr("Doe^Jane"), HasSubstr("DERIVED"), HasSubstr("filtered thus"),
                                    Not(HasSubstr("1.2.3\0"s))));
  EXPECT_EQ(load_header("out").encoding, image.get_header().encoding);
  save_image("plain", image, {.type = VoxelType::int16});
  for (const char* name : {"out", "plain"}) EXPECT_THAT(load_z_profile(name), ElementsAre(-1000, -1000));
}

}  // namespace
}  // namespace clearslice::test
