#include <bzlib.h>
#include <tiffio.h>

#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace clearslice::test {
namespace {

using enum VoxelType;
using Reading = FileFixture;

std::string make_npy_bytes(const std::string& dictionary, const std::string& data) {
  return "\x93NUMPY\x01\0"s + to_raw_bytes<std::uint16_t>({static_cast<std::uint16_t>(dictionary.size())}) +
         dictionary + data;
}

// Writes LZW-compressed pages of 20 x 18 pixels with the values 100 * page + x. The 16 x 16 tiles extend beyond the
// image.
void write_tiff_pages(const fs::path& path, int first_page, int page_count, const std::string& description) {
  TIFF* tiff = TIFFOpen(path.c_str(), "wb");
  for (int page = first_page; page < first_page + page_count; ++page) {
    for (const auto& [tag, value] : {std::pair{TIFFTAG_IMAGEWIDTH, 20},
                                     {TIFFTAG_IMAGELENGTH, 18},
                                     {TIFFTAG_BITSPERSAMPLE, 16},
                                     {TIFFTAG_PHOTOMETRIC, 1},
                                     {TIFFTAG_COMPRESSION, COMPRESSION_LZW},
                                     {TIFFTAG_TILEWIDTH, 16},
                                     {TIFFTAG_TILELENGTH, 16}}) {
      TIFFSetField(tiff, tag, value);
    }
    if (page == first_page) TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, description.c_str());
    for (int tile = 0; tile < 4; ++tile) {
      std::array<std::uint16_t, 256> values{};
      for (int i = 0; i < 256; ++i) values[i] = 100 * page + tile % 2 * 16 + i % 16;
      TIFFWriteEncodedTile(tiff, tile, values.data(), sizeof values);
    }
    TIFFWriteDirectory(tiff);
  }
  TIFFClose(tiff);
}

TEST_F(Reading, NpySupportsFortranOrderAndAxisOverrides) {
  write_bytes("f.npy", make_npy_bytes("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }",
                                      to_raw_bytes<std::int16_t>({1, 4, 2, 5, 3, -6}, true)));
  EXPECT_THAT(load_values("f.npy"), ElementsAre(1, 2, 3, 4, 5, -6));
  EXPECT_THAT(load_values("f.npy", {.axes = "xy"}), ElementsAre(1, 4, 2, 5, 3, -6));

  write_bytes("c.npy", make_npy_bytes("{'descr': '<f2', 'fortran_order': False, 'shape': (2, 1, 3), }",
                                      to_raw_bytes(std::vector<std::uint16_t>(6, 0x3e00))));
  EXPECT_EQ(load_header("c.npy").channel_count, 3);
  EXPECT_EQ(load_header("c.npy", {.axes = "zyx"}).size, glm::ivec3(3, 1, 2));
  EXPECT_EQ(load_values("c.npy")[5], 1.5);
  EXPECT_THROW(load_image("c.npy", {.axes = "tzyx"}), UsageError);
}

TEST_F(Reading, RawRequiresALayoutMatchingTheFileSize) {
  write_bytes("a.raw", "head" + to_raw_bytes<std::uint16_t>({1, 2, 3, 4, 5, 600}, true));
  const auto get_remedy_kind = [](const Error& error) { return error.get_remedy().kind; };
  EXPECT_THAT([&] { load_image("a.raw"); }, testing::Throws<RawLayoutRequiredError>(
                                                testing::ResultOf(get_remedy_kind, Remedy::Kind::describe_raw_layout)));
  ReadOptions options;
  for (const auto& [key, text] : {std::pair{"raw-size", "3x1x2"},
                                  {"raw-type", "uint16"},
                                  {"raw-endian", "big"},
                                  {"raw-offset", "4"},
                                  {"spacing", "1,2,0.003mm"}}) {
    get_read_field(key).parse(options, text);
  }
  EXPECT_THAT(load_values("a.raw", options), ElementsAre(1, 2, 3, 4, 5, 600));
  EXPECT_EQ(load_header("a.raw", options).geometry, (Geometry{.spacing = {1, 2, 0.003}, .unit = LengthUnit::mm}));
  ReadOptions copy;
  for (const ReadField& field : get_read_fields()) field.parse(copy, field.print(options));
  EXPECT_EQ(copy, options);
  options.raw.type = uint8;
  EXPECT_THAT(get_load_error("a.raw", options), HasSubstr("require 10 bytes, but the file has 16"));
}

