// libFuzzer targets for the parsers. `fuzz --list` prints their names, and `fuzz --target=NAME CORPUS` adds the seeds
// of one target to the CORPUS directory and runs it. A target may throw Error; any other failure is a bug.

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <format>
#include <print>

#include "core/base/text.hpp"
#include "core/io/chunked/codecs.hpp"
#include "core/io/formats/image_sequence/slice_names.hpp"
#include "core/io/reader.hpp"
#include "core/io/writer.hpp"
#include "tests/support/images.hpp"
#include "tests/support/temporary_directory.hpp"

namespace clearslice::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

// Reads a box at the end of the image, and then the whole image. Also writes the image, because some encoders copy
// source header fields.
void transcode_file(const fs::path& path) {
  constexpr double max_bytes = 1 << 20;
  const auto reader = open_reader(path);
  const Header& header = reader->get_header();
  if (1.0 * header.get_frame_bytes() / header.size.z > max_bytes) return;
  Image corner({.size = (header.size + 1) / 2 * glm::ivec3(1, 1, 0) + glm::ivec3(0, 0, 1),
                .channel_count = header.channel_count,
                .encoding = header.encoding});
  reader->read(header.frame_count - 1, {header.size - corner.get_header().size, header.size}, corner.get_frame());
  if (1.0 * header.get_frame_bytes() * header.frame_count > max_bytes || 1.0 * header.size.z * header.frame_count > 64)
    return;
  const Image image = read_image(*reader);
  const std::string_view extension = get_output_extension(path);
  Writer writer(path.parent_path() / std::format("out.{}", extension.empty() ? "nrrd" : extension), header, {});
  writer.append(image.get_frame());
}

void fuzz_file(const fs::path& path, const std::string& bytes) {
  write_file(path, bytes);
  transcode_file(path);
}

// Uses `text` as the ImageDescription (ImageJ, OME or tifffile) of a six-page TIFF.
void fuzz_tiff_description(const fs::path& path, const std::string& text) {
  TIFF* tiff = TIFFOpen(path.c_str(), "w");
  TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, text.c_str());
  for (std::array<std::uint8_t, 4> pixels{}; pixels[0] < 6; ++pixels[0]) {
    for (const int tag : {TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH}) TIFFSetField(tiff, tag, 2);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
    TIFFWriteEncodedStrip(tiff, 0, pixels.data(), pixels.size());
    TIFFWriteDirectory(tiff);
  }
  TIFFClose(tiff);
  transcode_file(path);
}

// The input is the group's metadata, that of its array "0", and that array's first chunk, separated by "|".
void fuzz_zarr_store(const fs::path& path, const std::string& input) {
  const std::size_t first = std::min(input.find('|'), input.size());
  const std::size_t second = std::min(input.find('|', first + 1), input.size());
  const std::string array = input.substr(first, second - first).erase(0, 1);
  const bool is_version_3 = array.contains("node_type");
  const fs::path store = path.parent_path() / "store";
  fs::remove_all(store);
  fs::create_directories(store / "0");
  write_file(store / (is_version_3 ? "zarr.json" : ".zattrs"), input.substr(0, first));
  write_file(store / "0" / (is_version_3 ? "zarr.json" : ".zarray"), array);
  write_file(store / "0" / "0.0", input.substr(second).erase(0, 1));
  // A valid array may have chunks of up to 2 GB, which exceeds the fuzzer's memory limit.
  if (open_reader(store)->get_dataset_info().chunk_bytes < 1 << 20) transcode_file(store);
}

// The first two bytes select two codecs.
void fuzz_chunk_codecs(const fs::path&, const std::string& input) {
  if (input.size() < 2) return;
  const auto to_codec = [](unsigned char byte) {
    return static_cast<io::ChunkCodec>(byte % (std::to_underlying(io::ChunkCodec::fletcher32) + 1));
  };
  std::vector<std::byte> samples(16);
  io::decode_chunk(std::array{to_codec(input[0]), to_codec(input[1])}, 2, io::to_byte_span(input).subspan(2), samples);
}

void fuzz_slice_names(const fs::path&, const std::string& text) {
  const auto names = split(text, '/');
  io::group_by_name({names.begin(), names.end()});
}

