#include "core/io/formats/detection.hpp"

#include <algorithm>

#include "core/io/base/header_parsing.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

using namespace std::string_view_literals;

struct FormatSignature {
  std::size_t offset;
  std::string_view bytes;
  OpenFormat* open;
};

constexpr FormatSignature format_signatures[] = {
    {128, "DICM", open_dicom_file},  // precedes TIFF: a DICOM preamble may hold a TIFF header
    {0, "\x89PNG", open_png},       {0, "\xff\xd8\xff", open_jpeg}, {0, "II*\0"sv, open_tiff},
    {0, "MM\0*"sv, open_tiff},      {0, "II+\0"sv, open_tiff},      {0, "MM\0+"sv, open_tiff},
    {0, "v/1\x01", open_exr},       {0, "\x93NUMPY", open_npy},     {0, "NRRD000", open_nrrd},
    {0, "# vtk Data", open_vtk},    {344, "n+1\0"sv, open_nifti},   {4, "n+2\0"sv, open_nifti},
    {208, "MAP ", open_mrc},        {8, "WEBPVP8", open_webp},      {0, "\x89HDF\r\n", open_hdf5},
    {512, "\x89HDF\r\n", open_hdf5}};

// The fallback for files that match no signature. If the format requires one, its decoder reports the error.
struct FormatExtension {
  std::string_view suffixes;
  OpenFormat* open;
  bool is_slice_format = false;
};

constexpr FormatExtension format_extensions[] = {
    {".png", open_png, true},
    {".jpg .jpeg .jpe .jfif", open_jpeg, true},
    {".tif .tiff .btf .tf8", open_tiff, true},
    {".bmp .dib", open_bmp, true},
    {".exr", open_exr, true},
    {".nii .nii.gz .nii.bz2 .hdr .hdr.gz .img .img.gz", open_nifti},
    {".nrrd .nhdr", open_nrrd},
    {".mha .mhd", open_metaimage},
    {".mrc .mrcs .map .rec .st .ali .ccp4 .mrc.gz .mrcs.gz .map.gz .rec.gz .ccp4.gz "
     ".mrc.bz2 .mrcs.bz2 .map.bz2 .rec.bz2 .st.bz2 .ccp4.bz2",
     open_mrc},
    {".vtk", open_vtk},
    {".vti", open_vti},
    {".mgh .mgz .mgh.gz", open_mgh},
    {".webp", open_webp},
    {".h5 .hdf5 .hdf .he5 .nxs .nx .ims", open_hdf5},
    {".zarr",
     [](const fs::path&, const ReadOptions&) -> std::unique_ptr<Decoder> {
       throw Error("a Zarr store is a directory, but this is a file; if it is an archive, unpack it");
     }},
    {".npy", open_npy},
    {".dcm .dicom .ima", open_dicom_file},
    {".raw .raw.gz .bin .vol .dat", open_raw}};

const FormatExtension* find_format_extension(const fs::path& path) {
  const std::string name = to_lower(path.filename().string());
  for (const FormatExtension& extension : format_extensions) {
    for (const std::string_view suffix : split_words(extension.suffixes)) {
      if (name.ends_with(suffix)) return &extension;
    }
  }
  return nullptr;
}

OpenFormat* detect_format(const fs::path& path) {
  const std::string prefix = File::open(path).read_string(0, 520);
  const auto signature = std::ranges::find_if(format_signatures, [&](const FormatSignature& candidate) {
    return prefix.size() > candidate.offset &&
           std::string_view(prefix).substr(candidate.offset).starts_with(candidate.bytes);
  });
  const bool has_signature = signature != std::end(format_signatures);
  // Other formats use TIFF as their container.
  reject_unsupported_format(path, prefix, has_signature && signature->open != open_tiff);
  if (has_signature) return signature->open;
  if (const FormatExtension* extension = find_format_extension(path)) return extension->open;
  if (has_dicom_signature(prefix)) return open_dicom_file;
  if (prefix.contains("<VTKFile")) return open_vti;
  if (prefix.starts_with("BM")) return open_bmp;
  if (prefix.starts_with("\x1f\x8b") && to_lower(path.string()).contains(".nii")) return open_nifti;
  if (get_lower_case_extension(path) == ".json")
    throw Error("a JSON file is not an image; a workspace is an input only for viewing, slicing and rendering");
  throw Error({Remedy::Kind::describe_raw_layout},
              "the file is in no format that Clearslice reads, or holds raw voxels");
}

}  // namespace

bool has_slice_extension(const fs::path& path) {
  const FormatExtension* extension = find_format_extension(path);
  return extension && extension->is_slice_format;
}

std::unique_ptr<Decoder> open_file(const fs::path& path, const ReadOptions& options) {
  const SourceFile source = stat_file(path);
  if (source.size_bytes == 0) throw Error("the file is empty");
  std::unique_ptr<Decoder> decoder = (options.raw == RawLayout() ? detect_format(path) : open_raw)(path, options);
  std::vector<SourceFile>& sources = decoder->dataset_info.sources;
  sources.insert(sources.begin(), source);
  return decoder;
}

std::unique_ptr<ByteSource> open_data_files(const fs::path& header_path, const std::vector<std::string>& names,
                                            const std::function<Storage(const fs::path&)>& get_storage,
                                            DatasetInfo& info) {
  std::vector<Storage> segments;
  for (const std::string& name : names) {
    run_with_path_context("its data file " + name, [&] {
      fs::path path = header_path.parent_path() / name;
      if (!fs::exists(path)) path = fs::canonical(header_path).parent_path() / name;  // `header_path` may be a symlink
      info.sources.push_back(stat_file(path));
      segments.push_back(get_storage(path));
    });
  }
  return make_detached_source(std::move(segments));
}

}  // namespace clearslice::io

namespace clearslice {

bool is_zarr_path(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored))
    return std::ranges::contains(io::zarr_metadata_names, path.filename().string());
  return io::is_zarr_directory(path) || get_lower_case_extension((path / "").parent_path()) == ".zarr";
}

bool has_image_extension(const std::filesystem::path& path) { return io::find_format_extension(path) != nullptr; }

std::string get_image_stem(const std::filesystem::path& path) {
  std::filesystem::path name = (path.has_filename() ? path : path.parent_path()).filename();
  if (name == "." || name == "..") name = std::filesystem::weakly_canonical(path).filename();
  if (!has_image_extension(name)) return name.string();
  for (const char* suffix : {".gz", ".bz2", "", ".ome", ".seq"}) {
    if (!*suffix || get_lower_case_extension(name) == suffix) name = name.stem();
  }
  return name.string();
}

}  // namespace clearslice
