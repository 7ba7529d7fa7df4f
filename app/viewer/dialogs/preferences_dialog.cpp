#include <algorithm>
#include <format>

#include "app/viewer/dialogs/dialogs.hpp"
#include "app/viewer/widgets/containers.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {

bool draw_preferences_dialog(Preferences& preferences) {
  const Modal modal("Preferences", {440, 0});
  begin_row("Text size", "On top of the display's own scaling");
  const auto format_percent = [](double scale) { return std::format("{:.0f}%", 100 * scale); };
  if (begin_dropdown("Text size", format_percent(preferences.text_scale))) {
    for (const double scale : {min_text_scale, 0.9, 1.0, 1.1, 1.25, 1.5, max_text_scale}) {
      if (draw_list_item(format_percent(scale), scale == preferences.text_scale)) preferences.text_scale = scale;
    }
    ImGui::EndCombo();
  }
  draw_toggle("Filter a file with Auto when it opens", "", preferences.filter_on_opening);
  draw_toggle("Use the desktop's file dialogs", "Those of zenity or kdialog, where one is installed",
              preferences.desktop_dialogs);
  return modal.draw_buttons("Close", nullptr) == Modal::Response::none;
}

}  // namespace clearslice::viewer
