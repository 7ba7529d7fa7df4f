#pragma once

#include "core/io/base/decoder.hpp"
#include "core/io/base/encoder.hpp"
#include "core/io/formats/detection.hpp"

// The decoder and encoder factories of all formats, for the tables in detection.cpp and writable_formats.cpp.
namespace clearslice::io {

// The decoder's DatasetInfo::sources needs to list only the files other than `path`.
using OpenFormat = std::unique_ptr<Decoder>(const fs::path& path, const ReadOptions& options);

OpenFormat open_bmp, open_dicom_file, open_exr, open_hdf5, open_jpeg, open_metaimage, open_mgh, open_mrc, open_nifti,
    open_npy, open_nrrd, open_png, open_raw, open_tiff, open_vti, open_vtk, open_webp;
MakeEncoder make_dicom_encoder, make_exr_encoder, make_hdf5_encoder, make_jpeg_encoder, make_metaimage_encoder,
    make_mrc_encoder, make_nifti_encoder, make_npy_encoder, make_nrrd_encoder, make_png_encoder, make_tiff_encoder,
    make_zarr_encoder;

constexpr std::array<std::string_view, 4> zarr_metadata_names{"zarr.json", ".zarray", ".zgroup", ".zattrs"};
bool is_zarr_directory(const fs::path& directory);
// `path` is the directory of a group or an array, or one of its metadata files.
OpenFormat open_zarr;

// Throws an Error that names a converter if the file is in a known format that has no decoder. `prefix` is the start of
// the file. With `has_readable_signature`, the extension is ignored.
void reject_unsupported_format(const fs::path& path, std::string_view prefix, bool has_readable_signature);

// Detects the format from the file's signature or extension, and calls that format's factory.
OpenFormat open_file;
// Whether `path` has the extension of a format that can store one slice of an image sequence.
bool has_slice_extension(const fs::path& path);
// `prefix` holds at least the first 132 bytes of a file. Also detects old files that have no preamble.
bool has_dicom_signature(std::string_view prefix);

std::unique_ptr<Decoder> open_directory(const fs::path& directory, const ReadOptions& options,
                                        const ProgressCallbacks& progress);

// Writes each slice to a separate file in the directory `target.path`.
std::unique_ptr<Encoder> make_image_sequence_encoder(const Target& target, MakeEncoder* make_slice_encoder);

// Opens the data files `names`, which are relative to the directory of `header_path`, and adds them to `info.sources`.
std::unique_ptr<ByteSource> open_data_files(const fs::path& header_path, const std::vector<std::string>& names,
                                            const std::function<Storage(const fs::path&)>& get_storage,
                                            DatasetInfo& info);

constexpr std::string_view png_attachment_key = "Clearslice";
std::string read_png_attachment(const fs::path& path);

}  // namespace clearslice::io
