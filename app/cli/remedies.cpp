#include "app/cli/remedies.hpp"

namespace clearslice::cli {

std::string append_advice(const std::string& message, const Remedy& remedy) {
  const auto append_value = [&](const char* advice, const char* separator) {
    return message + advice + (remedy.value.empty() ? "" : separator + remedy.value);
  };
  using enum Remedy::Kind;
  switch (remedy.kind) {
    case none: break;
    case allow_overwrite: return message + "; --force replaces it";
    case describe_raw_layout: return message + "; give --raw-size and --raw-type to read it as raw voxels";
    case increase_memory_limit: return append_value("; raise --memory", " to ");
    case reduce_radius: return message + "; lower --sigma-space or --radius";
    case select_channel: return message + "; choose one with --channel";
    case separate_channels: return message + "; use --channels separate";
    case set_axes: return append_value("; set the axis order with --axes", " ");
    case set_output_directory: return message + "; filter several inputs with --output-dir";
    case set_output_format: return append_value("; write a directory of slices with --format", " ");
    case set_output_type: return append_value("; choose a --type", " from ");
    case set_series: return append_value("; choose one with --series", ": ");
    case set_spacing: return message + "; set the spacing and its unit with --spacing";
  }
  return message;
}

}  // namespace clearslice::cli
