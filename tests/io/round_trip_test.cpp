#include <cstring>
#include <glm/gtc/quaternion.hpp>
#include <random>

#include "core/image/convert.hpp"
#include "tests/support/files.hpp"

namespace clearslice::test {
namespace {

using enum VoxelType;

struct FormatCase {
  std::string name;
  std::vector<VoxelType> types;  // empty means all types
  std::vector<int> channel_counts;
  bool supports_stacks = true;
  bool stores_spacing = true;
  bool stores_placement = true;
  bool stores_time_step = true;
  std::string format;
};

void PrintTo(const FormatCase& spec, std::ostream* out) { *out << spec.name; }

class RoundTrip : public FileFixture, public testing::WithParamInterface<FormatCase> {
 protected:
  int draw_int(int min, int max) { return std::uniform_int_distribution(min, max)(random_); }
  double draw_real(double min, double max) { return std::uniform_real_distribution(min, max)(random_); }
  template <class List>
  auto draw_element(const List& list) {
    return list[draw_int(0, static_cast<int>(list.size()) - 1)];
  }

  Header make_random_header(const FormatCase& spec) {
    const VoxelType type = spec.types.empty() ? static_cast<VoxelType>(draw_int(0, 9)) : draw_element(spec.types);
    Header header = make_image_header({draw_int(1, 40), draw_int(1, 9), spec.supports_stacks ? draw_int(1, 5) : 1},
                                      type, draw_element(spec.channel_counts));
    const bool is_display_image =
        !spec.supports_stacks || spec.name.ends_with("dcm") || spec.format == "png" || draw_int(0, 1);
    header.encoding.alpha =
        is_display_image && (header.channel_count == 2 || header.channel_count == 4) ? Alpha::straight : Alpha::none;
    if (header.has_alpha() && (spec.name == ".exr" || (spec.name == ".tif" && draw_int(0, 1))))
      header.encoding.alpha = Alpha::premultiplied;
    header.kind = header.count_signal_channels() == 1 ? ChannelKind::grey
                  : is_display_image && header.count_signal_channels() == 3
                      ? ChannelKind::colour
                      : draw_element(std::array{ChannelKind::vector, ChannelKind::separate});
    if (header.channel_count > 1 && type == int16 && spec.name.ends_with("dcm")) header.encoding.type = uint16;
    header.frame_count = spec.supports_stacks ? draw_int(1, 3) : 1;
    if (header.frame_count > 1) header.seconds_per_frame = draw_real(0.1, 9);
    Geometry& geometry = header.geometry;
    geometry.spacing = {draw_real(0.2, 3), draw_real(0.2, 3), draw_real(0.2, 3)};
    geometry.unit = draw_element(std::array{LengthUnit::mm, LengthUnit::um, LengthUnit::nm});
    if (draw_int(0, 1)) {
      geometry.is_patient_space = true;
      geometry.unit = LengthUnit::mm;
      geometry.origin = {draw_real(-99, 99), draw_real(-99, 99), draw_real(-99, 99)};
      geometry.direction = glm::mat3_cast(glm::dquat(glm::dvec3(draw_real(0, 6), draw_real(0, 6), draw_real(0, 6))));
      if (header.is_volume())
        geometry.direction[2] = glm::normalize(geometry.direction[2] + 0.3 * draw_int(0, 1) * geometry.direction[1]);
      if (!spec.name.ends_with("dcm") && draw_int(0, 1)) geometry.direction[2] *= -1;
    }
    return header;
  }

  // Fills the image with random bytes, so floating-point images include NaN bit patterns.
  Image make_random_image(const Header& header) {
    Image image(header);
    std::generate_n(image.get_frame().data, header.get_frame_bytes() * header.frame_count,
                    [&] { return static_cast<std::byte>(random_()); });
    return image;
  }

  // Writes `image` in a random mix of multi-slice slabs and row bands, as export jobs do.
  void write_in_chunks(const fs::path& path, const Image& image, const std::string& format) {
    const glm::ivec3 size = image.get_header().size;
    Writer writer(path, image.get_header(), {.format = format});
    for (int frame = 0; frame < image.get_header().frame_count; ++frame) {
      for (Box box; box.end.z < size.z || box.end.y < size.y;) {
        box.begin = box.end.y % size.y == 0 ? glm::ivec3(0, 0, box.end.z) : glm::ivec3(0, box.end.y, box.begin.z);
        box.end = {size.x, draw_int(0, 1) ? size.y : draw_int(box.begin.y + 1, size.y), box.begin.z + 1};
        if (box.size().y == size.y) box.end.z = draw_int(box.end.z, size.z);
        writer.append(extract_box(image, frame, box).get_frame());
      }
    }
    writer.finish();
  }

