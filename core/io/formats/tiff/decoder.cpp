#include <tiff.h>
#include <algorithm>
#include <format>

#include "core/image/convert.hpp"
#include "core/io/base/exif.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/privacy.hpp"
#include "core/io/formats/factories.hpp"
#include "core/io/formats/tiff/imagej_metadata.hpp"
#include "core/io/formats/tiff/stack.hpp"

namespace clearslice::io {
namespace {

// Stacks along z all pages that have the same shape as the first non-auxiliary page.
void read_plain_stack(TiffStack& stack) {
  TiffFile& file = *stack.files.front();
  const auto main_page = std::ranges::find(file.pages, false, &TiffPage::is_auxiliary);
  const TiffPage& first = main_page == file.pages.end() ? file.pages.front() : *main_page;
  int skipped_count = 0;
  for (const TiffPage& page : file.pages) {
    if (page.is_auxiliary != first.is_auxiliary) continue;
    if (page.shape == first.shape) {
      stack.planes.push_back({&file, page});
    } else if (!is_reduced_page(page, first)) {
      ++skipped_count;
    }
  }
  if (skipped_count > 0)
    stack.info.notices.emplace_back(
        std::format("{} pages differ from the first in size or type, and are not read", skipped_count));
  stack.axes = {{'z', std::ssize(stack.planes)}};
  stack.info.format = "TIFF";
  stack.info.header = file.make_header(first);
}

// Extends the stack to `count` pages if they follow the first contiguously and have no directories. ImageJ writes files
// over 4 GB this way, and tifffile optionally does.
void add_contiguous_pages(TiffStack& stack, std::uint64_t count) {
  const TiffFile& file = *stack.files.front();
  const TiffPage first = stack.planes[0].page;
  const std::uint64_t page_bytes =
      std::uint64_t{first.shape.width} * first.shape.height * first.shape.sample_count * first.shape.bit_depth / 8;
  if (file.pages.size() > 1 || count < 2 || !first.contiguous_offset || page_bytes == 0) return;
  const std::uint64_t available_page_count = (file.source.size_bytes - first.contiguous_offset) / page_bytes;
  if (available_page_count < 2) return;  // a single page that was extracted from a stack, with the stack's description
  if (count > available_page_count)
    throw make_truncation_error(file.source.size_bytes, first.contiguous_offset + count * page_bytes);
  stack.planes.resize(count, stack.planes[0]);
  for (std::uint64_t i = 0; i < count; ++i) stack.planes[i].page.contiguous_offset += i * page_bytes;
}

void read_imagej_calibration(const HeaderFields& fields, const TiffFile& file, Header& header) {
  constexpr int centimetre = 3;
  const ScaledUnit unit = parse_length_unit(
      fields.get_text("unit").empty() && file.resolution_unit == centimetre ? "cm" : fields.get_text("unit"));
  Geometry& geometry = header.geometry;
  geometry.unit = unit.unit;
  const glm::dvec2 resolution =
      fields.contains("unit") || unit.unit != LengthUnit::none ? file.resolution : glm::dvec2(1);
  const glm::dvec3 steps(1.0 / resolution, std::abs(fields.get_number("spacing", 1)));
  for (int axis = 0; axis < 3; ++axis) {
    const std::string letter(1, "xyz"[axis]);
    ScaledUnit axis_unit = parse_length_unit(fields.get_text(letter + "unit"));
    if (axis_unit.unit == LengthUnit::none) axis_unit = unit;
    if (std::isnormal(steps[axis]))
      geometry.spacing[axis] =
          steps[axis] * axis_unit.factor * (to_millimetres(axis_unit.unit) / to_millimetres(unit.unit));
    geometry.origin[axis] = 0 - fields.get_number(letter + "origin", 0) * geometry.spacing[axis];
  }
  header.seconds_per_frame = fields.get_number("finterval", 0) * get_seconds_per_unit(fields.get_text("tunit"));
  if (fields.get_text("cf") == "0") {  // linear calibration, which ImageJ also uses for signed 16-bit values
    header.encoding.intercept = fields.get_number("c0", 0);
    header.encoding.slope = fields.get_number("c1", 1);
  }
  if (fields.get_number("channels", 1) == 1)
    header.display_range = ValueRange{header.encoding.to_physical(fields.get_number("min", 0)),
                                      header.encoding.to_physical(fields.get_number("max", 0))};
}

void read_imagej_stack(TiffStack& stack) {
  TiffFile& file = *stack.files.front();
  const KeyValuePairs pairs = split_key_value_lines(file.description);
  const HeaderFields& fields = stack.fields = HeaderFields(pairs);
  stack.details.imagej_fields = remove_identifying(
      remove_generated_keys(pairs,
                            "images channels slices frames hyperstack unit yunit zunit spacing xorigin yorigin "
                            "zorigin finterval tunit min max"),
      stack.details);
  Header& header = stack.info.header;
  stack.info.format = "ImageJ TIFF";
  read_imagej_calibration(fields, file, header);

  const auto get_count = [&](std::string_view key) { return to_count(fields.get_number(key, 1), key); };
  const std::int64_t image_count = get_count("images");
  add_contiguous_pages(stack, image_count);
  const std::int64_t plane_count = std::ssize(stack.planes);
  stack.axes = {{'c', get_count("channels")}, {'z', get_count("slices")}, {'t', get_count("frames")}};
  if (1.0 * stack.axes[0].size * stack.axes[1].size * stack.axes[2].size == plane_count) return;
  if (image_count > 1 && image_count != plane_count)
    stack.info.notices.emplace_back(
        std::format("the ImageJ description declares {} pages, but the file has {}", image_count, plane_count));
  stack.axes = {{'z', plane_count}};
}

// Reads the array shape and optional axis letters that tifffile stores as JSON in the ImageDescription.
void read_tifffile_stack(TiffStack& stack) {
  const std::string_view text = stack.files.front()->description;
  const auto get_text_after = [&](std::string_view key) {
    return text.contains(key) ? text.substr(text.find(key) + key.size()) : "";
  };
  std::vector<std::int64_t> shape = parse_shape(get_text_after("\"shape\": "));
  const std::string_view quoted = get_text_after("\"axes\": \"");
  std::string letters = to_lower(quoted.substr(0, quoted.find('"')));
  if (letters.size() != shape.size()) letters.assign(shape.size(), '?');
  if (text.contains("\"truncated\": true")) {
    double page_count = 1 / static_cast<double>(count_voxels(stack.info.header.size) * stack.info.header.channel_count);
    for (const std::int64_t size : shape) page_count *= static_cast<double>(size);
    add_contiguous_pages(stack, to_count(std::round(page_count), "the page count"));
  }
  Axes axes;  // slowest axis first; reversed below
  double plane_count = 1;
  for (std::size_t i = 0; i < shape.size() && plane_count < std::ssize(stack.planes); ++i) {
    plane_count *= shape[i];
    if (shape[i] > 1) axes.push_back({letters[i], shape[i]});
  }
  if (plane_count != std::ssize(stack.planes) || axes.empty() || axes.size() > 3) return;
  std::string default_roles =
      axes.size() == 1 ? "z" : (axes.size() == 2 && axes[1].size > 4 ? "tz" : (axes.size() == 2 ? "zc" : "tzc"));
  if (axes.size() == 3 && axes[2].size > 4 && axes[1].size <= 4) default_roles = "tcz";
  std::string named_roles;
  for (const Axis& axis : axes) {
    if (std::string_view("tzc").contains(axis.role) && !named_roles.contains(axis.role)) named_roles += axis.role;
  }
  if (named_roles.size() < axes.size() && axes.size() > 1) {
    stack.info.notices.emplace_back(std::format("the page axes are unnamed, and are read as {}yx", default_roles),
                                    Remedy{Remedy::Kind::set_axes});
  }
  for (std::size_t i = 0; i < axes.size(); ++i)
    axes[i].role = (named_roles.size() == axes.size() ? named_roles : default_roles)[i];
  stack.axes.assign(axes.rbegin(), axes.rend());
}

// GeoTIFF's tags, rational polynomial coefficients, and GDAL's band metadata.
constexpr auto georeferencing_tags =
    std::to_array<std::uint16_t>({33550, 33922, 34264, 34735, 34736, 34737, 50844, TIFFTAG_GDAL_METADATA});

// Stores the tags that a TIFF output copies and the no-data value. Returns the EXIF orientation.
int read_tags(const TiffDirectory& tags, TiffStack& stack) {
  SourceDetails& details = stack.details;
  Header& header = stack.info.header;
  int orientation = import_exif(tags, details);
  const auto copy_tag = [&](std::uint16_t tag) {
    const bool is_copied =
        tags.contains(tag) && !(tags.at(tag).type == TIFF_ASCII && contains_local_path(tags.at(tag).value));
    if (is_copied) details.tiff_tags[tag] = tags.at(tag);
    return is_copied;
  };
  if (std::ranges::count_if(georeferencing_tags, copy_tag) > 0) {
    details.items.push_back({"the georeferencing", "tif ome.tif"});
    orientation = 1;  // georeferencing applies to the stored rows and columns
  }
  if (copy_tag(TIFFTAG_GDAL_NODATA)) {
    if (const auto value = to_number(tags.at(TIFFTAG_GDAL_NODATA).value)) {
      const double stored = header.encoding.type == VoxelType::float32 ? static_cast<float>(*value) : *value;
      header.encoding.padding = {stored, stored};
    }
  }
  if (header.channel_count == 1) copy_tag(TIFFTAG_COLORMAP);
  details.tiff_page_count = std::ssize(stack.planes);
  details.has_tiff_bands = header.channel_count > 1 && stack.info.format == "TIFF" &&
                           find_number(tags, TIFFTAG_SAMPLESPERPIXEL) == header.channel_count;
  if (details.has_tiff_bands && find_number(tags, TIFFTAG_PHOTOMETRIC) <= PHOTOMETRIC_RGB) {
    copy_tag(TIFFTAG_PHOTOMETRIC);
    copy_tag(TIFFTAG_EXTRASAMPLES);
  }
  if (!details.imagej_fields.empty()) write_imagej_records(read_imagej_records(tags), details.tiff_tags);
  return orientation;
}

class TiffDecoder : public PlaneDecoder {
 public:
  TiffDecoder(std::shared_ptr<TiffStack> stack, const ReadOptions& options) : stack_(std::move(stack)) {
    dataset_info = stack_->info;
    const Header& first = dataset_info.header;
    for (const TiffStack::Plane& plane : stack_->planes) {
      if (!plane.file) continue;
      const Header header = plane.file->make_header(plane.page);
      if (header.size != first.size || header.channel_count != first.channel_count ||
          header.encoding.type != first.encoding.type) {
        throw Error("a TIFF plane has {} x {} x {} samples of {}, but the first has {} x {} x {} of {}", header.size.x,
                    header.size.y, header.channel_count, to_name(header.encoding.type), first.size.x, first.size.y,
                    first.channel_count, to_name(first.encoding.type));
      }
      dataset_info.buffer_bytes = std::max(dataset_info.buffer_bytes, plane.page.block_bytes);
    }
    stack_planes(stack_->axes, options.axes);
    Header& header = dataset_info.header;
    apply_custom_fields(stack_->fields, header);
    apply_imagej_records(read_imagej_records(stack_->details.tiff_tags), header);
    stack_->details.has_file_axes = options.axes.empty();
    header.source_details = std::make_shared<SourceDetails>(stack_->details);
    if (const auto count = std::ranges::count(stack_->planes, nullptr, &TiffStack::Plane::file); count > 0) {
      dataset_info.notices.emplace_back(
          std::format("{} of {} planes are not stored, and are read as NaN", count, stack_->planes.size()));
      header.encoding =
          header.encoding.recode(is_exact_in_float(header.encoding.type) ? VoxelType::float32 : VoxelType::float64);
    }
  }

