// Tests which source metadata an output preserves, and which identifying metadata it removes.

#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>
#include <ImfOutputFile.h>
#include <ImfStringAttribute.h>
#include <tiffio.h>

#include <numeric>

#include "core/io/base/exif.hpp"
#include "core/io/base/privacy.hpp"
#include "core/io/base/samples.hpp"
#include "tests/support/files.hpp"

namespace clearslice::test {
namespace {

using io::store_scalar;
using testing::AllOf;

class Metadata : public FileFixture {
 protected:
  // Returns the bytes of the output.
  std::string convert_file(const std::string& input, const std::string& output) {
    return read_file(save_image(output, load_image(input), {.rules = {.overwrite = true}}));
  }

  // Writes `image` to `name`, and applies `edit` to the file's bytes.
  void save_edited_image(const std::string& name, const Image& image, const std::function<void(std::string&)>& edit) {
    std::string bytes = read_file(save_image(name, image, {.rules = {.overwrite = true}}));
    edit(bytes);
    write_bytes(name, bytes);
  }

  // Writes 8-bit pages of 2 x 2 pixels with the sample values 1, 2, 3 and so on. Calls `set_tags` for the first page.
  void write_tiff(const std::string& name, int page_count, int sample_count,
                  const std::function<void(TIFF*)>& set_tags) {
    TIFF* tiff = TIFFOpen((temporary_directory / name).c_str(), "w");
    for (int page = 0; page < page_count; ++page) {
      std::vector<std::uint8_t> samples(4 * sample_count);
      std::ranges::iota(samples, 1);
      for (const int tag : {TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH}) TIFFSetField(tiff, tag, 2);
      TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
      TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, sample_count);
      TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, sample_count > 2 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
      if (page == 0) set_tags(tiff);
      TIFFWriteEncodedStrip(tiff, 0, samples.data(), std::ssize(samples));
      TIFFWriteDirectory(tiff);
    }
    TIFFClose(tiff);
  }

