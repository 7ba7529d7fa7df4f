#pragma once

#include <memory>
#include <string>

#include "app/session/session.hpp"
#include "app/viewer/platform/window_info.hpp"

namespace clearslice::viewer {

// A dialog that keeps state between frames.
class StatefulDialog {
 public:
  virtual ~StatefulDialog() = default;
  virtual bool draw() = 0;  // returns whether the dialog stays open
};

// Draws the pending prompt that has the highest priority.
class Dialogs {
 public:
  void draw(Session& session, const WindowInfo& window_info);

 private:
  bool draw_dialog(Session& session, const WindowInfo& window_info);

  std::unique_ptr<StatefulDialog> file_dialog_;
  std::unique_ptr<StatefulDialog> dialog_;
  Dialog dialog_kind_ = Dialog::none;
};

// Each dialog has its own source file. The draw functions return whether the dialog stays open.
bool draw_keys_dialog();
bool draw_devices_dialog(Services& services, const WindowInfo& window_info);
bool draw_preferences_dialog(Preferences& preferences);
bool draw_read_dialog(ReadPrompt& prompt, std::optional<ReadOptions>& answer);
std::unique_ptr<StatefulDialog> make_file_dialog(Services& services, InteractionState& interaction);
std::unique_ptr<StatefulDialog> make_export_dialog(Session& session);
std::unique_ptr<StatefulDialog> make_metadata_dialog(Session& session);
std::unique_ptr<StatefulDialog> make_contact_sheet_dialog(Session& session);

}  // namespace clearslice::viewer
