#include "tests/support/files.hpp"

namespace clearslice::test {
namespace {

class Output : public FileFixture {
 protected:
  static Image make_volume(int slice_count) {
    return make_index_ramp(make_image_header({5, 3, slice_count}, VoxelType::uint16));
  }
  const WriteOptions overwrite_options{.rules = {.overwrite = true}};
};

TEST_F(Output, IncompleteWriteLeavesNoFile) {
  for (const char* name : {"a.nii.gz", "a.mhd", "a.dcm", "slices"}) {
    Writer writer(temporary_directory / name, make_volume(2).get_header(), {});
    writer.append(make_volume(1).get_frame());
    EXPECT_FALSE(fs::exists(temporary_directory / name));
    EXPECT_THROW(writer.finish(), Error);
  }
  EXPECT_THAT(temporary_directory.list_paths(), IsEmpty());
}

TEST_F(Output, OverwriteRequiresOptionAndPreservesPermissions) {
  fs::permissions(write_bytes("a.csv", "old"), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THROW(write_whole_file(temporary_directory / "a.csv", "new"), OutputExistsError);
  write_whole_file(temporary_directory / "a.csv", "new", overwrite_options.rules);
  EXPECT_EQ(read_file(temporary_directory / "a.csv"), "new");
  EXPECT_EQ(fs::status(temporary_directory / "a.csv").permissions(), fs::perms::owner_read | fs::perms::owner_write);

  OutputFile pending_output(temporary_directory / "b.csv", {});
  write_file(pending_output.get_staged_path(), "staged");
  write_bytes("b.csv", "concurrent");
  EXPECT_THROW(pending_output.commit(), OutputExistsError);
  EXPECT_EQ(read_file(temporary_directory / "b.csv"), "concurrent");
}

TEST_F(Output, InputIsNotOverwrittenThroughLinksOrSideFiles) {
  const WriteOptions options{.rules = {true, {write_bytes("scan.raw", "input data")}}};
  fs::create_symlink("scan.raw", temporary_directory / "soft.nii");
  fs::create_hard_link(temporary_directory / "scan.raw", temporary_directory / "hard.nii");
  for (const char* name : {"scan.mhd", "scan.nhdr", "soft.nii", "hard.nii"}) {
    EXPECT_THAT([&] { save_image(name, make_volume(1), options); }, fails_with("would write over the input")) << name;
  }
  EXPECT_THROW(save_image("scan.mhd", make_volume(1)), OutputExistsError);
  EXPECT_THAT(temporary_directory.list_paths(), ElementsAre("hard.nii", "scan.raw", "soft.nii"));
  EXPECT_EQ(read_file(temporary_directory / "scan.raw"), "input data");
}

TEST_F(Output, RemovesOnlyStaleStagingDirectories) {
  const OutputFile active_output(temporary_directory / "a.nii", overwrite_options.rules);
  write_file(active_output.get_staged_path(), "partial");
  write_bytes(".a.nii.partial-3/files/a.nii", "stale");
  write_bytes(".b.nii.partial-0/files/b.nii", "unrelated");
  save_image("a.nii", make_volume(1));
  EXPECT_EQ(read_file(active_output.get_staged_path()), "partial");
  EXPECT_FALSE(fs::exists(temporary_directory / ".a.nii.partial-3"));
  EXPECT_TRUE(fs::exists(temporary_directory / ".b.nii.partial-0"));
}

TEST_F(Output, DirectoryOverwriteRemovesOnlyStaleSlices) {
  save_image("out", make_volume(4));
  EXPECT_THROW(save_image("out", make_volume(3)), OutputExistsError);
  save_image("out", make_volume(3), overwrite_options);
  EXPECT_EQ(load_header("out").size.z, 3);
  write_bytes("out/notes.txt", "unrelated");
  write_bytes("out/slice_0001.tif", "unrelated slice");
  save_image("out/", make_volume(2), {.rules = overwrite_options.rules, .format = "png"});
  EXPECT_THAT(temporary_directory.list_paths(), ElementsAre("out", "out/filtered_0000.png", "out/filtered_0001.png",
                                                            "out/notes.txt", "out/slice_0001.tif"));
}

TEST_F(Output, RejectsLossyConversions) {
  const Image floats = make_image(make_image_header({2, 1, 1}), [](glm::ivec3 index, int) { return 300.5 * index.x; });
  Header with_alpha = make_image_header({2, 2, 1}, VoxelType::uint8, 4);
  with_alpha.encoding.alpha = Alpha::straight;
  EXPECT_THAT([&] { save_image("a.png", make_volume(2)); }, fails_with("PNG holds one image, not 2, unlike .tif"));
  EXPECT_THAT([&] { save_image("a.jpg", floats); }, fails_with("JPEG cannot hold float32"));
  EXPECT_THAT([&] { save_image("a.jpg", Image(with_alpha)); }, fails_with("alpha"));
  EXPECT_THAT([&] { save_image("a.mrc", Image(make_image_header({2, 2, 2}, VoxelType::int32))); },
              fails_with("MRC cannot hold int32"));
  EXPECT_THAT([&] { save_image("a.png", Image(make_image_header({2, 2, 1}, VoxelType::uint8, 2))); },
              fails_with("not 2 channels"));
  EXPECT_THAT([&] { save_image("a.png", floats, {.type = VoxelType::uint8}); }, fails_with("300.5 does not fit uint8"));
  EXPECT_THROW(save_image("a.xyz", floats), UsageError);
  EXPECT_THAT(temporary_directory.list_paths(), IsEmpty());
}

TEST_F(Output, ReportsDroppedMetadata) {
  Image image = make_volume(2);
  image.set_geometry({.unit = LengthUnit::mm, .is_patient_space = true});
  save_image("a.nii", image);
  EXPECT_THAT(notices, IsEmpty());
  save_image("a.npy", image);
  EXPECT_THAT(notices, ElementsAre(HasSubstr("a.npy: this will not keep the spacing, the position and orientation")));
}

}  // namespace
}  // namespace clearslice::test