  static Image make_image_with_details(Header header, SourceDetails details) {
    header.source_details = std::make_shared<SourceDetails>(std::move(details));
    return make_index_ramp(header);
  }
};

TEST(Privacy, IdentifyingEntriesAreRecognisedByKeyOrValue) {
  for (const char* key :
       {"PatientName", "patient_id", "DeviceSerialNumber", "0010|0030", "0018|1000", "InstitutionName", "Name"})
    EXPECT_TRUE(io::is_identifying(key, "x")) << key;
  for (const char* key :
       {"PhaseEncodingDirection", "PatientPosition", "TaskName", "0018|0081", "SliceProfile", "DWMRI_b-value"})
    EXPECT_FALSE(io::is_identifying(key, "mm/s 1/2")) << key;
  for (const char* value : {"/home/x/scan.nii", R"(from C:\data)", "~/scan", R"(\\server\share)"})
    EXPECT_TRUE(io::is_identifying("source", value)) << value;
}

TEST_F(Metadata, NiftiPreservesIntentAndTimeUnit) {
  Header header = make_image_header({2, 2, 2}, VoxelType::float32, 6);
  header.frame_count = 2;
  save_edited_image("a.nii", make_index_ramp(header), [](std::string& bytes) {
    store_scalar<std::int16_t>(bytes, 68, 1005);
    store_scalar(bytes, 56, 3.0F);
    store_scalar(bytes, 92, 2000.0F);
    store_scalar(bytes, 132, 500.0F);
    bytes[123] = 2 | 16;  // mm and ms
    bytes.replace(328, 16, "DTI"s + std::string(13, 0));
  });
  EXPECT_EQ(convert_file("a.nii", "b.nii"), read_file(temporary_directory / "a.nii"));
  EXPECT_EQ(load_header("b.nii").seconds_per_frame, 2);
  convert_file("a.nii", "b.nrrd");
  EXPECT_THAT(notices, Contains(HasSubstr("intent 1005")));
}

TEST_F(Metadata, BidsSidecarsAreCopiedWithoutIdentifyingKeys) {
  save_image("dwi.nii", make_index_ramp(make_image_header({2, 2, 2})));
  write_bytes("dwi.bval", "0 1000\n");
  write_bytes("dwi.json", R"({"TotalReadoutTime": 0.05, "DeviceSerialNumber": "167024"})");
  convert_file("dwi.nii", "clean.nii.gz");
  EXPECT_EQ(read_file(temporary_directory / "clean.bval"), "0 1000\n");
  EXPECT_THAT(read_file(temporary_directory / "clean.json"), AllOf(HasSubstr("0.05"), Not(HasSubstr("167024"))));
  convert_file("dwi.nii", "dwi.nii.gz");
  EXPECT_THAT(read_file(temporary_directory / "dwi.json"), HasSubstr("167024")) << "a shared sidecar is not replaced";
}

TEST_F(Metadata, NrrdPreservesTensorKindGradientsAndMeasurementFrame) {
  const std::string frame = "measurement frame: (0,1,0) (-1,0,0) (0,0,1)\n";
  write_bytes(
      "a.nrrd",
      "NRRD0005\ntype: uchar  \ndimension: 4\nsizes: 6 1 1 1\nkinds: 3D-symmetric-matrix space space space\nspace: "
      "RAS\n"
      "space directions: none (2,0,0) (0,2,0) (0,0,2)\nencoding: raw\n" +
          frame + "DWMRI_gradient_0000:=0 1 0\npatient_name:=Doe\n\n\1\2\3\4\5\6");
  EXPECT_THAT(
      convert_file("a.nrrd", "b.nhdr"),
      AllOf(HasSubstr(frame), HasSubstr("right-anterior-superior"), HasSubstr("none (2,0,0) (0,2,0)"),
            HasSubstr("kinds: 3D-symmetric-matrix"), HasSubstr("DWMRI_gradient_0000:=0 1 0"), Not(HasSubstr("Doe"))));
  EXPECT_THAT(load_values("b.nhdr"), ElementsAre(1, 2, 3, 4, 5, 6));
  write_bytes("typo.nrrd", "NRRD0005\ntype: uchar\ndimension: 1\nsizes: 1\nspacing: 2\nencoding: raw\n\n\1");
  EXPECT_THAT(get_load_error("typo.nrrd"), HasSubstr("spacing: 2"));
}

TEST_F(Metadata, MetaImageAndNrrdAreWrittenInMillimetres) {
  Header header = make_image_header({2, 2, 2});
  header.geometry = {.spacing = glm::dvec3(500), .unit = LengthUnit::um};
  EXPECT_THAT(read_file(save_image("a.mhd", make_index_ramp(header))), HasSubstr("ElementSpacing = 0.5 0.5 0.5"));
  EXPECT_THAT(read_file(save_image("b.nhdr", make_index_ramp(header))), HasSubstr("(0.5,0,0)"));
  for (const char* name : {"a.mhd", "b.nhdr"}) EXPECT_EQ(load_header(name).geometry, header.geometry);
}

TEST_F(Metadata, MrcStacksAndCellsFollowTheSpecification) {
  Header header = make_image_header({4, 4, 3});
  header.geometry = {.spacing = glm::dvec3(2), .unit = LengthUnit::angstrom};
  save_edited_image("stack.mrc", make_index_ramp(header), [](std::string& bytes) {
    store_scalar(bytes, 36, 1);
    store_scalar(bytes, 88, 0);
  });
  EXPECT_EQ(load_header("stack.mrc").frame_count, 3);
  EXPECT_EQ(io::load_scalar<int>(convert_file("stack.mrc", "out.mrcs"), 88), 0);
  EXPECT_EQ(load_header("out.mrcs").frame_count, 3);

  save_edited_image("cell.mrc", make_index_ramp(header), [](std::string& bytes) {
    store_scalar(bytes, 60, 120.0F);
    store_scalar(bytes, 20, 5);  // NYSTART, the index of the first row
  });
  convert_file("cell.mrc", "out.mrc");
  for (const char* name : {"cell.mrc", "out.mrc"})
    EXPECT_THAT(load_header(name).geometry.to_world({0, 1, 0}), is_at(glm::dvec3(-6, 6 * std::sqrt(3), 0)));
}

TEST_F(Metadata, ExrPreservesWindowsChannelTypesAndUnreadChannels) {
  const Imath::Box2i window({10, 20}, {11, 20});
  const std::vector<std::string> names{"L.Combined.R", "L.Combined.G", "L.Combined.B", "L.Combined.A", "L.Depth.Z"};
  {
    Imf::Header header(Imath::Box2i({0, 0}, {63, 47}), window, 2);
    header.insert("owner", Imf::StringAttribute("Doe"));
    std::array<Imath::half, 2> samples{0.25F, 0.5F};
    Imf::FrameBuffer buffer;
    for (const std::string& name : names) {
      header.channels().insert(name, Imf::Channel(Imf::HALF));
      buffer.insert(name, Imf::Slice::Make(Imf::HALF, samples.data(), window));
    }
    Imf::OutputFile file((temporary_directory / "a.exr").c_str(), header);
    file.setFrameBuffer(buffer);
    file.writePixels(1);
  }
  EXPECT_EQ(load_header("a.exr").encoding.alpha, Alpha::premultiplied);
  EXPECT_THAT(convert_file("a.exr", "b.exr"), Not(HasSubstr("Doe")));
  const Imf::InputFile output((temporary_directory / "b.exr").c_str());
  EXPECT_EQ(output.header().dataWindow(), window);
  EXPECT_EQ(output.header().displayWindow().max.x, 63);
  EXPECT_EQ(output.header().pixelAspectRatio(), 2);
  for (const std::string& name : names) EXPECT_EQ(output.header().channels()[name].type, Imf::HALF);
  EXPECT_EQ(load_values("b.exr", {.axes = "yxc"}),
            (std::vector<double>{0.25, 0.25, 0.25, 0.25, 0.25, 0.5, 0.5, 0.5, 0.5, 0.5}));
}

TEST_F(Metadata, AlphaIsConvertedToTheFormatsAlphaMode) {
  Header header = make_image_header({1, 1, 1}, VoxelType::uint8, 4);
  header.kind = ChannelKind::colour;
  header.encoding.alpha = Alpha::premultiplied;
  save_image("a.png", make_image(header, [](glm::ivec3, int channel) { return std::array{40, 20, 10, 51}[channel]; }));
  EXPECT_THAT(load_values("a.png"), ElementsAre(200, 100, 50, 51));
  convert_file("a.png", "a.exr");
  EXPECT_THAT(load_values("a.exr"), ElementsAre(40, 20, 10, 0.2F));
}

TEST_F(Metadata, UnspecifiedFourthChannelIsNotAlpha) {
  write_tiff("a.tif", 1, 4,
             [](TIFF* tiff) { TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, std::array<std::uint16_t, 1>{}.data()); });
  for (const char* name : {"b.tif", "b.nrrd", "b.mha", "b.nii", "b.npy", "b.exr"}) {
    convert_file("a.tif", name);
    EXPECT_EQ(load_header(name).count_signal_channels(), 4) << name;
  }
}

