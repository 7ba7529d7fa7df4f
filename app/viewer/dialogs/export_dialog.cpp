#include <format>
#include <tuple>

#include "app/viewer/dialogs/async_image.hpp"
#include "app/viewer/dialogs/dialogs.hpp"
#include "app/viewer/dialogs/export_form.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {
namespace {

class ExportDialog : public StatefulDialog {
 public:
  explicit ExportDialog(Session& session)
      : session_(session),
        document_(session.documents.get_active()),
        source_(make_figure_source(session.get_document(), session.services.preview)),
        form_(*document_),
        image_(session.services.jobs, session.interaction.prompts) {}

  bool draw() override {
    if (document_ != session_.documents.get_active()) return false;
    const Modal modal("Export", {1120, 680});
    const glm::vec2 available =
        glm::vec2(ImGui::GetContentRegionAvail()) - glm::vec2(scale_size(340), Modal::get_buttons_height());
    image_.draw(available);
    ImGui::SameLine(0, scale_size(20));
    if (ImGui::BeginChild("form", {0, available.y})) form_.draw();
    ImGui::EndChild();

    ImGui::Spacing();
    ImGui::AlignTextToFramePadding();
    std::optional<ExportRequest> request;
    try {
      const ExportRequest form_request = form_.make_request();
      const glm::ivec2 size = compute_export_size(form_request, document_->get_header());
      update_preview(form_request, size, (available - scale_size(24, 24)) * ImGui::GetIO().DisplayFramebufferScale.x);
      draw_plain_text(std::format("{} × {} pixels{}", size.x, size.y,
                                  form_request.kind == ExportRequest::Kind::sweep ? " a step" : ""),
                      colours::muted);
      request = form_request;
    } catch (const UsageError& error) {
      draw_plain_text(append_viewer_advice(error.what(), error.get_remedy()), colours::error);
    }
    ImGui::SameLine();
    const Modal::Response answer = modal.draw_buttons("Export…", "Cancel", request.has_value());
    if (answer == Modal::Response::accepted) {
      if (request->kind == ExportRequest::Kind::figure) store_choices(request->figure);
      prompt_and_export(session_, *request);
    }
    return answer == Modal::Response::none;
  }

 private:
  // A workspace then reproduces the figure.
  void store_choices(const Figure& figure) {
    document_->image_options = figure.image_options;
    document_->figure_settings = get_view_settings(figure.view);
    const ViewSettings current = get_view_settings(document_->get_view());
    std::erase_if(document_->figure_settings,
                  [&](const auto& setting) { return std::ranges::contains(current, setting); });
  }

  void update_preview(const ExportRequest& request, glm::ivec2 size, glm::ivec2 max_size) {
    const Figure figure = form_.make_preview_figure(request);
    const SceneImageOptions& options = figure.image_options;
    PreviewKey key{{figure.filter, figure.view}, request.kind, request.shows_names, size, max_size,
                   options.is_transparent,       options.dpi,  options.text_scale};
    if (std::exchange(preview_key_, key) == key) return;
    if (request.kind == ExportRequest::Kind::window) {
      const glm::vec2 ratios = glm::vec2(max_size) / glm::vec2(size);
      image_.request_window_capture(glm::max(glm::vec2(size) * std::min(ratios.x, ratios.y), 64.0F),
                                    request.shows_names);
    } else {
      image_.request_render([source = source_, figure, max_size](const ProgressCallbacks& progress) {
        return draw_figure_preview(*source, figure, max_size, progress);
      });
    }
  }

  // All inputs of the preview; it is rendered again when one changes.
  using PreviewKey = std::tuple<Settings, ExportRequest::Kind, bool, glm::ivec2, glm::ivec2, bool, double, double>;

  Session& session_;
  const std::shared_ptr<Document> document_;
  const std::shared_ptr<FigureSource> source_;
  ExportForm form_;
  AsyncImage image_;
  std::optional<PreviewKey> preview_key_;
};

}  // namespace

std::unique_ptr<StatefulDialog> make_export_dialog(Session& session) { return std::make_unique<ExportDialog>(session); }

}  // namespace clearslice::viewer
