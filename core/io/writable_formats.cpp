#include "core/io/writable_formats.hpp"

#include <algorithm>
#include <ranges>

#include "core/base/text.hpp"
#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/base/source_details.hpp"
#include "core/io/formats/dicom/series.hpp"

namespace clearslice::io {
namespace {

using enum VoxelType;

template <VoxelType... types>
constexpr unsigned type_set = ((1U << static_cast<unsigned>(types)) | ...);
constexpr unsigned all_types = ~0U;

constexpr unsigned text_header_capabilities =
    stacks | spacing | world_transform | time_step | channel_names | padding | label_map | alpha;
constexpr unsigned nifti_capabilities = stacks | scaling | spacing | world_transform | time_step | label_map | alpha;
constexpr unsigned tiff_capabilities =
    stacks | spacing | time_step | channel_names | colour_profile | padding | label_map | channel_colours | alpha;

constexpr WritableFormat formats[] = {
    {{"nii.gz", "NIfTI, compressed"}, "", make_nifti_encoder, all_types, nifti_capabilities},
    {{"nii", "NIfTI"}, "", make_nifti_encoder, all_types, nifti_capabilities},
    {{"nrrd", "NRRD"}, "", make_nrrd_encoder, all_types, text_header_capabilities},
    {{"nhdr", "NRRD, detached"}, "", make_nrrd_encoder, all_types, text_header_capabilities},
    {{"mha", "MetaImage"}, "", make_metaimage_encoder, all_types, text_header_capabilities},
    {{"mhd", "MetaImage, detached"}, "", make_metaimage_encoder, all_types, text_header_capabilities},
    {{"mrc", "MRC"}, "map", make_mrc_encoder, type_set<int8, int16, uint16, float32>, stacks | spacing},
    {{"mrcs", "MRC stack"}, "", make_mrc_encoder, type_set<int8, int16, uint16, float32>, stacks | spacing},
    {{"ome.tif", "OME-TIFF"}, "ome.tiff", make_tiff_encoder, all_types, tiff_capabilities},
    {{"tif", "TIFF"}, "tiff", make_tiff_encoder, all_types, tiff_capabilities},
    {{"ome.zarr", "OME-Zarr"}, "zarr", make_zarr_encoder, all_types, text_header_capabilities | channel_colours},
    {{"h5", "HDF5"}, "hdf5", make_hdf5_encoder, all_types, text_header_capabilities},
    {{"npy", "NumPy"}, "", make_npy_encoder, all_types, stacks},
    {{"png", "PNG"}, "", make_png_encoder, type_set<uint8, uint16>, colour_profile | alpha},
    {{"jpg", "JPEG"}, "jpeg", make_jpeg_encoder, type_set<uint8>, colour_profile},
    {{"exr", "OpenEXR"}, "", make_exr_encoder, type_set<uint32, float32>, channel_names | padding | label_map | alpha},
    {{"dcm", "DICOM"},
     "",
     make_dicom_encoder,
     type_set<uint8, uint16, int16>,
     stacks | scaling | spacing | world_transform | time_step | colour_profile | padding}};

bool can_represent(VoxelType wide, VoxelType narrow) {
  if (wide == narrow) return true;
  return get_type_size(wide) > get_type_size(narrow) && (is_integer(narrow) || wide == float64) &&
         (is_signed_type(wide) || !is_signed_type(narrow));
}

}  // namespace

const WritableFormat* find_format(std::string_view name) {
  const std::string text = to_lower(name);
  for (const WritableFormat& format : formats) {
    for (const std::string_view extension : {format.id.extension, format.alternative_extension}) {
      if (!extension.empty() && text.ends_with("." + std::string(extension))) return &format;
    }
  }
  return nullptr;
}

bool is_store_output(const fs::path& path, const WriteOptions& options) {
  const WritableFormat* format = find_format((path / "").parent_path().filename().string());
  if (!format && (!path.has_extension() || fs::is_directory(path))) format = find_format("." + options.format);
  return format && format->make_encoder == make_zarr_encoder;
}

const WritableFormat& select_format(const fs::path& path, bool is_directory, const Header& header,
                                    const WriteOptions& options) {
  const WritableFormat* extension_format = find_format(path.filename().string());
  if (is_store_output(path, options)) {
    const WritableFormat& zarr = *find_format(".zarr");
    if (options.format.empty() || find_format("." + options.format) == &zarr) return zarr;
    throw UsageError("extension .zarr contradicts the requested format {}", options.format);
  }
  const WritableFormat* format = options.format.empty() ? extension_format : find_format("." + options.format);
  if (is_directory && options.format.empty()) format = find_format(is_derived_from_dicom(header) ? ".dcm" : ".tif");
  if (!format) {
    const auto known_extensions =
        formats | std::views::transform([](const WritableFormat& entry) { return entry.id.extension; });
    throw UsageError("output format '{}' is unknown; expected {}, or a directory of slices (a name that ends in /)",
                     options.format.empty() ? path.extension().string() : options.format, join(known_extensions, ", "));
  }
  if (!is_directory && extension_format && extension_format != format)
    throw UsageError("extension .{} contradicts the requested format {}", extension_format->id.extension,
                     format->id.extension);
  if (is_directory && (format->capabilities & stacks) && format->id.extension != "tif" &&
      format->make_encoder != make_dicom_encoder) {
    throw UsageError("format {} requires a file as output; a directory's slices can be tif, png, jpg, exr or dcm",
                     format->id.name);
  }
  if (!is_directory && options.partition)
    throw UsageError("a partitioned job requires a directory or a Zarr store as output, not a file");
  return *format;
}

Encoding select_encoding(const WritableFormat& format, const Header& header, std::optional<VoxelType> requested_type) {
  Encoding stored = header.encoding;
  // TIFF can declare straight or premultiplied alpha; each other format supports only one of them.
  if (stored.has_alpha() && format.make_encoder != make_tiff_encoder)
    stored.alpha = format.make_encoder == make_exr_encoder ? Alpha::premultiplied : Alpha::straight;
  const bool keeps_scaling =
      (format.capabilities & scaling) || (format.id.extension == "tif" && !get_details(header).imagej_fields.empty());
  if (!requested_type && format.make_encoder == make_dicom_encoder && is_derived_from_dicom(header)) return stored;
  std::vector<VoxelType> supported_types;
  for (const VoxelType type : {uint8, int8, uint16, int16, float32, uint32, int32, float64, uint64, int64}) {
    if (format.supports_type(type)) supported_types.push_back(type);
  }
  const Encoding preferred = requested_type ? stored.recode(*requested_type)
                             : stored.is_unscaled() || keeps_scaling
                                 ? stored
                                 : stored.recode(can_represent(float32, stored.type) ? float32 : float64);
  if (std::ranges::contains(supported_types, preferred.type)) return preferred;
  for (const VoxelType type : supported_types) {
    if (!requested_type && can_represent(type, preferred.type))
      return preferred.recode(type, preferred.slope, preferred.intercept);
  }
  throw Error({Remedy::Kind::set_output_type, join(supported_types | std::views::transform(to_name<VoxelType>), ", ")},
              "{} cannot hold {} values{}, unlike .tif and .nii.gz", format.id.name,
              to_name(requested_type.value_or(stored.type)),
              requested_type || stored.is_unscaled() ? "" : " with a slope or intercept");
}

std::vector<std::string> list_lost_metadata(const WritableFormat& format, const Header& header) {
  const Geometry& geometry = header.geometry;
  std::vector<std::string> lost;
  const auto add_if_unsupported = [&](FormatCapabilities capability, bool is_present, const char* description) {
    if (is_present && !(format.capabilities & capability)) lost.emplace_back(description);
  };
  add_if_unsupported(spacing, has_spacing(geometry), "the spacing");
  const bool has_mrc_cell = format.make_encoder == make_mrc_encoder && !get_details(header).mrc_header.empty();
  // TIFF and MRC can store an origin, but no orientation.
  const bool has_only_origin =
      (format.capabilities & spacing) && !geometry.is_patient_space && geometry.direction == glm::dmat3(1);
  add_if_unsupported(world_transform, has_world_transform(geometry) && !has_mrc_cell && !has_only_origin,
                     "the position and orientation");
  add_if_unsupported(time_step, header.seconds_per_frame > 0, "the time step");
  add_if_unsupported(channel_names, !header.channel_names.empty(), "the channels' names");
  add_if_unsupported(colour_profile, !header.colour_profile.empty(), "the colour profile");
  add_if_unsupported(channel_names, header.display_inverted && format.make_encoder != make_dicom_encoder,
                     "that low values are white");
  if (format.make_encoder == make_jpeg_encoder) lost.emplace_back("exact values");
  add_if_unsupported(padding, header.encoding.padding.is_set(), "the declaration of the padding value");
  add_if_unsupported(label_map, header.is_label_map && format.make_encoder != make_dicom_encoder,
                     "that this is a label map");
  add_if_unsupported(channel_colours, !header.channel_styles.empty(), "the channels' colours");
  add_if_unsupported(alpha, header.has_alpha(), "that the last channel is alpha");
  for (const auto& [description, kept_by] : get_details(header).items) {
    if (!std::ranges::contains(split_words(kept_by), format.id.extension)) lost.push_back(description);
  }
  return lost;
}

}  // namespace clearslice::io

namespace clearslice {

std::span<const OutputFormat> get_output_formats() {
  static constexpr auto ids = [] {
    std::array<OutputFormat, std::size(io::formats)> list;
    std::ranges::transform(io::formats, list.begin(), &io::WritableFormat::id);
    return list;
  }();
  return ids;
}

std::string_view get_output_extension(const std::filesystem::path& path) {
  const io::WritableFormat* format = io::find_format(path.filename().string());
  return format ? format->id.extension : "";
}

}  // namespace clearslice