TEST_F(Metadata, GeoTiffPreservesTagsAndNoDataValue) {
  SourceDetails details;
  details.tiff_tags = {{33550, {TIFF_DOUBLE, 3, to_raw_bytes<double>({30, 30, 0})}},
                       {TIFFTAG_GDAL_NODATA, io::make_text_entry("-9999")}};
  save_image("a.tif", make_image_with_details(make_image_header({2, 2, 1}), details));
  EXPECT_EQ(load_header("a.tif").encoding.padding, (Padding{-9999, -9999}));
  EXPECT_THAT(convert_file("a.tif", "b.tif"), AllOf(HasSubstr(to_raw_bytes<double>({30, 30, 0})), HasSubstr("-9999")));
  convert_file("a.tif", "b.nii");
  EXPECT_THAT(notices, Contains(AllOf(HasSubstr("padding"), HasSubstr("georeferencing"))));
}

TEST_F(Metadata, ImagejAndOmePreserveChannelColoursAndWavelengths) {
  write_tiff("a.ome.tif", 2, 1, [](TIFF* tiff) {
    TIFFSetField(
        tiff, TIFFTAG_IMAGEDESCRIPTION,
        R"(<OME><Instrument ID="Instrument:0"><Objective LensNA="1.4" SerialNumber="S77"/></Instrument><Image>)"
        R"(<Pixels DimensionOrder="XYCZT" SizeC="2"><Channel Color="65535" EmissionWavelength="461"/><Channel Color="-65281"/></Pixels></Image></OME>)");
  });
  EXPECT_THAT(convert_file("a.ome.tif", "b.ome.tif"),
              AllOf(HasSubstr("\"461\""), HasSubstr("LensNA"), Not(HasSubstr("S77"))));
  convert_file("b.ome.tif", "c.tif");
  convert_file("c.tif", "d.tif");
  convert_file("d.tif", "e.ome.tif");
  const std::vector<ChannelStyle> expected{{std::array<std::uint8_t, 3>{0, 0, 255}},
                                           {std::array<std::uint8_t, 3>{255, 255, 0}}};
  for (const char* name : {"a.ome.tif", "d.tif", "e.ome.tif"})
    EXPECT_EQ(load_header(name).channel_styles, expected) << name;
}