void fuzz_read_option(const fs::path&, const std::string& text) {
  ReadOptions options;
  if (!text.empty()) get_read_fields()[text[0] % get_read_fields().size()].parse(options, text.substr(1));
  to_arguments(options);
}

struct FuzzTarget {
  std::string name;  // also the extension of the input file
  void (*run)(const fs::path& path, const std::string& input);
  std::vector<std::string> seeds;  // in addition to the seeds that the format's encoder generates
};

const std::vector<FuzzTarget> targets{
    {"nii", fuzz_file},
    {"nii.gz", fuzz_file},
    {"nrrd",
     fuzz_file,
     {"NRRD0004\ntype: short\ndimension: 2\nsizes: 2 2\nspacings: 1 2\nunits: \"mm\" \"um\"\nencoding: text\n\n1 2 3 4",
      "NRRD0004\ntype: uchar\ndimension: 2\nsizes: 2 2\nencoding: raw\nbyte skip: -1\ndata file: s%02d 1 2 1\n"}},
    {"mha",
     fuzz_file,
     {"NDims = 2\nDimSize = 2 2\nBinaryData = False\nElementType = MET_INT\nElementDataFile = LOCAL\n1 2 3 4"}},
    {"mrc", fuzz_file},
    {"npy", fuzz_file},
    {"vtk",
     fuzz_file,
     {"# vtk DataFile Version 3.0\n\nASCII\nDATASET STRUCTURED_POINTS\nFIELD f 1\nt 1 1 int\n7\nDIMENSIONS 2 1 1\n"
      "SPACING 1 2 3\nPOINT_DATA 2\nSCALARS s float 1\nLOOKUP_TABLE default\n1 2",
      "# vtk DataFile Version 3.0\n\nBINARY\nDATASET STRUCTURED_POINTS\nDIMENSIONS 3 2 2\nCELL_DATA 2\n"
      "COLOR_SCALARS s 3\n123456"}},
    {"bmp",
     fuzz_file,
     {"BM\0\0\0\0\0\0\0\0\x3a\0\0\0\x28\0\0\0\2\0\0\0\2\0\0\0\1\0\x08\0\1"s + std::string(27, 0) +
      "\2\1\0\0\1\0\1\1\0\1"s}},
    {"vti",
     fuzz_file,
     {"<VTKFile compressor='vtkZLibDataCompressor'><ImageData Spacing='1 2 3'><Piece Extent='2 4 0 1 0 0'><PointData>"
      "<DataArray type='Int16' format='binary'>AQAAAACAAAAMAAAAFAAAAA==eF5jYGBkYGJgZmBhYGUAAABSABA=</DataArray>"
      "</PointData></Piece></ImageData></VTKFile>",
      "<VTKFile header_type='UInt32'><ImageData><Piece Extent='0 2 0 1 0 0'><CellData><DataArray type='UInt8' "
      "format='appended' offset='0'/></CellData></Piece></ImageData><AppendedData encoding='raw'>_\2\0\0\0ab"s}},
    {"mgh", fuzz_file, {"\0\0\0\1\0\0\0\2\0\0\0\2\0\0\0\2\0\0\0\1"s + std::string(272, 0)}},
    {"zarr-store",
     fuzz_zarr_store,
     {R"({"multiscales": [{"axes": [{"name": "y", "type": "space", "unit": "meter"}, "x"], "datasets": [{"path": "0",
         "coordinateTransformations": [{"type": "scale", "scale": [1, 2]}]}]}], "clearslice": "clearslice_kind=grey",
         "omero": {"channels": [{"label": "a", "color": "FF0000", "window": {"start": NaN, "end": 9}}]}}|
         {"shape": [3, 3], "chunks": [2, 2], "dtype": ">f2", "order": "F", "fill_value": "0x7e00",
         "filters": [{"id": "shuffle", "elementsize": 2}]}|12345678)",
      R"({"zarr_format": 3, "node_type": "group"}|{"zarr_format": 3, "node_type": "array", "shape": [3, 3],
         "data_type": "uint8", "fill_value": 1, "chunk_key_encoding": {"name": "v2"}, "dimension_names": ["x", "y"],
         "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2, 2]}},
         "codecs": [{"name": "sharding_indexed", "configuration": {"chunk_shape": [2, 2], "index_codecs": ["bytes"],
         "codecs": [{"name": "transpose", "configuration": {"order": [1, 0]}}]}}]}|1234)" +
          "\0\0\0\0\0\0\0\0\4\0\0\0\0\0\0\0"s}},
    {"chunk-codecs", fuzz_chunk_codecs, {"\x09\x08\0\0\0\0\0\0\0\x10\0\0\0\x10\0\0\0\x10ghijklmnopqrstuv"s}},
    {"dcm", fuzz_file},
    {"tif", fuzz_file},
    {"png", fuzz_file},
    {"jpg", fuzz_file},
    {"exr", fuzz_file},
    {"tiff-description",
     fuzz_tiff_description,
     {"ImageJ=1.54\nimages=6\nchannels=2\nslices=3\nunit=um\nspacing=2\nfinterval=1\ncf=0\nc0=-3\nc1=1\n",
      R"({"shape": [3, 2, 2, 2], "axes": "ZCYX", "truncated": true})",
      "<OME><Image ID='a'><Pixels DimensionOrder='XYZCT' SizeZ='3' SizeC='2' SizeT='1' PhysicalSizeX='5'>"
      "<Channel Name='a'/><TiffData PlaneCount='3'/><TiffData IFD='3' FirstC='1' "
      "PlaneCount='3'/></Pixels></Image></OME>"}},
    {"slice-names", fuzz_slice_names, {"a_t1_z1.tif/a_t1_z2.tif/a_t2_z1.tif/a_t2_z2.tif/b7.png"}},
    {"read-options",
     fuzz_read_option,
     {"\1tzyx",
      "\2"
      "0.5,0.5,2mm",
      "\3"
      "4x5x6"}}};

