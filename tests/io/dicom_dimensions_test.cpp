// Tests the assignment of a series' frames to volumes, their value mappings and their pixel spacing.

#include <format>

#include "core/base/text.hpp"
#include "tests/io/dicom_fixture.hpp"

namespace clearslice::test {
namespace {

constexpr std::uint32_t image_type = 0x0008'0008, modality = 0x0008'0060, acquisition_time = 0x0008'0032,
                        echo_time = 0x0018'0081, trigger_time = 0x0018'1060, pixel_spacing = 0x0028'0030,
                        padding_value = 0x0028'0120, value_mappings = 0x0040'9096;

std::string encode_doubles(const std::vector<double>& values) { return to_raw_bytes(values); }

class DicomDimensions : public Dicom {
 protected:
  // Frame t of slice z has the value 100 (t + 1) + z. In odd slices, the instance numbers descend with t.
  Image load_series(const std::vector<Elements>& frames) {
    fs::remove_all(temporary_directory / "in");
    for (int z = 0; z < 3; ++z) {
      for (int t = 0; t < std::ssize(frames); ++t) {
        Elements elements = frames[t];
        elements[instance_number] = to_text(10 * z + (z % 2 == 0 ? t + 1 : 9 - t));
        write_slice(std::format("in/{}_{}", z, t), z, 100 * (t + 1) + z, elements);
      }
    }
    return load_image("in");
  }

