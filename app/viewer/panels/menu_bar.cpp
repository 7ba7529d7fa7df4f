#include <algorithm>

#include "app/session/document_loader.hpp"
#include "app/viewer/panels/action_controls.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {
namespace {

constexpr std::array menus{"File", "Edit", "View", "Filter", "Tools", "Help"};

void draw_recent_menu(Session& session) {
  if (!ImGui::BeginMenu("Open recent", !session.services.preferences.recent.empty()))
    return record_widget_rect("Open recent");
  ImGui::Dummy({scale_size(380), 0});
  for (const std::filesystem::path path : std::vector(session.services.preferences.recent)) {
    const std::string directory = elide_text(path.parent_path().string(), scale_size(180));
    if (draw_list_item(path.filename().string(), false, {}, directory)) open_path(session, path);
  }
  ImGui::Separator();
  if (draw_list_item("Clear this list", false)) session.services.preferences.recent.clear();
  ImGui::EndMenu();
}

void draw_menu_items(Session& session, std::string_view menu) {
  bool is_first = true;
  for (const ActionGroup& group : get_action_groups()) {
    if (group.menu != menu) continue;
    if (!std::exchange(is_first, false)) ImGui::Separator();
    for (const Action& action : group.actions) {
      draw_action_menu_item(session, action);
      if (action.id == std::string_view("open-folder")) draw_recent_menu(session);
    }
  }
}

void draw_menu_titles(Session& session, const Area& area) {
  ImGui::PushStyleVarY(ImGuiStyleVar_FramePadding, (area.size().y - ImGui::GetFontSize()) / 2);
  const FixedWindow surface("menus", area, colours::bar, {scale_size(8), 0},
                            ImGuiWindowFlags_MenuBar | ImGuiWindowFlags_NoScrollbar);
  const bool has_bar = ImGui::BeginMenuBar();
  ImGui::PopStyleVar();
  if (!has_bar) return;
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, scale_size(8, 10));
  for (const char* menu : menus) {
    if (ImGui::BeginMenu(menu)) {
      draw_menu_items(session, menu);
      ImGui::EndMenu();
    }
    record_widget_rect(std::string(menu) + " menu");
  }
  ImGui::PopStyleVar();
  ImGui::EndMenuBar();
}

// Returns whether the tab's close button was clicked.
bool draw_document_tab(Session& session, const std::shared_ptr<Document>& document, float max_width) {
  const bool is_active = document == session.documents.get_active();
  const float height = ImGui::GetFrameHeight();
  const std::string title = document->get_title();
  const float width = std::min(max_width, measure_text_width(title) + scale_size(14) + height);
  const glm::vec2 begin = ImGui::GetCursorScreenPos();
  if (ImGui::InvisibleButton("tab", {std::max(1.0F, width - height), height})) session.activate_document(document);
  record_widget_rect(title);
  show_tooltip(document->path.string());
  if (is_active || ImGui::IsItemHovered()) {
    ImGui::GetWindowDrawList()->AddRectFilled(begin, begin + glm::vec2(width, height),
                                              is_active ? colours::field : colours::panel, scale_size(4));
  }
  draw_text_at(begin + glm::vec2(scale_size(10), height / 2), {0, 0.5F},
               elide_text(title, width - height - scale_size(10)), is_active ? colours::text : colours::muted);
  ImGui::SameLine(0, 0);
  return draw_icon_button(Icon::close, "close", "Close");
}

void draw_document_tabs(Session& session, float width) {
  const std::vector documents = session.documents.get_all();
  const float tab_width = width / static_cast<float>(std::max<std::size_t>(1, documents.size())) - scale_size(4);
  if (tab_width < scale_size(80)) {
    ImGui::SetNextItemWidth(std::min(width, scale_size(300)));
    if (begin_dropdown("Open files", session.documents.get_active() ? session.get_document().get_title() : "")) {
      for (const auto& document : documents) {
        if (draw_list_item(document->get_title(), document == session.documents.get_active()))
          session.activate_document(document);
      }
      ImGui::EndCombo();
    }
    return ImGui::SameLine();
  }
  for (const auto& document : documents) {
    ImGui::PushID(document.get());
    if (draw_document_tab(session, document, std::min(tab_width, scale_size(260)))) session.request_close(document);
    ImGui::PopID();
    ImGui::SameLine(0, scale_size(4));
  }
}

}  // namespace

void draw_menu_bar(Session& session, Area area, bool hides_names) {
  float titles_width = scale_size(24);
  for (const char* menu : menus) titles_width += measure_text_width(menu) + scale_size(16);
  const Area remaining = area.cut_right(area.size().x - titles_width);
  draw_menu_titles(session, area);

  const FixedWindow surface("documents", remaining, colours::bar, {scale_size(14), compute_bar_padding(remaining).y});
  const float buttons_width = scale_size(292);
  if (!hides_names) draw_document_tabs(session, ImGui::GetContentRegionAvail().x - buttons_width - scale_size(12));
  align_right(buttons_width);
  const float width = compute_equal_width(2);
  draw_action_button(session, "export", "Export picture…", width);
  ImGui::SameLine();
  draw_action_button(session, "save", "Save filtered…", width);
}

}  // namespace clearslice::viewer
