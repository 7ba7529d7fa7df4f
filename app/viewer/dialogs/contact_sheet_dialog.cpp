#include <algorithm>

#include "app/export/contact_sheet.hpp"
#include "app/session/figure_export.hpp"
#include "app/viewer/dialogs/async_image.hpp"
#include "app/viewer/dialogs/dialogs.hpp"
#include "app/viewer/widgets/controls.hpp"
#include "core/render/extent.hpp"

namespace clearslice::viewer {
namespace {

// Crops `pane` to one cell of a sheet of `size`, around `focus` but within the displayed data.
Pane crop_pane_to_cell(Pane pane, const Header& header, glm::dvec3 focus, glm::dvec2 size) {
  glm::dvec2 low = pane.rect.end;
  glm::dvec2 high = pane.rect.begin;
  for (const glm::dvec3& corner : compute_cross_section(header, pane.plane)) {
    const glm::dvec2 pixel = glm::clamp(pane.to_pixel(corner), glm::dvec2(pane.rect.begin), glm::dvec2(pane.rect.end));
    low = glm::min(low, pixel);
    high = glm::max(high, pixel);
  }
  const glm::dvec2 ratios = (high - low) / size;
  const glm::dvec2 half_size = size * std::min({ratios.x, ratios.y, 1 / 3.0}) / 2.0;
  if (std::min(half_size.x, half_size.y) < 16) return pane;
  const glm::dvec2 centre =
      pane.rect.contains(pane.to_pixel(focus)) && header.is_volume() ? pane.to_pixel(focus) : (low + high) / 2.0;
  pane.plane.centre = pane.to_world(glm::min(glm::max(centre, low + half_size), high - half_size));
  pane.rect = {{0, 0}, 2.0 * half_size};
  return pane;
}

class ContactSheetDialog : public StatefulDialog {
 public:
  explicit ContactSheetDialog(Session& session)
      : session_(session),
        document_(session.documents.get_active()),
        source_(make_figure_source(session.get_document(), session.services.preview)),
        pane_(find_visible_slice(session)),
        image_(session.services.jobs, session.interaction.prompts) {}

  bool draw() override {
    const Modal modal("Contact sheet", {1400, 1100});
    const glm::vec2 available = glm::vec2(ImGui::GetContentRegionAvail()) - glm::vec2(0, Modal::get_buttons_height());
    const glm::ivec2 pixels = glm::max(available * ImGui::GetIO().DisplayFramebufferScale.x, 64.0F);
    if (std::exchange(size_, pixels) != pixels) request_render();
    const bool is_selected = handle_click(image_.draw(available));

    ImGui::Spacing();
    ImGui::AlignTextToFramePadding();
    draw_plain_text("Your settings are in the middle. Click a picture to take its settings.", colours::muted);
    ImGui::SameLine();
    return modal.draw_buttons(nullptr) == Modal::Response::none && !is_selected;
  }

 private:
  static Pane find_visible_slice(const Session& session) {
    PreviewRequest request = session.make_render_request();
    const bool shows_slice = request.view.layout != Layout::single || request.view.main_pane != PaneId::volume;
    if (!shows_slice) request.view.main_pane = session.interaction.current_pane;
    std::vector<Pane> panes = lay_out_request(request);
    if (panes.empty()) {  // the panels cover the whole window, so the canvas is empty
      request.size = {1000, 1000};
      panes = lay_out_request(request);
    }
    const auto current = std::ranges::find(panes, session.interaction.current_pane, &Pane::id);
    return current == panes.end() ? panes.front() : *current;
  }

  void request_render() {
    cells_ = std::make_shared<std::vector<ContactSheet::Cell>>();
    image_.request_render(
        [source = source_, settings = document_->settings,
         pane = crop_pane_to_cell(pane_, document_->get_header(), document_->get_view().crosshair, size_), size = size_,
         cells = cells_](const ProgressCallbacks& progress) {
          ContactSheet sheet = draw_contact_sheet(*source, settings.view, *settings.filter, pane, size, progress);
          *cells = std::move(sheet.cells);
          return std::move(sheet.image);
        });
  }

  bool handle_click(const Area& shown) {
    if (!image_.is_current()) return false;
    const float ratio = ImGui::GetIO().DisplayFramebufferScale.x;
    for (const ContactSheet::Cell& cell : *cells_) {
      const glm::vec2 begin = shown.begin + glm::vec2(cell.rect.begin) / ratio;
      const glm::vec2 end = shown.begin + glm::vec2(cell.rect.end) / ratio;
      if (!ImGui::IsMouseHoveringRect(begin, end)) continue;
      ImGui::GetWindowDrawList()->AddRect(begin, end, colours::accent, 0, 0, scale_size(2));
      ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
      if (ImGui::IsMouseClicked(0))
        return session_.services.notices.try_run([&] { document_->set_filter(cell.settings); });
    }
    return false;
  }

  Session& session_;
  const std::shared_ptr<Document> document_;
  const std::shared_ptr<FigureSource> source_;
  const Pane pane_;
  AsyncImage image_;
  glm::ivec2 size_{0};
  std::shared_ptr<std::vector<ContactSheet::Cell>> cells_;  // written by the job; read only if `image_` is current
};

}  // namespace

std::unique_ptr<StatefulDialog> make_contact_sheet_dialog(Session& session) {
  return std::make_unique<ContactSheetDialog>(session);
}

}  // namespace clearslice::viewer
