#include "app/cli/viewer_command.hpp"

#include <algorithm>
#include <format>
#include <functional>
#include <print>

#include "app/cli/file_options.hpp"
#include "app/cli/filter_options.hpp"
#include "app/cli/view_options.hpp"
#include "app/session/figure_export.hpp"
#include "app/session/process.hpp"
#include "app/workspace/image_fields.hpp"
#include "core/analysis/default_view.hpp"
#include "core/base/text.hpp"
#include "core/image/samples.hpp"

namespace clearslice::cli {
namespace {

namespace fs = std::filesystem;

struct ViewerOptions {
  ViewerRequest request;
  std::vector<fs::path> paths;
  OpenRequest shared;  // the options that apply to every path
  FilterRequest filter;
};

OptionGroup make_window_options(ViewerOptions& options) {
  ViewerRequest& request = options.request;
  const auto set_size = [&request](const std::string& text) {
    request.window_size = parse_size(text, false);
    if (*request.window_size != glm::clamp(*request.window_size, {800, 500}, glm::ivec2(max_scene_image_side))) {
      throw UsageError("'{}' is not a size from 800x500 to {}x{}", text, max_scene_image_side, max_scene_image_side);
    }
  };
  const auto set_scale = [&request](const std::string& text) { request.ui_scale = parse_in_range(text, 0.5, 4); };
  return {
      "Viewer",
      {{"PATH", "PATH", "Files, directories or workspaces to open in the viewer; with none, the built-in sample",
        [&options](const std::string& text) { options.paths.emplace_back(text); }, true},
       {"--reference", "PATH", "The same data without noise, for PSNR and SSIM", make_setter(options.shared.reference)},
       {"--window", "WxH", "The window's size", set_size},
       {"--ui-scale", "FACTOR", "How large text and controls are; by default, as the display says", set_scale},
       {"--print-settings", "", "On quitting, prints the filter options of the file that was shown last",
        make_flag_setter(request.prints_settings)},
       make_device_option(request.device),
       make_memory_option(request.memory_bytes)}};
}

// Validates the paths, so that a mistyped path or command is reported before a window opens.
ViewerRequest make_viewer_request(const ViewerOptions& options) {
  ViewerRequest request = options.request;
  request.uses_default_sample = options.paths.empty();
  for (const fs::path& path : request.uses_default_sample ? std::vector<fs::path>{default_sample} : options.paths) {
    const std::string name = path.string();
    if (const auto sample = parse_sample_name(path)) {
      find_name_index(get_sample_names(), *sample);
    } else if (std::error_code error; !fs::exists(path, error)) {
      if (name.find_first_of("./") == std::string::npos) throw UsageError("'{}' is neither a command nor a file", name);
      throw Error("{}: {}", name, error ? error.message() : "no such file or directory");
    }
    OpenRequest& opening = request.open_requests.emplace_back(options.shared);
    opening.path = path;
    if (!options.filter.is_enabled) continue;
    opening.filter = options.filter.apply_changes();
    opening.override_filter = std::bind_front(&FilterRequest::apply_changes, options.filter);
  }
  return request;
}

}  // namespace

Command make_viewer_command(std::function<void(const ViewerRequest&, const ProgressCallbacks&)> run) {
  const auto options = std::make_shared<ViewerOptions>();
  return {"",
          "Opens the viewer",
          {make_window_options(*options), make_filter_options(options->filter), make_read_options(options->shared.read),
           make_plane_options(options->shared.view), make_display_options(options->shared.view),
           make_layer_options(options->shared.view)},
          [options, run = std::move(run)](const ProgressCallbacks& progress) {
            run(make_viewer_request(*options), progress);
          }};
}

Command make_launcher_command(char** argv) {
  return make_viewer_command([argv](const ViewerRequest& request, const ProgressCallbacks& progress) {
    if (has_display()) exec_viewer(argv);
    run_headless_fallback(request, "there is no display", progress);
  });
}

void run_headless_fallback(const ViewerRequest& request, const std::string& cause, const ProgressCallbacks& progress) {
  const OpenRequest& opening = request.open_requests.front();
  if (!request.uses_default_sample)
    throw Error("{}: {}; `clearslice render` writes an image without a display", opening.path.string(), cause);

  const auto image = std::make_shared<const Image>(read_image(opening.path));
  View view = make_default_view(image->get_header(), image->get_frame());
  view.layout = Layout::single;
  view.compare = CompareMode::side_by_side;
  view.show_crosshair = false;
  FigureSource source(std::make_shared<VolumeSource>(image), request.device);
  const Figure figure{
      apply_view_request(view, opening.view, image->get_header(), image->get_frame()),
      source.get_source().get_context().tune_settings(opening.filter.value_or(FilterSettings{}), progress),
      {{1600, 0}}};
  const fs::path path = save_numbered_figure(source, figure, {}, progress);
  progress.report_notice(
      std::format("The viewer did not open: {}. The sample, before and after the filter, is in this image:", cause));
  std::println("{}", path.string());
}

}  // namespace clearslice::cli