TEST_F(Reading, NiftiDisplacementsAreConvertedToLpsAndBack) {
  Header header = make_image_header({2, 2, 2}, float32, 3);
  header.geometry = {.unit = LengthUnit::mm, .is_patient_space = true};
  const auto get_value = [](glm::ivec3, int channel) { return channel + 1; };
  save_image("colour.nii", make_image(header, get_value));
  header.kind = ChannelKind::vector;
  std::string bytes = read_file(save_image("plain.nii", make_image(header, get_value)));
  write_bytes("field.nii", bytes.replace(68, 2, to_raw_bytes<std::int16_t>({1006})));

  const auto read_first_voxel = [&](const char* name) {
    return std::vector{load_values(name)[0], load_values(name)[1], load_values(name)[2]};
  };
  EXPECT_THAT(read_first_voxel("field.nii"), ElementsAre(-1, -2, 3));
  EXPECT_THAT(read_first_voxel("plain.nii"), ElementsAre(1, 2, 3));
  EXPECT_THAT(read_first_voxel("colour.nii"), ElementsAre(1, 2, 3));
  EXPECT_EQ(read_file(save_image("again.nii", load_image("field.nii"))), bytes);
}

TEST_F(Reading, NiftiSupportsFilePairsQformAndMultipleGzipMembers) {
  Header header = make_image_header({3, 2, 2}, int16);
  header.geometry = {{1, 2, 3}, {1, 2, 4}, {0, 1, 0, 1, 0, 0, 0, 0, 1}, LengthUnit::mm, true};
  const Image image = make_index_ramp(header);
  std::string bytes = read_file(save_image("a.nii", image));
  write_bytes("two.nii", bytes.substr(0, 355));
  write_bytes("rest", bytes.substr(355));
  write_bytes("b.nii.gz",
              run_program({"gzip", "-c", temporary_directory / "two.nii", temporary_directory / "rest"}).out);
  EXPECT_EQ(load_values("b.nii.gz"), get_physical_values(image.get_frame()));

  write_bytes("c.img", bytes.substr(352));
  write_bytes("c.hdr", bytes.replace(344, 3, "ni1").replace(108, 4, 4, '\0').replace(254, 2, 2, '\0').substr(0, 348));
  for (const char* name : {"c.hdr", "c.img"}) {
    EXPECT_EQ(load_values(name), get_physical_values(image.get_frame()));
    EXPECT_THAT(load_header(name).geometry.to_world({2, 1, 1}), is_at(glm::dvec3(3, 4, 7)));
  }
}

TEST_F(Reading, Bzip2SupportsConcatenatedStreams) {
  const auto compress_bzip2 = [](std::string bytes) {
    std::string stream(1000, '\0');
    unsigned length = stream.size();
    EXPECT_EQ(BZ2_bzBuffToBuffCompress(stream.data(), &length, bytes.data(), bytes.size(), 1, 0, 0), BZ_OK);
    return stream.substr(0, length);
  };
  const Image image = make_index_ramp(make_image_header({3, 2, 2}, int16));
  const std::string bytes = read_file(save_image("a.nii", image));
  write_bytes("a.nii.bz2", compress_bzip2(bytes.substr(0, 355)) + compress_bzip2(bytes.substr(355)));
  EXPECT_EQ(load_values("a.nii.bz2"), get_physical_values(image.get_frame()));
  write_bytes("a.nii.bz2", compress_bzip2(bytes.substr(0, 355)));
  EXPECT_THAT(get_load_error("a.nii.bz2"), HasSubstr("truncated"));
}

TEST_F(Reading, NrrdSupportsDataFileListsAndRasSpace) {
  write_bytes("s 1.txt", "skip me\n1 2\n");
  write_bytes("s2.txt", "skip me\n3, -4\n");
  write_bytes(
      "a.nhdr",
      "NRRD0004\r\ntype: short\r\ndimension: 3\r\nsizes: 2 1 2\r\nspace: RAS\r\nspace directions: (1,0,0) (0,2,0) "
      "(0,0,3)\r\n"
      "space origin: (5,6,7)\r\nencoding: ascii\r\nline skip: 1\r\ndata file: LIST\r\ns 1.txt\r\ns2.txt\r\n");
  EXPECT_THAT(load_values("a.nhdr"), ElementsAre(1, 2, 3, -4));
  EXPECT_THAT(load_header("a.nhdr").geometry.to_world({1, 0, 1}), is_at(glm::dvec3(-6, -6, 10)));
  fs::remove(temporary_directory / "s2.txt");
  EXPECT_THAT(get_load_error("a.nhdr"), HasSubstr("a.nhdr: its data file s2.txt: No such file"));
}

