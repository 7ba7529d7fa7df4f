#include "app/viewer/dialogs/dialogs.hpp"

#include "app/viewer/widgets/containers.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {
namespace {

void draw_confirmation(PromptState& prompts, Notices& notices) {
  const Confirmation confirmation = prompts.confirmations.front();
  const Modal modal(confirmation.title, {460, 0});
  draw_paragraph(confirmation.text, colours::label);
  bool is_discarded = false;
  if (confirmation.discard) {
    ImGui::Spacing();
    is_discarded = draw_button("Discard");
    ImGui::SameLine();
  }
  const Modal::Response answer = modal.draw_buttons(confirmation.accept_label.c_str());
  if (is_discarded || answer != Modal::Response::none) prompts.confirmations.pop_front();
  if (is_discarded) notices.try_run(confirmation.discard);
  if (answer == Modal::Response::accepted) notices.try_run(confirmation.accept);
}

void draw_read_prompt(PromptState& prompts) {
  std::optional<ReadOptions> answer;
  if (draw_read_dialog(prompts.read_prompts.front(), answer)) return;
  const auto accept = std::move(prompts.read_prompts.front().accept);
  prompts.read_prompts.pop_front();
  if (answer) accept(*answer);
}

bool draw_quit_dialog(const Jobs& jobs, InteractionState& interaction) {
  const Modal modal("Still saving", {460, 0});
  draw_paragraph(
      "Clearslice will quit when it has finished. If you quit now, nothing is saved, and a file that was to be "
      "replaced stays as it is.",
      colours::label);
  for (const Jobs::Status& job : jobs.list_visible()) {
    draw_plain_text(job.title);
    draw_progress_bar(job.progress, ImGui::GetContentRegionAvail().x);
  }
  interaction.should_quit |= draw_button("Quit now");
  ImGui::SameLine();
  return modal.draw_buttons(nullptr, "Stay open") == Modal::Response::none;
}

}  // namespace

void Dialogs::draw(Session& session, const WindowInfo& window_info) {
  PromptState& prompts = session.interaction.prompts;
  if (!prompts.file) file_dialog_.reset();
  if (prompts.dialog != dialog_kind_) dialog_.reset();
  dialog_kind_ = prompts.dialog;

  if (!prompts.confirmations.empty()) {
    draw_confirmation(prompts, session.services.notices);
  } else if (prompts.file) {
    if (!file_dialog_) file_dialog_ = make_file_dialog(session.services, session.interaction);
    if (!file_dialog_->draw()) file_dialog_.reset();
  } else if (prompts.dialog != Dialog::none) {
    if (!draw_dialog(session, window_info)) prompts.dialog = Dialog::none;
  } else if (!prompts.read_prompts.empty()) {
    draw_read_prompt(prompts);
  }
  close_inactive_popups();
}

bool Dialogs::draw_dialog(Session& session, const WindowInfo& window_info) {
  switch (session.interaction.prompts.dialog) {
    case Dialog::keys: return draw_keys_dialog();
    case Dialog::devices: return draw_devices_dialog(session.services, window_info);
    case Dialog::preferences: return draw_preferences_dialog(session.services.preferences);
    case Dialog::quit_while_saving: return draw_quit_dialog(session.services.jobs, session.interaction);
    default:
      if (!dialog_)
        dialog_ = dialog_kind_ == Dialog::export_figure ? make_export_dialog(session)
                  : dialog_kind_ == Dialog::metadata    ? make_metadata_dialog(session)
                                                        : make_contact_sheet_dialog(session);
      return dialog_->draw();
  }
}

}  // namespace clearslice::viewer
