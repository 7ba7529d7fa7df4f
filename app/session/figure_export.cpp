#include "app/session/figure_export.hpp"

#include <format>
#include <utility>

#include "app/export/plane_values.hpp"
#include "app/session/file_saver.hpp"
#include "core/io/formats/png/encoder.hpp"

namespace clearslice {
namespace {

namespace fs = std::filesystem;

WriteFile make_export_writer(const ExportRequest& request, const std::shared_ptr<FigureSource>& source) {
  return [request, source](const fs::path& path, const OutputRules& rules, const ProgressCallbacks& progress) {
    const Figure& figure = request.figure;
    if (request.kind == ExportRequest::Kind::sweep)
      return save_sweep(*source, figure, request.sweep, path, rules, progress);
    if (request.kind == ExportRequest::Kind::figure) {
      save_figure(*source, figure, path, rules, progress);
    } else {
      const PlaneGrid grid = make_full_plane_grid(figure.view, source->get_header(), figure.view.main_pane);
      save_plane_values(*source, figure, grid, path, {.rules = rules}, progress);
    }
    return path;
  };
}

void request_window_capture(Session& session, const ExportRequest& request, const fs::path& path) {
  const auto save_capture = [&session, figure = request.figure, path](const std::shared_ptr<const Image>& image) {
    save_file(session, path,
              [image, figure](const fs::path& destination, const OutputRules& rules, const ProgressCallbacks&) {
                save_figure_image(*image, figure, destination, rules);
                return destination;
              });
  };
  session.interaction.prompts.capture = {compute_export_size(request, session.get_document().get_header()),
                                         request.shows_names, save_capture};
}

Figure make_canvas_figure(const Session& session) {
  const PreviewRequest request = session.make_render_request();
  return {request.view, request.filter, {request.size}, request.shows_original ? std::nullopt : request.pinned};
}

}  // namespace

std::shared_ptr<FigureSource> make_figure_source(const Document& document, const Preview& preview) {
  return std::make_shared<FigureSource>(document.source, preview.get_device_choice());
}

void save_screenshot(Session& session) {
  const Figure figure = make_canvas_figure(session);
  const auto run_job = [&session, figure, source = make_figure_source(session.get_document(), session.services.preview),
                        directory =
                            session.interaction.last_directory](const ProgressCallbacks& progress) -> Job::Completion {
    return [&session, path = save_numbered_figure(*source, figure, directory, progress)] {
      notify_saved(session.services.notices, path);
    };
  };
  session.services.jobs.start({.title = "Saving a screenshot", .is_save = true, .work = run_job});
}

void copy_picture(Session& session) {
  Figure figure = make_canvas_figure(session);
  figure.view.show_crosshair = false;
  const auto run_job = [&session, figure,
                        source = make_figure_source(session.get_document(), session.services.preview)](
                           const ProgressCallbacks& progress) -> Job::Completion {
    return [&session, png = io::encode_png(remove_alpha(draw_figure(*source, figure, progress)))] {
      session.interaction.clipboard_png = png;
    };
  };
  session.services.jobs.start({.title = "Copying the picture", .slot = "copy picture", .work = run_job});
}

fs::path save_numbered_figure(FigureSource& source, const Figure& figure, const fs::path& directory,
                              const ProgressCallbacks& progress) {
  const Image image = draw_figure(source, figure, progress);
  for (int index = 1;; ++index) {
    fs::path path = directory / std::format("clearslice-{:03}.png", index);
    if (std::error_code ignored; fs::exists(fs::symlink_status(path, ignored))) continue;
    try {
      save_figure_image(image, figure, path, {});
      return path;
    } catch (const OutputExistsError&) {
      continue;  // a concurrent screenshot created the file after the check above
    }
  }
}

glm::ivec2 compute_export_size(const ExportRequest& request, const Header& header) {
  const glm::ivec2 size = request.figure.image_options.size;
  if (request.kind == ExportRequest::Kind::plane_values)
    return make_full_plane_grid(request.figure.view, header, request.figure.view.main_pane).size;
  if (request.kind != ExportRequest::Kind::window) return compute_figure_size(request.figure, header, size);
  const int width = size.x > 0 ? size.x : size.y > 0 ? size.y * 16 / 9 : 1920;
  const glm::ivec2 window_size(width, size.y > 0 ? size.y : width * 9 / 16);
  if (window_size.x < 320 || window_size.y < 180)
    throw UsageError("window image size {} x {} is below the minimum of 320 x 180 pixels", window_size.x,
                     window_size.y);
  return compute_figure_size(request.figure, header, window_size);
}

void prompt_and_export(Session& session, const ExportRequest& request) {
  constexpr std::array stems{"figure", "window", "plane", "sweep"};
  // The default name is generic, because the source's name may identify a patient and figures are shared.
  const std::string stem = stems[std::to_underlying(request.kind)];
  prompt_and_save(session, "Export", stem, {request.extension},
                  make_export_writer(request, make_figure_source(session.get_document(), session.services.preview)));
  if (request.kind != ExportRequest::Kind::window) return;
  session.interaction.prompts.file->accept = [&session, request](const fs::path& path) {
    request_window_capture(session, request, path);
  };
}

}  // namespace clearslice