  static void expect_ordered_volumes(const Image& image, int frame_count) {
    ASSERT_EQ(image.get_header().frame_count, frame_count);
    for (int t = 0; t < frame_count; ++t) {
      const int first = 100 * (t + 1);
      EXPECT_THAT(get_z_profile(image, t), ElementsAre(first, first + 1, first + 2));
    }
  }
};

TEST_F(DicomDimensions, ContrastsAreSeparateVolumesWithoutATimeStep) {
  const auto make_siemens_b_value = [](const char* value) {
    return Elements{{0x0019'0010, "SIEMENS MR HEADER"}, {0x0019'100c, value}};
  };
  for (const std::vector<Elements>& frames : std::vector<std::vector<Elements>>{
           {{{echo_time, "10"}, {acquisition_time, "120000"}}, {{echo_time, "80"}, {acquisition_time, "120002"}}},
           {{{image_type, R"(ORIGINAL\PRIMARY\M\ND)"}}, {{image_type, R"(ORIGINAL\PRIMARY\P\ND)"}}},
           {{{0x0018'9087, encode_doubles({0})}}, {{0x0018'9087, encode_doubles({1000})}}},
           {make_siemens_b_value("50"), make_siemens_b_value("800")}}) {
    const Image image = load_series(frames);
    expect_ordered_volumes(image, 2);
    EXPECT_EQ(image.get_header().seconds_per_frame, 0);
  }
}

TEST_F(DicomDimensions, FramesAreSortedByTimeAndOnlyUniformIntervalsSetATimeStep) {
  const auto make_frame = [](const char* time, const char* trigger) {
    return Elements{{acquisition_time, time}, {trigger_time, trigger}};
  };
  const Image perfusion =
      load_series({make_frame("235958", "310"), make_frame("000000", "290"), make_frame("000002", "300")});
  expect_ordered_volumes(perfusion, 3);
  EXPECT_EQ(perfusion.get_header().seconds_per_frame, 2);

  const Image cine =
      load_series({make_frame("120000.8", "0"), make_frame("120000.1", "40"), make_frame("120000.4", "80")});
  expect_ordered_volumes(cine, 3);
  EXPECT_NEAR(cine.get_header().seconds_per_frame, 0.04, 1e-9);

  const Image uneven = load_series({make_frame("120000", ""), make_frame("120010", ""), make_frame("120100", "")});
  expect_ordered_volumes(uneven, 3);
  EXPECT_EQ(uneven.get_header().seconds_per_frame, 0);
}

TEST_F(DicomDimensions, ContrastsAtDifferentPositionsAreSeparateSeries) {
  for (int z = 0; z < 6; ++z) write_slice(std::format("in/{}", z), z, z, {{echo_time, z % 2 == 0 ? "10" : "80"}});
  EXPECT_THAT(load_z_profile("in", {.series = "1"}), ElementsAre(0, 2, 4));
  EXPECT_THAT(load_z_profile("in", {.series = "2"}), ElementsAre(1, 3, 5));
}

TEST_F(DicomDimensions, GatedNuclearMedicineIsOrderedByFrameVectors) {
  write_slice("a.dcm", 0, 0,
              {{modality, "NM"},
               {frame_count, "4"},
               {0x0028'0009, encode_uint16(0x54) + encode_uint16(0x70) + encode_uint16(0x54) + encode_uint16(0x80)},
               {0x0054'0070, to_raw_bytes<std::uint16_t>({1, 2, 1, 2})},
               {0x0054'0080, to_raw_bytes<std::uint16_t>({1, 1, 2, 2})},
               {pixels, encode_frames({10, 20, 11, 21})}});
  const Image image = load_image("a.dcm");
  EXPECT_THAT(get_z_profile(image, 0), ElementsAre(10, 11));
  EXPECT_THAT(get_z_profile(image, 1), ElementsAre(20, 21));
}

TEST_F(DicomDimensions, ImagesWithoutPositionsAreFramesUnlessAxesAreOverridden) {
  for (int i = 0; i < 3; ++i)
    write_slice(std::format("in/{}", i), 0, i, {{modality, "US"}, {position, ""}, {instance_number, to_text(i)}});
  EXPECT_EQ(load_header("in").frame_count, 3);
  EXPECT_THAT(notices, ElementsAre(HasSubstr("no positions")));
  EXPECT_THAT(load_z_profile("in", {.axes = "zyx"}), ElementsAre(0, 1, 2));
}

TEST_F(DicomDimensions, MosaicsAreUnpackedAndRepacked) {
  // Three tiles of 2 x 2 pixels in a grid of 2 x 2.
  const Elements common{{modality, "MR"},
                        {0x0018'0088, "3"},
                        {0x0028'0010, encode_uint16(4)},
                        {0x0028'0011, encode_uint16(4)},
                        {pixels, to_raw_bytes<std::uint16_t>({1, 1, 2, 2, 1, 1, 2, 2, 3, 3, 0, 0, 3, 3, 0, 0})}};
  Elements siemens{{image_type, R"(ORIGINAL\PRIMARY\M\MOSAIC)"},
                   {0x0019'0010, "SIEMENS MR HEADER"},
                   {0x0019'100a, encode_uint16(3)}};
  Elements uih{{image_type, R"(ORIGINAL\PRIMARY\M\VFRAME)"}, {0x0065'0010, "Image Private Header"}, {0x0065'1050, "3"}};
  for (const int z : {0, 3, 6}) uih[0x0065'1051] += encode_item({{position, std::format(R"(1\1\{})", z)}});
  for (auto [name, elements] : {std::pair{"siemens.dcm"s, siemens}, {"uih.dcm", uih}}) {
    elements.insert(common.begin(), common.end());
    write_slice(name, 0, 0, elements);
    const Image image = load_image(name);
    EXPECT_THAT(get_z_profile(image), ElementsAre(1, 2, 3));
    EXPECT_THAT(image.get_header().geometry.to_world({0, 0, 2}), is_at(glm::dvec3(1, 1, 6)));
    EXPECT_THAT(read_file(save_image("out-" + name, image)), testing::EndsWith(common.at(pixels)));
    EXPECT_EQ(load_header("out-" + name).geometry, image.get_header().geometry);
  }
  write_slice("anonymised.dcm", 0, 0, {{image_type, R"(ORIGINAL\PRIMARY\M\MOSAIC)"}});
  EXPECT_THAT(get_load_error("anonymised.dcm"), HasSubstr("number of slices"));
}

TEST_F(DicomDimensions, NonImageObjectsAndUnrelatedImagesAreSkipped) {
  for (int z = 0; z < 3; ++z) write_slice(std::format("in/scan/{}", z), z, z);
  write_slice("in/scan/XX_1", 0, 0,
              {{0x0008'0016, "1.3.46.670589.11.0.0.12.2"}, {pixels, ""}, {0x2050'0020, "IDENTITY"}});
  for (const char* name : {"in/logo.png", "in/banner.png"})
    save_image(name, make_index_ramp(make_image_header({4, 4, 1}, VoxelType::uint8)));
  EXPECT_THAT(load_z_profile("in"), ElementsAre(0, 1, 2));
}

TEST_F(DicomDimensions, DescriptionsAreDecodedByTheirCharacterSet) {
  const std::array<std::array<const char*, 3>, 4> cases{{{"ISO_IR 100", "Sch\344del", "Schädel"},
                                                         {"ISO_IR 144", "\274\336\327\323", "Мозг"},
                                                         {R"(\ISO 2022 IR 87)", "CT \033$B;3ED\033(B", "CT 山田"},
                                                         {R"(\ISO 2022 IR 149)", "\033$)C\261\350", "김"}}};
  for (const auto& [character_set, bytes, expected] : cases) {
    write_slice("in/"s + expected, 0, 0,
                {{0x0008'0005, character_set}, {0x0008'103e, bytes}, {series_uid, "1."s + character_set}});
  }
  for (const auto& entry : cases)
    EXPECT_EQ(
        open_reader(temporary_directory / "in", {.series = entry[2]})->get_dataset_info().get_selected_series()->name,
        entry[2]);
}

TEST_F(DicomDimensions, EachPixelSpacingAttributeIsRead) {
  const std::string region = encode_item({{0x0018'6012, encode_uint16(1)},
                                          {0x0018'6024, encode_uint16(3)},
                                          {0x0018'6026, encode_uint16(3)},
                                          {0x0018'602c, encode_doubles({0.025})},
                                          {0x0018'602e, encode_doubles({0.05})}});
  for (const auto& [tag, value] : Elements{{0x0018'1164, R"(0.5\0.25)"},
                                           {0x0018'2010, R"(0.5\0.25)"},
                                           {0x3002'0011, R"(0.5\0.25)"},
                                           {0x0018'6011, region}}) {
    write_slice("a.dcm", 0, 0, {{pixel_spacing, ""}, {tag, value}});
    EXPECT_EQ(glm::dvec2(load_header("a.dcm").geometry.spacing), glm::dvec2(0.25, 0.5)) << std::hex << tag;
  }
  write_slice("a.dcm", 0, 0, {{pixel_spacing, ""}, {position, ""}, {0x0028'0034, R"(4\2)"}});
  EXPECT_EQ(load_header("a.dcm").geometry, (Geometry{.spacing = {1, 2, 1}}));
}

TEST_F(DicomDimensions, RealWorldValueMappingsAreAppliedOnce) {
  const std::string linear = encode_item({{0x0040'9224, encode_doubles({1})}, {0x0040'9225, encode_doubles({0.25})}});
  const std::string table = encode_item(
      {{0x0040'9216, encode_uint16(5)}, {0x0040'9211, encode_uint16(7)}, {0x0040'9212, encode_doubles({0, 2.5, 100})}});
  for (const std::string& mapping : {linear, table}) {
    write_slice("a.dcm", 0, 6, {{modality, "MR"}, {value_mappings, mapping}});
    EXPECT_THAT(load_z_profile("a.dcm"), ElementsAre(2.5));
    save_image("b.dcm", load_image("a.dcm"), {.rules = {.overwrite = true}});
    EXPECT_THAT(load_z_profile("b.dcm"), ElementsAre(2.5));
  }
}

TEST_F(DicomDimensions, PaddingStaysInvalidAmongDifferentSlopesAndThroughResampling) {
  for (const int z : {0, 1, 3}) {
    write_slice(std::format("slopes/{}", z), z, z == 1 ? 7 : 10,
                {{padding_value, encode_uint16(7)}, {slope, to_text(z + 1)}});
    write_slice(std::format("uneven/{}", z), z, z == 1 ? 7 : 10, {{padding_value, encode_uint16(7)}});
  }
  save_image("out", load_image("slopes"));
  for (const char* name : {"slopes", "out"}) EXPECT_THAT(load_z_profile(name), ElementsAre(10, testing::IsNan(), 40));
  save_image("even.nrrd", load_image("uneven"));
  EXPECT_THAT(load_z_profile("even.nrrd"), ElementsAre(10, 7, 7, 10));
  EXPECT_EQ(load_header("even.nrrd").encoding.padding, (Padding{7, 7}));
}

TEST_F(DicomDimensions, OutputFrameTypeIsDerived) {
  const std::string groups = encode_item({{0x0018'9226, encode_item({{0x0008'9007, R"(ORIGINAL\PRIMARY\M\NONE)"}})}});
  write_slice("a.dcm", 0, 0,
              {{modality, "MR"},
               {frame_count, "2"},
               {position, ""},
               {pixels, encode_frames({1, 2})},
               {0x5200'9230, groups + groups}});
  const std::string output = read_file(save_image("b.dcm", load_image("a.dcm")));
  EXPECT_THAT(output, HasSubstr(R"(DERIVED\PRIMARY\M\NONE)"));
  EXPECT_THAT(output, Not(HasSubstr("ORIGINAL")));
}

}  // namespace
}  // namespace clearslice::test
