#include "api/strided_image.hpp"

#include <glm/matrix.hpp>
#include <ranges>

#include "api/engine_lease.hpp"
#include "core/base/text.hpp"
#include "core/denoise/filter_settings.hpp"
#include "core/io/base/decoder.hpp"

namespace clearslice::api {
namespace {

class StridedDecoder final : public io::Decoder {
 public:
  explicit StridedDecoder(StridedImage image) : image_(std::move(image)) { dataset_info.header = image_.header; }

  void read(int frame, const Box& box, const MutableVolumeView& destination) override {
    const EngineLease lease(image_.cuda_device, image_.stream);
    FilterEngine& engine = lease.get_engine();
    MutableVolumeView gathered = destination;
    if (image_.cuda_device) gathered.data = engine.reserve_scratch(array_input_slot, destination.get_byte_size());
    engine.run(image_.make_gather_step(frame, box, gathered));
    if (image_.cuda_device) engine.transfer_bytes(gathered.data, destination.data, destination.get_byte_size());
  }

 private:
  StridedImage image_;
};

std::string resolve_axes(const std::string& axes, const std::vector<std::int64_t>& shape) {
  if (axes.empty() && (shape.size() == 2 || shape.size() == 3)) return shape.size() == 2 ? "yx" : "zyx";
  const auto is_valid = [&](char letter) {
    return std::string_view("btzyxc").contains(letter) && std::ranges::count(axes, letter) == 1;
  };
  if (axes.size() != shape.size() || !axes.contains('x') || !axes.contains('y') ||
      !std::ranges::all_of(axes, is_valid)) {
    throw UsageError(
        "shape ({}) does not fit axes '{}': expected 2 or 3 spatial axes, and at most one each for channels, time and "
        "a batch",
        join(shape, ", "), axes);
  }
  return axes;
}

void apply_geometry(Geometry& geometry, const Layout& layout, std::size_t axis_count) {
  if (!layout.spacing.empty() && layout.spacing.size() != axis_count)
    throw UsageError("spacing ({}) has {} values, expected {}", join(layout.spacing, ", "), layout.spacing.size(),
                     axis_count);
  const ScaledUnit unit = parse_length_unit(layout.unit);
  if (unit.unit == LengthUnit::none && !layout.unit.empty())
    throw UsageError("unit '{}' is not a unit of length", layout.unit);
  const double previous_step = geometry.spacing.z;
  for (const auto [axis, spacing] : std::views::enumerate(layout.spacing | std::views::reverse))
    geometry.spacing[static_cast<int>(axis)] = spacing * unit.factor;
  for (double& position : geometry.slice_positions) position *= geometry.spacing.z / previous_step;
  geometry.unit = unit.unit;
  for (int i = 0; i < 3; ++i) {
    geometry.origin[i] = layout.origin[i] * unit.factor;
    for (int j = 0; j < 3; ++j) geometry.direction[i][j] = layout.direction[3 * i + j];
  }
  if (!(std::abs(glm::determinant(geometry.direction)) > 1e-6))
    throw UsageError("direction ({}) is not three independent vectors", join(layout.direction, ", "));
}

}  // namespace

Encoding get_physical_encoding(const Encoding& encoding) {
  return encoding.is_unscaled() ? encoding : get_unrounded_encoding(encoding, Precision::single);
}

StridedImage::StridedImage(const Array& array, const Layout& layout, const char* name, void* caller_stream)
    : data(static_cast<std::byte*>(const_cast<void*>(array.data))),
      bounds(data, data),
      cuda_device(array.cuda_device),
      // NOLINTNEXTLINE(performance-no-int-to-ptr): cudaStreamLegacy
      stream(caller_stream ? caller_stream : reinterpret_cast<void*>(1)) {
  try {
    axes = resolve_axes(layout.axes, array.shape);
    if (!array.strides.empty() && array.strides.size() != axes.size())
      throw UsageError("there are {} strides for {} axes", array.strides.size(), axes.size());
    header.encoding.type = static_cast<VoxelType>(array.type);
    const auto sample_bytes = static_cast<std::int64_t>(get_type_size(header.encoding.type));
    io::Axes image_axes;
    std::int64_t contiguous_stride = 1;
    for (std::size_t i = axes.size(); i-- > 0;) {
      const std::int64_t size = array.shape[i];
      if (size < 1) throw UsageError("shape ({}) has no elements", join(array.shape, ", "));
      const std::int64_t stride =
          size == 1 ? 0 : sample_bytes * (array.strides.empty() ? contiguous_stride : array.strides[i]);
      contiguous_stride *= size;
      (stride < 0 ? bounds.first : bounds.second) += stride * (size - 1);
      (axes[i] == 'b'   ? item_stride
       : axes[i] == 't' ? frame_stride
                        : strides[static_cast<int>(std::string_view("xyzc").find(axes[i]))]) = stride;
      axes[i] == 'b' ? void(item_count = size) : image_axes.push_back({axes[i], size});
    }
    if (!data || reinterpret_cast<std::uintptr_t>(data) % sample_bytes != 0)
      throw UsageError("the address {} is null or not a multiple of {}", array.data, sample_bytes);
    io::apply_axes(header, image_axes, "");
    io::guess_channel_kind(header, ChannelKind::colour);
    if (layout.source) {
      const Header& stored = layout.source->info.header;
      const Encoding encoding = stored.encoding.recode(header.encoding.type);
      has_source_shape = stored.size == header.size && stored.channel_count == header.channel_count &&
                         stored.frame_count == header.frame_count;
      if (has_source_shape) header = stored;
      if (stored.channel_count == header.channel_count) header.encoding = encoding, header.kind = stored.kind;
      header.geometry.is_patient_space = stored.geometry.is_patient_space;
    }
    apply_geometry(header.geometry, layout, axes.contains('z') ? 3 : 2);
    normalize_header(header);
  } catch (const Error& error) {
    throw UsageError("{}: {}", name, error.what());
  }
}

StridedImage StridedImage::select_item(std::int64_t index) const {
  StridedImage item = *this;
  item.data += index * item_stride;
  return item;
}

std::optional<MutableVolumeView> StridedImage::find_contiguous_frame(int frame) const {
  const MutableVolumeView voxels{data + frame * frame_stride, header.size, header.channel_count, header.encoding};
  const glm::ivec4 size(header.size, header.channel_count);
  for (int axis = 0; axis < 4; ++axis) {
    if (size[axis] > 1 && strides[axis] != get_byte_strides(voxels)[axis]) return {};
  }
  return voxels;
}

CopyStep StridedImage::make_gather_step(int frame, const Box& box, const MutableVolumeView& voxels) const {
  const std::int64_t offset =
      frame * frame_stride + box.begin.x * strides.x + box.begin.y * strides.y + box.begin.z * strides.z;
  return {data + offset,       strides, voxels.data, get_byte_strides(voxels), box.size(), header.channel_count,
          header.encoding.type};
}

CopyStep StridedImage::make_scatter_step(int frame, const VolumeView& voxels) const {
  return {voxels.data, get_byte_strides(voxels), data + frame * frame_stride, strides,
          header.size, header.channel_count,     header.encoding.type};
}

bool StridedImage::overlaps(const StridedImage& other) const {
  return std::less_equal()(bounds.first, other.bounds.second) && std::less_equal()(other.bounds.first, bounds.second);
}

void StridedImage::check_single_item() const {
  if (item_count > 1) throw UsageError("array: it is a batch of {} items, expected one", item_count);
}

std::unique_ptr<Reader> StridedImage::open_reader() const {
  return std::make_unique<Reader>("", std::make_unique<StridedDecoder>(*this));
}

}  // namespace clearslice::api
