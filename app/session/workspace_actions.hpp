#pragma once

#include "app/session/session.hpp"
#include "app/workspace/workspace.hpp"

// Transfers a document's settings to and from workspaces, presets and the clipboard.
namespace clearslice {

Workspace make_workspace(const Document& document);
void prompt_and_save_workspace(Session& session, const std::shared_ptr<Document>& document,
                               const std::function<void()>& on_saved = {});
// Asks whether to save the unsaved measurements of each of `documents`, then calls `proceed` unless the user cancels.
void confirm_close(Session& session, std::vector<std::shared_ptr<Document>> documents,
                   const std::function<void()>& proceed);

// Applies the filter of `settings`, and those of its view settings that are valid for `document`.
void apply_settings(Services& services, const std::shared_ptr<Document>& document, const Workspace& settings);

void prompt_and_load_preset(Session& session);
void prompt_and_save_preset(Session& session);
void copy_command(Session& session);

}  // namespace clearslice
