#include <algorithm>

#include "app/session/document_loader.hpp"
#include "app/viewer/panels/action_controls.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {

void draw_welcome_panel(Session& session, const Area& area) {
  const float width = scale_size(440);
  const FixedWindow surface("welcome", area, colours::panel, {(area.size().x - width) / 2, area.size().y * 0.26F});
  const std::vector<Jobs::Status> jobs = session.services.jobs.list_visible();
  ImGui::PushFont(get_bold_font(), 26);
  draw_plain_text(elide_text(jobs.empty() ? "Open an image or a volume" : jobs[0].title, width));
  ImGui::PopFont();
  if (!jobs.empty()) {
    draw_progress_bar(jobs[0].progress, width);
    if (draw_button("Cancel")) session.services.jobs.cancel(jobs[0].id);
    return;
  }

  draw_paragraph("Drop a file or a folder here: DICOM, NIfTI, NRRD, TIFF stacks, photographs and more.");
  ImGui::Dummy(scale_size(0, 8));
  const float button_width = compute_equal_width(3);
  draw_action_button(session, "open", "Open…", button_width, true);
  ImGui::SameLine();
  draw_action_button(session, "open-folder", "Open folder…", button_width);
  ImGui::SameLine();
  draw_action_button(session, "sample", "Try the sample", button_width);

  std::vector<std::string> recent = session.services.preferences.recent;
  recent.resize(std::min<std::size_t>(recent.size(), 5));
  ImGui::Dummy(scale_size(0, 12));
  if (!recent.empty()) draw_plain_text("Recent", colours::muted);
  for (const std::filesystem::path path : recent) {
    const std::string directory = elide_text(path.parent_path().string(), width / 2);
    if (draw_list_item(path.filename().string(), false, Icon::file, directory)) open_path(session, path);
  }
}

}  // namespace clearslice::viewer