TEST_F(Metadata, MissingOmePlanesAreNan) {
  write_tiff("a.ome.tif", 1, 1, [](TIFF* tiff) {
    TIFFSetField(
        tiff, TIFFTAG_IMAGEDESCRIPTION,
        R"(<OME><Image><Pixels DimensionOrder="XYCZT" SizeZ="2"><TiffData FirstZ="1"/></Pixels></Image></OME>)");
  });
  const auto nan = testing::IsNan();
  EXPECT_THAT(load_values("a.ome.tif"), ElementsAre(nan, nan, nan, nan, 1, 2, 3, 4));
}

TEST_F(Metadata, ExifAndResolutionArePreservedWithoutIdentifyingTags) {
  SourceDetails details{.dots_per_inch = {300, 150}};
  details.exif = {{TIFFTAG_MODEL, io::make_text_entry("Model 9")},
                  {TIFFTAG_ARTIST, io::make_text_entry("Jane Doe")},
                  {TIFFTAG_ORIENTATION, io::make_integer_entry(TIFF_SHORT, 6)}};
  details.exif[TIFFTAG_EXIFIFD].subdirectory = std::make_shared<io::TiffDirectory>(io::TiffDirectory{
      {EXIFTAG_FNUMBER, io::make_rational_entry(4)}, {EXIFTAG_BODYSERIALNUMBER, io::make_text_entry("BODY-1")}});
  for (const std::string extension : {".jpg", ".png", ".tif"}) {
    save_image("a" + extension, make_image_with_details(make_image_header({8, 4, 1}, VoxelType::uint8), details));
    EXPECT_THAT(convert_file("a" + extension, "b" + extension),
                AllOf(HasSubstr("Model 9"), Not(HasSubstr("Doe")), Not(HasSubstr("BODY-1"))));
    const Header header = load_header("b" + extension);
    EXPECT_EQ(header.size, glm::ivec3(4, 8, 1)) << "the orientation is applied once";
    EXPECT_NEAR(get_details(header).dots_per_inch.x, 150, 0.02);
    EXPECT_TRUE(io::is_photograph(get_details(header)));
  }
}

TEST_F(Metadata, PngPreservesColourChunks) {
  const std::string gamma = to_raw_bytes<std::uint32_t>({55556}, true);
  save_image("a.png", make_image_with_details(make_image_header({2, 2, 1}, VoxelType::uint8),
                                              {.png_chunks = {{"gAMA", gamma}}}));
  EXPECT_THAT(convert_file("a.png", "b.png"), HasSubstr("gAMA" + gamma));
}

}  // namespace
}  // namespace clearslice::test