 private:
  void read_plane(std::int64_t index, int y_begin, const MutableVolumeView& destination) override {
    const TiffStack::Plane& plane = stack_->planes[index];
    const Encoding& stored = stack_->info.header.encoding;
    if (!plane.file) {
      return visit_type(destination.encoding.type, [&]<class T>(T) {
        std::fill_n(destination.get_data<T>(), destination.get_sample_count(), std::numeric_limits<T>::quiet_NaN());
      });
    }
    if (stored.type == destination.encoding.type) return plane.file->read(plane.page, {0, y_begin}, destination);
    Image rows({.size = destination.size, .channel_count = destination.channel_count, .encoding = stored});
    plane.file->read(plane.page, {0, y_begin}, rows.get_frame());
    convert_voxels(rows.get_frame(), destination);
  }

  std::shared_ptr<TiffStack> stack_;
};

}  // namespace

std::unique_ptr<Decoder> open_tiff(const fs::path& path, const ReadOptions& options) {
  TiffStack stack;
  const TiffFile& file = *stack.files.emplace_back(std::make_unique<TiffFile>(path));
  if (!read_ome_stack(stack, options)) {
    read_plain_stack(stack);
    if (file.description.starts_with("ImageJ=")) {
      read_imagej_stack(stack);
    } else if (file.description.starts_with('{') && file.description.contains("\"shape\": [")) {
      read_tifffile_stack(stack);
    }
  }
  const int orientation = read_tags(file.read_first_page_tags(), stack);
  const auto shared_stack = std::make_shared<TiffStack>(std::move(stack));
  auto decoder = std::make_unique<TiffDecoder>(shared_stack, options);
  if (orientation == 1 && has_uniform_tiles(*shared_stack))
    return make_tile_decoder(shared_stack, decoder->dataset_info, options);
  return apply_exif_orientation(std::move(decoder), orientation);
}

}  // namespace clearslice::io
