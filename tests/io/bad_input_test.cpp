#include "tests/support/files.hpp"

namespace clearslice::test {
namespace {

using BadInput = FileFixture;

TEST_F(BadInput, TruncatedFileThrowsWithoutWritingToStderr) {
  for (const std::string name : {"a.nii", "a.nii.gz", "a.nrrd", "a.mha", "a.mrc", "a.npy", "a.tif", "a.png", "a.jpg",
                                 "a.exr", "a.dcm", "a.h5"}) {
    const std::string bytes =
        read_file(save_image(name, make_index_ramp(make_image_header({30, 20, 1}, VoxelType::uint8))));
    testing::internal::CaptureStderr();
    // The last two bytes of a JPEG are only the end-of-image marker, so stop before them.
    for (std::size_t length = 0; length + 2 < bytes.size(); length += 1 + length / 40) {
      write_bytes(name, bytes.substr(0, length));
      EXPECT_THAT(get_load_error(name), HasSubstr(name + ": ")) << length << " of " << bytes.size();
    }
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "") << name;
  }
}

TEST_F(BadInput, OversizedHeaderDimensionsAreRejectedOnOpen) {
  const std::string nrrd = "NRRD0004\ntype: float\ndimension: 3\nsizes: 9000 9000 9000\nendian: little\nencoding: ";
  const std::string nifti = read_file(save_image("a.nii", make_index_ramp(make_image_header({2, 2, 2}))))
                                .replace(42, 6, to_raw_bytes<std::int16_t>({30000, 30000, 30000}));
  for (const fs::path& path :
       {write_bytes("a.nii", nifti), write_bytes("raw.nrrd", nrrd + "raw\n\n1234"),
        write_bytes("gz.nrrd", nrrd + "gzip\n\n1234"), write_bytes("text.nrrd", nrrd + "text\n\n1 2"),
        write_bytes("a.mha",
                    "NDims = 2\nDimSize = 900000 900000\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n12")}) {
    EXPECT_THAT([&] { open_reader(path); }, fails_with("truncated"));
  }
  write_bytes("b.mha", "NDims = 2\nDimSize = 1e14 1e14\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n");
  EXPECT_THAT(get_load_error("b.mha"), HasSubstr("exceeds the limit"));
}

TEST_F(BadInput, ChecksumMismatchIsDetected) {
  for (const auto& [name, offset_from_end] : {std::pair{"a.nii.gz", 6}, {"a.png", 14}}) {
    std::string bytes = read_file(save_image(name, make_index_ramp(make_image_header({30, 20, 1}, VoxelType::uint8))));
    bytes[bytes.size() - offset_from_end] ^= 1;
    write_bytes(name, bytes);
    EXPECT_THAT(get_load_error(name), HasSubstr("damaged"));
  }
}

TEST_F(BadInput, NonImageInputReportsTheCause) {
  write_bytes("notes.txt", "hello");
  fs::create_directory(temporary_directory / "empty");
  EXPECT_THAT(get_load_error("notes.txt"), HasSubstr("no format that Clearslice reads"));
  EXPECT_THAT(get_load_error("missing.nii"), HasSubstr("missing.nii: No such file"));
  EXPECT_THAT(get_load_error("empty"), HasSubstr("holds no DICOM images and no slices"));
}

TEST_F(BadInput, UnsupportedFormatIsNamedWithAConverter) {
  const std::string tiff = read_file(save_image("a.tif", make_index_ramp(make_image_header({4, 4, 1}))));
  for (const auto& [name, bytes, message] :
       std::initializer_list<std::array<std::string, 3>>{{"scan", "ZISRAWFILE", "Zeiss CZI"},
                                                         {"a.nd2", "1234", "Nikon ND2"},
                                                         {"a.LIF", "p", "bfconvert"},
                                                         {"a.NEF", tiff, "camera RAW"}}) {
    write_bytes(name, bytes);
    EXPECT_THAT(get_load_error(name), HasSubstr(message));
  }
}

TEST_F(BadInput, ModificationOrRemovalWhileOpenIsReported) {
  const Image image = make_index_ramp(make_image_header({4, 4, 3}, VoxelType::uint16));
  for (const auto& [name, file] : {std::pair{"a.nii", "a.nii"},
                                   {"b.mhd", "b.raw"},
                                   {"c.tif", "c.tif"},
                                   {"d", "d/filtered_0001.tif"},
                                   {"e.dcm", "e.dcm/filtered_0001.dcm"}}) {
    const auto reader = open_reader(save_image(name, image));
    fs::last_write_time(temporary_directory / file,
                        fs::last_write_time(temporary_directory / file) + std::chrono::seconds(1));
    EXPECT_THAT([&] { read_image(*reader); }, fails_with("changed while it was open")) << name;
    fs::remove(temporary_directory / file);
    EXPECT_THAT([&] { read_image(*reader); }, fails_with("removed while it was open")) << name;
  }
}

}  // namespace
}  // namespace clearslice::test