  static Image extract_box(const Image& image, int frame, const Box& box) {
    Image subvolume({.size = box.size(),
                     .channel_count = image.get_header().channel_count,
                     .encoding = image.get_header().encoding});
    copy_box(image.get_frame(frame), box, subvolume.get_frame());
    return subvolume;
  }

  void expect_boxes_equal(Reader& reader, const Image& image) {
    const Header& header = image.get_header();
    for (int iteration = 0; iteration < header.frame_count + 4; ++iteration) {
      Box box = make_box(header.size);
      for (int axis = 0; axis < 3 && iteration >= header.frame_count; ++axis) {
        box.begin[axis] = draw_int(0, header.size[axis] - 1);
        box.end[axis] = draw_int(box.begin[axis] + 1, header.size[axis]);
      }
      const int frame = iteration < header.frame_count ? iteration : draw_int(0, header.frame_count - 1);
      const Image expected = extract_box(image, frame, box);
      Image actual(
          {.size = box.size(), .channel_count = header.channel_count, .encoding = reader.get_header().encoding});
      reader.read(frame, box, actual.get_frame());
      EXPECT_EQ(std::memcmp(actual.get_frame().data, expected.get_frame().data, actual.get_frame().get_byte_size()), 0);
    }
  }

 private:
  std::mt19937 random_{7};
};

TEST_P(RoundTrip, PreservesValuesAndSupportedMetadata) {
  const FormatCase& spec = GetParam();
  for (int iteration = 0; iteration < 40; ++iteration) {
    SCOPED_TRACE(iteration);
    const Image image = make_random_image(make_random_header(spec));
    const Header& header = image.get_header();
    const fs::path path = temporary_directory / (std::to_string(iteration) + spec.name);
    write_in_chunks(path, image, spec.format);
    const std::string axes =
        (header.frame_count > 1 ? "tz"s : (header.is_volume() ? "z" : "")) + (header.channel_count > 1 ? "yxc" : "yx");
    const auto reader = open_reader(path, {.axes = spec.name == ".npy" ? axes : ""});
    const Header& actual_header = reader->get_header();
    ASSERT_EQ(actual_header.size, header.size);
    ASSERT_EQ(actual_header.channel_count, header.channel_count);
    ASSERT_EQ(actual_header.frame_count, header.frame_count);
    ASSERT_TRUE(actual_header.encoding.has_same_values(header.encoding));
    expect_boxes_equal(*reader, image);

    if (spec.name != ".npy") {
      EXPECT_EQ(actual_header.kind, header.kind);
      EXPECT_EQ(actual_header.encoding.alpha, header.encoding.alpha);
    }
    EXPECT_NEAR(actual_header.seconds_per_frame, spec.stores_time_step ? header.seconds_per_frame : 0, 1e-5);
    const auto get_spacing_mm = [](const Geometry& geometry, int axis) {
      return geometry.spacing[axis] * to_millimetres(geometry.unit);
    };
    for (int axis = 0; spec.stores_spacing && axis < (header.is_volume() ? 3 : 2); ++axis) {
      EXPECT_NEAR(get_spacing_mm(actual_header.geometry, axis) / get_spacing_mm(header.geometry, axis), 1, 1e-5);
    }
    ASSERT_EQ(actual_header.geometry.is_patient_space, spec.stores_placement && header.geometry.is_patient_space);
    for (const glm::ivec3 corner : {glm::ivec3(0), header.size - 1}) {
      EXPECT_TRUE(!actual_header.geometry.is_patient_space ||
                  testing::Value(actual_header.geometry.to_world(corner), is_at(header.geometry.to_world(corner))));
    }
  }
}

const std::vector<int> any_channels{1, 1, 2, 3, 4, 5};
INSTANTIATE_TEST_SUITE_P(
    Each, RoundTrip,
    testing::Values(
        FormatCase{".nii", {}, any_channels}, FormatCase{".nii.gz", {}, any_channels},
        FormatCase{".nrrd", {}, any_channels}, FormatCase{".nhdr", {}, any_channels},
        FormatCase{".mha", {}, any_channels}, FormatCase{".mhd", {}, any_channels},
        FormatCase{".zarr", {}, any_channels}, FormatCase{".h5", {}, any_channels},
        FormatCase{".mrc", {int8, int16, uint16, float32}, {1}, true, true, false, false},
        FormatCase{".tif", {}, any_channels, true, true, false},
        FormatCase{
            ".ome.tif", {uint8, int8, uint16, int16, uint32, int32, float32, float64}, any_channels, true, true, false},
        FormatCase{"-tif-directory", {}, any_channels, true, true, false},
        FormatCase{".npy", {}, any_channels, true, false, false, false},
        FormatCase{".png", {uint8, uint16}, {1, 2, 3, 4}, false, false, false, false},
        FormatCase{"-png-directory", {uint8, uint16}, {1, 2, 3, 4}, true, false, false, false, "png"},
        FormatCase{".exr", {uint32, float32}, any_channels, false, false, false, false},
        FormatCase{".dcm", {uint8, uint16, int16}, {1, 3}}),
    [](const auto& parameter_info) {
      std::string name = parameter_info.param.name.substr(1);
      std::ranges::replace_if(name, [](char c) { return c == '.' || c == '-'; }, '_');
      return name;
    });

TEST_F(FileFixture, JpegRoundTripIsWithinTolerance) {
  for (const int channels : {1, 3}) {
    const Image image = make_image(make_image_header({37, 21, 1}, uint8, channels),
                                   [](glm::ivec3 index, int c) { return 3 * index.x + 2 * index.y + 40 * c; });
    save_image("a.jpg", image, {.rules = {true}});
    EXPECT_THAT(load_values("a.jpg"),
                testing::Pointwise(testing::DoubleNear(3), get_physical_values(image.get_frame())));
  }
}

TEST_F(FileFixture, LargeCompressedChannelsAreReadInAnyOrder) {
  const Image image = make_index_ramp(make_image_header({400, 300, 30}, float32, 2));
  const auto reader = open_reader(save_image("a.nii.gz", image));
  Image slab(make_image_header({400, 300, 4}, float32, 2));
  for (const int z : {20, 24, 0, 13, 26}) {
    reader->read_slab(0, z, slab.get_frame());
    EXPECT_EQ(
        std::memcmp(slab.get_frame().data, image.get_frame().get_slab(z, 4).data, slab.get_frame().get_byte_size()), 0)
        << z;
  }
}

TEST_F(FileFixture, RescaledValuesArePreservedInEachFormat) {
  Header header = make_image_header({2, 2, 2});
  header.encoding = {uint16, 1, -1024};
  const Image image = make_image(header, [](glm::ivec3 index, int) { return index.x == 0 ? -1000 : 3000; });
  for (const char* name : {"a.nii.gz", "a.nrrd", "a.mha", "a.mrc", "a.tif", "a.npy", "a.dcm", "slices"}) {
    save_image(name, image);
    EXPECT_EQ(load_values(name), get_physical_values(image.get_frame())) << name;
  }
  EXPECT_EQ(load_header("a.nii.gz").encoding, header.encoding);
  EXPECT_THAT([&] { save_image("b", image, {.format = "png"}); }, fails_with("cannot hold uint16 values with a slope"));
}

TEST_F(FileFixture, ColourProfileAndDescriptionArePreserved) {
  Header header = make_image_header({8, 8, 1}, uint8, 3);
  // A minimal ICC profile that libpng accepts: a header, no tags, and incompressible padding.
  std::string profile = to_raw_bytes<std::uint32_t>({400, 0, 0x02000000}, true) + "mntrRGB XYZ " + std::string(12, 0) +
                        "acsp" + std::string(28, 0) + to_raw_bytes<std::uint32_t>({0xf6d6, 0x10000, 0xd32d}, true) +
                        std::string(52, 0);
  for (std::mt19937 random; profile.size() < 400;) profile += static_cast<char>(random());
  header.colour_profile.assign_range(std::as_bytes(std::span(profile)));
  for (const char* name : {"a.png", "a.jpg", "a.tif"}) {
    const fs::path path = save_image(name, make_index_ramp(header),
                                     {.description = "two\nlines", .attachment = "{\"µ\": 1}", .dpi = 600});
    EXPECT_EQ(load_header(name).colour_profile, header.colour_profile) << name;
    EXPECT_EQ(load_header(name).geometry, Geometry()) << name;
    EXPECT_THAT(read_file(path), HasSubstr("two lines"));
  }
  EXPECT_EQ(read_attachment(temporary_directory / "a.png"), "{\"µ\": 1}");
  EXPECT_EQ(read_attachment(temporary_directory / "a.jpg"), "");
  EXPECT_THAT(read_file(temporary_directory / "a.png"),
              HasSubstr("pHYs" + to_raw_bytes<std::uint32_t>({23622, 23622}, true)));
}

TEST_F(FileFixture, DimensionsAbove32767AreWrittenAsNifti2) {
  const Image image = make_index_ramp(make_image_header({40000, 2, 1}, uint8));
  EXPECT_EQ(open_reader(save_image("a.nii", image))->get_dataset_info().format, "NIfTI-2");
  EXPECT_EQ(load_values("a.nii"), get_physical_values(image.get_frame()));
}

}  // namespace
}  // namespace clearslice::test