TEST_F(Reading, NrrdListAxisIsChannelsUnlessMarkedAsSequence) {
  const std::string header_text =
      "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 1\nkinds: list domain domain\nencoding: raw\n";
  write_bytes("a.nrrd", header_text + "\n\1\2\3\4");
  write_bytes("a.seq.nrrd", header_text + "axis 0 index type:=numeric\n\n\1\2\3\4");
  EXPECT_EQ(load_header("a.nrrd").channel_count, 2);
  EXPECT_THAT(get_physical_values(load_image("a.seq.nrrd").get_frame(1)), ElementsAre(2, 4));
}

TEST_F(Reading, NrrdVectorsAreTransformedBySpaceAndMeasurementFrame) {
  write_bytes(
      "a.nrrd",
      "NRRD0005\ntype: float\ndimension: 4\nsizes: 3 1 1 1\nkinds: vector domain domain domain\nspace: RAS\n"
      "space directions: none (1,0,0) (0,1,0) (0,0,1)\nmeasurement frame: (0,1,0) (0,0,1) (1,0,0)\nencoding: text\n\n1 "
      "2 3");
  EXPECT_THAT(load_values("a.nrrd"), ElementsAre(-3, -1, 2));
}

TEST_F(Reading, MetaImageSupportsNumberedDataFiles) {
  write_bytes("s07.raw", "junk" + to_raw_bytes<std::int16_t>({1, 2}, true));
  write_bytes("s08.raw", "more junk" + to_raw_bytes<std::int16_t>({3, -4}, true));
  write_bytes("a.mhd",
              "NDims = 3\nDimSize = 2 1 2\nElementType = MET_SHORT\nElementByteOrderMSB = True\nHeaderSize = "
              "-1\nElementDataFile = s%02d.raw 7 8 1");
  EXPECT_THAT(load_values("a.mhd"), ElementsAre(1, 2, 3, -4));
  EXPECT_FALSE(load_header("a.mhd").geometry.is_patient_space);
}

