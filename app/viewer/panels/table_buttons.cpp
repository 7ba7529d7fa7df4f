#include "app/viewer/panels/table_buttons.hpp"

#include "app/viewer/widgets/containers.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {

void draw_table_buttons(Session& session, Table table, bool has_data) {
  const PreviewFrame& shown = session.services.preview.get_frame();
  const char* const subject = table == Table::measurements ? "table" : table == Table::labels ? "labels" : "plot";
  ImGui::PushID(static_cast<int>(table));
  ImGui::SameLine();
  align_right(scale_size(152));
  ImGui::BeginDisabled(!has_data || (shown.request.filter && !shown.is_filtered));
  if (draw_button("Copy", scale_size(56))) copy_table(session, table);
  record_widget_rect(std::string("Copy ") + subject);
  ImGui::SameLine();
  if (draw_button("Save CSV…", scale_size(88))) save_table(session, table);
  record_widget_rect(std::string("Save ") + subject);
  ImGui::EndDisabled();
  ImGui::PopID();
}

}  // namespace clearslice::viewer