// Global because libFuzzer's entry points have no context parameter.
const FuzzTarget* selected_target = nullptr;

void add_seeds(const FuzzTarget& target, const fs::path& corpus) {
  std::vector<std::string> seeds = target.seeds;
  const TemporaryDirectory scratch;
  for (const auto& [slice_count, channels] : {std::pair{1, 1}, {1, 3}, {3, 1}, {3, 3}}) {
    Header header = make_image_header({5, 4, slice_count}, VoxelType::uint8, channels);
    header.frame_count = slice_count;
    header.geometry = {.origin = {1, 2, 3}, .unit = LengthUnit::mm, .is_patient_space = true};
    const fs::path path = scratch / std::format("{}.{}", seeds.size(), target.name);
    try {
      write_image(path, make_image(header, [](glm::ivec3 index, int channel) { return index.x * index.y + channel; }));
    } catch (const Error&) {
      continue;  // the format has no encoder, or does not support this header
    }
    if (fs::is_regular_file(path)) seeds.push_back(read_file(path));
  }
  for (std::size_t i = 0; i < seeds.size(); ++i) write_file(corpus / std::format("seed-{}", i), seeds[i]);
}

}  // namespace

// These libraries leak a few bytes when they reject a header.
extern "C" const char* __lsan_default_suppressions() {  // NOLINT(readability-identifier-naming)
  return "leak:libITKNrrdIO\nleak:libitkgdcm";
}

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (const FuzzTarget& target : targets) {
    if (*argc > 2 && (*argv)[1] == "--target=" + target.name) selected_target = &target;
  }
  if (!selected_target) {
    for (const FuzzTarget& target : targets) std::println("{}", target.name);
    std::exit(0);
  }
  if (fs::is_directory((*argv)[2])) add_seeds(*selected_target, (*argv)[2]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const TemporaryDirectory scratch;
  const fs::path path = scratch / ("in." + selected_target->name);
  fs::remove(path);
  try {
    selected_target->run(path, {data, size});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}

}  // namespace clearslice::test

// When GDCM fails to parse a file, it tries other encodings and allocates the arbitrary lengths that they yield.
// Failing allocations above 64 MiB keeps the fuzzer below its memory limit.
void* operator new(std::size_t bytes) {
  using clearslice::test::selected_target;
  void* memory = bytes > (64 << 20) && selected_target && selected_target->name == "dcm" ? nullptr : std::malloc(bytes);
  return memory ? memory : throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
