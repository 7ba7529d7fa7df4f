#include "app/viewer/panels/action_controls.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/widgets/controls.hpp"
#include "core/render/navigation.hpp"

namespace clearslice::viewer {
namespace {

// Draws a row for each item with `draw_row`, whose last control fills the row up to a button that removes the item.
template <class Item, class DrawRow>
void draw_removable_rows(std::vector<Item>& items, const char* remove_label, const DrawRow& draw_row) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    ImGui::PushID(remove_label);
    ImGui::PushID(static_cast<int>(i));
    draw_row(items[i], -ImGui::GetFrameHeight() - ImGui::GetStyle().ItemSpacing.x);
    ImGui::SameLine();
    align_right(ImGui::GetFrameHeight());
    if (draw_icon_button(Icon::close, remove_label, remove_label))
      items.erase(items.begin() + static_cast<std::ptrdiff_t>(i));
    ImGui::PopID();
    ImGui::PopID();
  }
}

}  // namespace

void draw_annotations_panel(Session& session) {
  const float width = compute_equal_width(3);
  draw_action_button(session, "inset", "Inset", width);
  ImGui::SameLine();
  draw_action_button(session, "arrow", "Arrow", width);
  ImGui::SameLine();
  draw_action_button(session, "text", "Text", width);
  draw_removable_rows(session.get_document().get_view().annotations, "Remove annotation",
                      [](Annotation& annotation, float field_width) {
                        begin_row(to_display_name(to_name(annotation.kind)));
                        ImGui::SetNextItemWidth(field_width);
                        if (annotation.kind == AnnotationKind::inset)
                          return draw_plain_text("Drag its corners", colours::muted);
                        if (const auto text = draw_text_field("Annotation text", annotation.text, "no text"))
                          annotation.text = *text;
                      });
}

void draw_bookmarks_panel(Session& session) {
  Document& document = session.get_document();
  draw_removable_rows(document.get_view().bookmarks, "Remove bookmark", [&](Bookmark& bookmark, float field_width) {
    if (draw_button("Go")) apply_bookmark(document.get_view(), document.get_header(), bookmark);
    ImGui::SameLine();
    ImGui::SetNextItemWidth(field_width);
    if (const auto name = draw_text_field("Bookmark name", bookmark.name)) bookmark.name = *name;
  });
  draw_action_button(session, "bookmark", "Bookmark this view", ImGui::GetContentRegionAvail().x);
}

}  // namespace clearslice::viewer
