#include "app/cli/file_commands.hpp"
#include "app/cli/file_options.hpp"
#include "app/cli/reports.hpp"
#include "pipeline/filter_context.hpp"

namespace clearslice::cli {
namespace {

struct NoiseRequest {
  std::filesystem::path path;
  ReadOptions read;
  FilterSettings settings;
  bool prints_json = false;
};

void run_noise(const NoiseRequest& request, const ProgressCallbacks& progress) {
  const std::unique_ptr<Reader> reader = open_selected_series(request.path, request.read, progress);
  try {
    check_settings(request.settings, reader->get_header());
  } catch (Error& error) {
    error.add_context(request.path.string());
    throw;
  }
  const auto model = FilterContext(*reader).get_noise_model(request.settings, progress);
  progress.report_progress(1);
  print_noise_model(*model, reader->get_header(), request.prints_json);
}

}  // namespace

Command make_noise_command() {
  const auto request = std::make_shared<NoiseRequest>();
  OptionGroup report_group{"Report",
                           {make_path_argument("IN", "A file, a directory or a sample: name", request->path),
                            {"--json", "", "Prints the whole model as JSON, which --noise-model reads",
                             make_flag_setter(request->prints_json)}}};
  const auto add_filter_option = [&](const char* key, const char* help) {
    const FilterField& field = get_filter_field(key);
    report_group.options.push_back(
        {std::string("--") + key, field.syntax, help,
         [request, &field](const std::string& text) { field.parse(request->settings, text); }});
  };
  add_filter_option("mask", "An image, aligned by world coordinates, whose zeros mark voxels that are not measured");
  add_filter_option("noise-region", get_filter_field("noise-region").help);
  return {"noise",
          "Measures the noise: its deviation, its correlation, and how it varies",
          {report_group, make_read_options(request->read)},
          [request](const ProgressCallbacks& progress) { run_noise(*request, progress); }};
}

}  // namespace clearslice::cli
