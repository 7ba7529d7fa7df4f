#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

constexpr std::size_t mgh_header_bytes = 284;

VoxelType get_mgh_type(std::int32_t code) {
  switch (code) {
    case 0: return VoxelType::uint8;
    case 1: return VoxelType::int32;
    case 3: return VoxelType::float32;
    case 4: return VoxelType::int16;
    case 10: return VoxelType::uint16;
    default: throw Error("the MGH data type {} is not supported: expected 0, 1, 3, 4 or 10", code);
  }
}

// The header gives the RAS position of the voxel at half the size. Without a valid transform, the slices are coronal.
Geometry read_mgh_geometry(std::string_view bytes, glm::dvec3 size) {
  const auto load_vector = [&](std::size_t offset) {
    return glm::dvec3(load_scalar<float>(bytes, offset, true), load_scalar<float>(bytes, offset + 4, true),
                      load_scalar<float>(bytes, offset + 8, true));
  };
  glm::dmat3 steps(-1, 0, 0, 0, 0, -1, 0, 1, 0);
  glm::dvec3 centre(0);
  if (load_scalar<std::int16_t>(bytes, 28, true) > 0) {
    for (int axis = 0; axis < 3; ++axis) steps[axis] = load_vector(42 + 12 * axis) * load_vector(30)[axis];
    centre = load_vector(78);
  }
  Geometry geometry{.origin = ras_to_lps * (centre - steps * size / 2.0), .is_patient_space = true};
  set_voxel_steps(geometry, ras_to_lps * steps);
  return geometry;
}

}  // namespace

std::unique_ptr<Decoder> open_mgh(const fs::path& path, const ReadOptions& options) {
  Storage storage = detect_storage(path);
  std::string bytes(mgh_header_bytes, '\0');
  const std::unique_ptr<ByteSource> header_source = open_source(storage);
  header_source->set_required_size(mgh_header_bytes + 1);
  header_source->read(0, to_writable_bytes(bytes));
  const auto load_integer = [&](std::size_t index) { return load_scalar<std::int32_t>(bytes, 4 * index, true); };
  if (load_integer(0) != 1) throw Error("the MGH version {} is not supported: expected 1", load_integer(0));

  DatasetInfo info{.format = "MGH"};
  ArrayLayout layout{{{'x', load_integer(1)}, {'y', load_integer(2)}, {'z', load_integer(3)}, {'t', load_integer(4)}},
                     true};
  info.header.encoding.type = get_mgh_type(load_integer(5));
  info.header.geometry = read_mgh_geometry(bytes, {load_integer(1), load_integer(2), load_integer(3)});
  apply_axes(info.header, layout.axes, options.axes);
  storage.skip_bytes = mgh_header_bytes;
  return make_array_decoder(std::move(info), layout, open_source(storage));
}

}  // namespace clearslice::io
