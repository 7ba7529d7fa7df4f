#include "app/cli/file_options.hpp"

#include <ranges>

#include "core/base/text.hpp"
#include "core/image/crop.hpp"

namespace clearslice::cli {
namespace {

std::string parse_format(std::string_view text) {
  std::string extension = normalize_keyword(text);
  if (extension.starts_with('.')) extension.erase(0, 1);
  if (extension == "dicom") extension = "dcm";
  if (get_output_extension("." + extension).empty() || extension.contains('/')) {
    const auto extensions = get_output_formats() | std::views::transform(&OutputFormat::extension);
    throw UsageError("'{}' is not one of {}", text, join(extensions, ", "));
  }
  return extension;
}

}  // namespace

OptionGroup make_read_options(ReadOptions& options) {
  OptionGroup group{"Input"};
  for (const ReadField& field : get_read_fields()) {
    group.options.push_back({std::string("--") + field.key, field.syntax, field.help,
                             [&](const std::string& text) { field.parse(options, text); }});
  }
  return group;
}

Option make_force_option(OutputRules& rules) {
  return {"--force", "", "Replaces an output that exists; never an input", make_flag_setter(rules.overwrite)};
}

Option make_type_option(WriteOptions& options) {
  return {"--type", "uint8|...|float64", "Writes plain values of this type, and refuses any that do not fit",
          make_setter(options.type, parse_name<VoxelType>)};
}

Option make_format_option(WriteOptions& options) {
  return {"--format", "EXTENSION", "The format of the files in an output directory: tif, nii.gz, dcm and so on",
          make_setter(options.format, parse_format)};
}

Option make_crop_option(std::optional<Box>& crop) {
  return {"--crop", "X0:X1,Y0:Y1,Z0:Z1", "Half-open voxel indices of the part to write, which keeps its world position",
          make_setter(crop, parse_box)};
}

Option make_path_argument(std::string name, std::string help, std::filesystem::path& path) {
  return {.name = std::move(name),
          .syntax = "PATH",
          .help = std::move(help),
          .set_value = make_setter(path),
          .is_required = true};
}

}  // namespace clearslice::cli
