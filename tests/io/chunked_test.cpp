#include "tests/support/files.hpp"

namespace clearslice::test {
namespace {

class Chunked : public FileFixture {
 protected:
  // Writes an 8 x 8 x 8 array of uncompressed 4 x 4 x 4 chunks, each of which is filled with its number.
  fs::path write_array() const {
    for (int number = 0; number < 8; ++number)
      write_bytes(std::format("a.zarr/{}.{}.{}", number / 4, number / 2 % 2, number % 2), std::string(64, number));
    return write_bytes("a.zarr/.zarray", R"({"shape": [8, 8, 8], "chunks": [4, 4, 4], "dtype": "|u1"})").parent_path();
  }

  static double read_voxel(Reader& reader, glm::ivec3 index) {
    Image voxel({.encoding = reader.get_header().encoding});
    reader.read(0, {index, index + 1}, voxel.get_frame());
    return voxel.get_frame().at({});
  }
};

TEST_F(Chunked, PlaneReadsOnlyTheChunksThatItCrosses) {
  for (int axis = 0; axis < 3; ++axis) {
    const fs::path path = write_array();
    for (int number = 0; number < 8; ++number) {
      if (!(number >> axis & 1))
        write_bytes(std::format("a.zarr/{}.{}.{}", number / 4, number / 2 % 2, number % 2), "x");
    }
    Box plane = make_box(glm::ivec3(8));
    plane.begin[axis] = 7;
    const auto reader = open_reader(path);
    Image image({.size = plane.size(), .encoding = {VoxelType::uint8}});
    reader->read(0, plane, image.get_frame());
    EXPECT_EQ(image.get_frame().at({}), 1 << axis);
    EXPECT_EQ(image.get_frame().at(plane.size() - 1), 7);
    EXPECT_THAT([&] { read_voxel(*reader, {}); }, fails_with("chunk 0.0.0: the data has 1 bytes"));
  }
}

TEST_F(Chunked, CacheEvictsTheLeastRecentlyUsedChunk) {
  const auto reader = open_reader(write_array());
  reader->set_cache_limit(900);  // two chunks with their overhead
  for (const int x : {0, 4, 0}) read_voxel(*reader, {x, 0, 0});
  read_voxel(*reader, {0, 4, 0});
  for (const char* name : {"a.zarr/0.0.0", "a.zarr/0.0.1"}) write_bytes(name, std::string(64, 99));
  EXPECT_EQ(read_voxel(*reader, {0, 0, 0}), 0);
  EXPECT_EQ(read_voxel(*reader, {4, 0, 0}), 99);
}

TEST_F(Chunked, LevelIsAtTheWorldPositionOfItsVoxels) {
  Header header = make_image_header({600, 6, 4});
  header.geometry = {.origin = {5, 6, 7}, .spacing = {2, 2, 2}, .direction = {0, 1, 0, 1, 0, 0, 0, 0, -1}};
  const auto reader = open_reader(
      save_image("a.zarr", make_image(header, [](glm::ivec3 index, int) { return index.x; })), {.spacing = {3}});
  ASSERT_EQ(reader->get_dataset_info().levels.size(), 2);
  const auto level = reader->open_level(1);
  EXPECT_EQ(level->get_header().size, glm::ivec3(150, 2, 1));
  EXPECT_EQ(read_voxel(*level, {10, 0, 0}), 41.5);
  EXPECT_THAT(level->get_header().geometry.to_world({10, 0, 0}),
              is_at(reader->get_header().geometry.to_world({41.5, 1.5, 1.5})));
}

TEST_F(Chunked, LevelsOfALabelMapHaveOnlyItsLabels) {
  Header header = make_image_header({600, 4, 1}, VoxelType::uint8);
  header.is_label_map = true;
  const auto reader =
      open_reader(save_image("a.zarr", make_image(header, [](glm::ivec3 index, int) { return index.x % 3 * 10; })));
  EXPECT_TRUE(reader->get_header().is_label_map);
  EXPECT_THAT(get_physical_values(read_image(*reader->open_level(0)).get_frame()),
              testing::Each(testing::AnyOf(0, 10, 20)));
}

TEST_F(Chunked, InvalidMetadataIsRejectedOnOpen) {
  for (const auto& [fields, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {R"("shape": [8, 8], "chunks": [4])", "chunk shape 4 is invalid for array shape 8 x 8"},
           {R"("shape": [8, 8], "chunks": [0, 4])", "chunk shape 0 x 4 is invalid"},
           {R"("shape": [8, 8], "chunks": [900000, 900000])", "exceeds the limit"},
           {R"("shape": [1e9, 1e9], "chunks": [4, 4])", "exceeds the limit"},
           {R"("shape": [8, 8], "chunks": [4, 4], "dimension_separator": "/../")", "must be '.' or '/'"},
           {R"("shape": [8, 8], )", ".zarray: the JSON is invalid"}}) {
    write_bytes("a.zarr/.zarray", R"({"dtype": "<u2", )" + fields + "}");
    EXPECT_THAT([&] { open_reader(temporary_directory / "a.zarr"); }, fails_with(message));
  }
}

TEST_F(Chunked, RemovedStoreAndDanglingLinkAreNotReadAsFillValues) {
  const fs::path path = write_array();
  const auto reader = open_reader(path);
  fs::remove(path / "0.0.0");
  fs::create_symlink("absent", path / "0.0.0");
  EXPECT_THAT([&] { read_voxel(*reader, {}); }, fails_with("chunk 0.0.0: "));
  fs::remove_all(path);
  EXPECT_THAT([&] { read_voxel(*reader, {}); }, fails_with("removed while it was open"));
}

}  // namespace
}  // namespace clearslice::test