TEST_F(Reading, VtkSupportsPointAndCellData) {
  const std::string header_text = "# vtk DataFile Version 3.0\ntitle\n";
  write_bytes(
      "a.vtk",
      header_text +
          "BINARY\nDATASET STRUCTURED_POINTS\nDIMENSIONS 2 1 1\nSPACING 2 3 4\nPOINT_DATA 2\nVECTORS v float\n" +
          to_raw_bytes<float>({1, 2, 3, 4, 5, 6}, true));
  EXPECT_THAT(load_values("a.vtk"), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_EQ(load_header("a.vtk").kind, ChannelKind::vector);
  write_bytes("b.vtk", header_text +
                           "ASCII\nDATASET STRUCTURED_POINTS\nDIMENSIONS 3 2 2\nSPACING 2 2 2\nCELL_DATA 2\nSCALARS s "
                           "double\nLOOKUP_TABLE default\n1.5 -2e+1\n");
  EXPECT_THAT(load_values("b.vtk"), ElementsAre(1.5, -20));
  EXPECT_EQ(load_header("b.vtk").geometry.origin, glm::dvec3(1));
}

TEST_F(Reading, VtiSupportsEachEncoding) {
  struct Encoded {
    std::string file_attributes, format, content, appended;
  };
  const std::string raw = to_raw_bytes<std::int16_t>({12, 0, 0, 1, 2, 3, 4, 5});
  for (const auto& [file_attributes, format, content, appended] : std::initializer_list<Encoded>{
           {"", "ascii", "0 1 2\n3 4 5"},
           {"", "binary", "DAAAAAAAAQACAAMABAAFAA=="},
           {"compressor='vtkZLibDataCompressor'", "binary", "AQAAAACAAAAMAAAAFAAAAA==eF5jYGBkYGJgZmBhYGUAAABSABA="},
           {"", "appended", "", "<AppendedData encoding='raw'> _" + raw + "</AppendedData>"},
           {"compressor='vtkLZ4DataCompressor' byte_order='BigEndian' header_type='UInt64'", "appended", "",
            "<AppendedData "
            "encoding='base64'>_AAAAAAAAAAEAAAAAAACAAAAAAAAAAAAMAAAAAAAAAA0=wAAAAAEAAgADAAQABQ==</AppendedData>"}}) {
    const std::string text = std::format(
        "<VTKFile {}><ImageData Origin='1 2 3' Spacing='0.5 2 3'><Piece Extent='2 4 0 1 0 0'><PointData>"
        "<DataArray type='Int16' format='{}' offset='0'>\r\n {} "
        "</DataArray></PointData></Piece></ImageData>{}</VTKFile>",
        file_attributes, format, content, appended);
    write_bytes("a.vti", text);
    EXPECT_THAT(load_values("a.vti"), ElementsAre(0, 1, 2, 3, 4, 5)) << text;
    EXPECT_THAT(load_header("a.vti").geometry.to_world({0, 1, 0}), is_at(glm::dvec3(2, 4, 3)));
    write_bytes("a.vti", text.substr(0, text.size() - 30));
    EXPECT_THAT(get_load_error("a.vti"), HasSubstr("truncated"));
  }
}

TEST_F(Reading, BmpDecodesBottomUpRowsAndRle) {
  const auto make_bmp_bytes = [](std::uint32_t bits, std::uint32_t compression, const std::string& palette,
                                 const std::string& data) {
    const auto offset = static_cast<std::uint32_t>(54 + palette.size());
    return "BM" + to_raw_bytes<std::uint32_t>({0, 0, offset, 40, 2, 2, 1 | bits << 16, compression, 0, 0, 0, 0, 0}) +
           palette + data;
  };
  write_bytes("a.bmp", make_bmp_bytes(24, 0, "", "\1\2\3\4\5\6..\7\10\11\12\13\14.."));
  EXPECT_THAT(load_values("a.bmp"), ElementsAre(9, 8, 7, 12, 11, 10, 3, 2, 1, 6, 5, 4));
  write_bytes("b.bmp", make_bmp_bytes(8, 1, "\5\5\5\0\11\11\11\0"s, "\2\1\0\0\1\0\1\1\0\1"s));
  EXPECT_THAT(load_values("b.bmp"), ElementsAre(5, 9, 9, 9));
}

TEST_F(Reading, JpegAppliesExifOrientation) {
  const auto get_quadrant_value = [](glm::ivec3 index, int) { return 50 + 50 * (index.x / 16) + 100 * (index.y / 8); };
  const std::string plain =
      read_file(save_image("a.jpg", make_image(make_image_header({32, 16, 1}, uint8), get_quadrant_value)));
  const std::array<std::array<int, 2>, 8> top_corners{
      {{50, 100}, {100, 50}, {200, 150}, {150, 200}, {50, 150}, {150, 50}, {200, 100}, {100, 200}}};
  for (std::uint16_t orientation = 1; orientation <= 8; ++orientation) {
    const std::string exif =
        "Exif\0\0MM\0*"s + to_raw_bytes<std::uint16_t>({0, 8, 1, 0x112, 3, 0, 1, orientation, 0, 0, 0}, true);
    write_bytes("b.jpg", plain.substr(0, 2) + to_raw_bytes<std::uint16_t>({0xffe1, 34}, true) + exif + plain.substr(2));
    const Image image = load_image("b.jpg");
    ASSERT_EQ(image.get_header().size.x, orientation < 5 ? 32 : 16);
    EXPECT_NEAR(image.get_frame().at({0, 0, 0}), top_corners[orientation - 1][0], 2) << orientation;
    EXPECT_NEAR(image.get_frame().at({image.get_header().size.x - 1, 0, 0}), top_corners[orientation - 1][1], 2)
        << orientation;
  }
}

TEST_F(Reading, TiffAxesAreReadFromImageDescription) {
  write_tiff_pages(temporary_directory / "plain.tif", 0, 6, "");
  EXPECT_EQ(load_image("plain.tif").get_frame().at({19, 17, 5}), 519);
  EXPECT_EQ(load_header("plain.tif", {.axes = "tyx"}).frame_count, 6);

  write_tiff_pages(temporary_directory / "ij.tif", 0, 6,
                   "ImageJ=1.54\nimages=6\nchannels=2\nslices=3\nunit=\\u00B5m\nspacing=2.5\ncf=0\nc0=-32768\nc1=1\n");
  const Image imagej = load_image("ij.tif");
  EXPECT_EQ(imagej.get_frame().at({1, 0, 2}, 1), 501 - 32768);
  EXPECT_EQ(imagej.get_header().geometry, (Geometry{.spacing = {1, 1, 2.5}, .unit = LengthUnit::um}));
}

TEST_F(Reading, OmeTiffSupportsMultipleFiles) {
  const std::string xml =
      "<OME><Image><Pixels DimensionOrder='XYZCT' SizeZ='3' SizeC='2' SizeT='1' PhysicalSizeX='5' "
      "PhysicalSizeXUnit='nm' PhysicalSizeY='0.006'>"
      "<Channel Name='DAPI'/><Channel Name='GFP'/><TiffData PlaneCount='3'><UUID FileName='c0.ome.tif'/></TiffData>"
      "<TiffData FirstC='1' PlaneCount='3'><UUID FileName='c1.ome.tif'/></TiffData></Pixels></Image></OME>";
  write_tiff_pages(temporary_directory / "c0.ome.tif", 0, 3, xml);
  write_tiff_pages(temporary_directory / "c1.ome.tif", 3, 3, xml);
  for (const char* name : {"c1.ome.tif", "."}) {
    const Image image = load_image(name);
    EXPECT_EQ(image.get_frame().at({2, 0, 1}, 1), 402);
    EXPECT_THAT(image.get_header().channel_names, ElementsAre("DAPI", "GFP"));
    EXPECT_THAT(image.get_header().geometry.spacing, is_at(glm::dvec3(5, 6, 1)));
  }
  fs::remove(temporary_directory / "c0.ome.tif");
  EXPECT_THAT(get_load_error("c1.ome.tif"), HasSubstr("the referenced file c0.ome.tif"));
}

TEST_F(Reading, ImageSequencesAreSortedNumerically) {
  const auto save_slice = [&](const std::string& name, int value, int width = 1) {
    fs::create_directories((temporary_directory / name).parent_path());
    save_image(name, make_image(make_image_header({width, 1, 1}, uint8), [&](glm::ivec3, int) { return value; }));
  };
  for (const int slice_index : {8, 9, 10, 12}) save_slice(std::format("a/scan2_{}.png", slice_index), slice_index);
  save_slice("a/preview.png", 0, 5);
  write_bytes("a/Thumbs.db", "x");
  write_bytes("a/._scan2_8.png", "x");
  EXPECT_THAT(load_values("a"), ElementsAre(8, 9, 10, 12));
  EXPECT_THAT(notices, ElementsAre(HasSubstr("preview.png is not named like"), HasSubstr("skip after scan2_10.png")));
  save_slice("a/scan2_11.png", 11, 2);
  EXPECT_THAT(get_load_error("a"), HasSubstr("scan2_11.png: this slice's size or type differs"));

  for (const int z : {1, 2}) {
    for (const int n : {1, 2}) {
      save_slice(std::format("b/cell_ch{}_z{}.png", n, z), 10 * z + n);
      save_slice(std::format("c/run{}_{}.png", n, z), 10 * z + n);
    }
  }
  EXPECT_THAT(load_values("b"), ElementsAre(11, 12, 21, 22));
  EXPECT_EQ(load_header("b").channel_count, 2);
  EXPECT_EQ(open_reader(temporary_directory / "c")->get_dataset_info().series.size(), 2);
  EXPECT_THAT(load_values("c", {.series = "run2_#.png"}), ElementsAre(12, 22));
}

TEST_F(Reading, SignatureTakesPrecedenceOverExtension) {
  const Image image = make_index_ramp(make_image_header({3, 2, 1}, uint8));
  fs::rename(save_image("a.png", image), temporary_directory / "a.jpg");
  EXPECT_EQ(load_values("a.jpg"), get_physical_values(image.get_frame()));
}

}  // namespace
}  // namespace clearslice::test
