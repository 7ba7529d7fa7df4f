#include <imgui.h>
#include <imgui_stdlib.h>

#include <algorithm>
#include <format>

#include "app/session/file_chooser.hpp"
#include "app/viewer/dialogs/dialogs.hpp"
#include "app/viewer/widgets/containers.hpp"
#include "app/viewer/widgets/controls.hpp"
#include "core/io/writer.hpp"

namespace clearslice::viewer {
namespace {

namespace fs = std::filesystem;

constexpr const char* slot = "file dialog";

std::string format_file_size(std::uintmax_t bytes) {
  if (bytes < 1'000'000) return std::format("{} kB", (bytes + 999) / 1000);
  return bytes < 1'000'000'000 ? std::format("{:.1f} MB", bytes / 1e6) : std::format("{:.2f} GB", bytes / 1e9);
}

// Uses the desktop's file dialog if one is available, and otherwise a built-in browser. The destructor cancels its
// jobs.
class FileDialog : public StatefulDialog {
 public:
  explicit FileDialog(Services& services, InteractionState& interaction)
      : services_(services),
        interaction_(interaction),
        prompt_(*interaction.prompts.file),
        name_(prompt_.suggested_name) {
    if (!services.preferences.desktop_dialogs) {
      enter_directory(interaction.last_directory);
      return;
    }
    services.jobs.start(
        {.slot = slot,
         .work = [this, prompt = prompt_, directory = interaction.last_directory](const ProgressCallbacks& progress) {
           return [this, answer = run_desktop_dialog(prompt, directory, progress)] {
             if (!answer) return enter_directory(interaction_.last_directory);
             result_ = answer;
           };
         }});
  }

  ~FileDialog() override { services_.jobs.cancel_slot(slot); }

  bool draw() override {
    if (directory_.empty()) {
      const Modal modal(prompt_.title + " ", {400, 0});
      draw_paragraph("Choose in the desktop's file dialog.", colours::label);
      if (modal.draw_buttons(nullptr) == Modal::Response::cancelled) result_.emplace();
    } else {
      draw_browser();
    }
    if (!result_) return true;
    interaction_.prompts.file.reset();
    if (!result_->empty()) {
      interaction_.last_directory = result_->parent_path();
      services_.notices.try_run([this] { prompt_.accept(*result_); });
    }
    return false;
  }

 private:
  void enter_directory(const fs::path& directory) {
    directory_ = directory.lexically_normal();
    if (!directory_.has_filename()) directory_ = directory_.parent_path();
    entries_.clear();
    needs_focus_ = true;
    if (prompt_.kind != FilePrompt::Kind::save) name_.clear();
    services_.jobs.start({.slot = slot, .work = [this, path = directory_](const ProgressCallbacks& progress) {
                            return [this, entries = list_directory(path, progress)] { entries_ = entries; };
                          }});
  }

  // A Zarr store is a directory that the dialog treats as a file.
  static bool is_store(const fs::path& path) { return get_output_extension(path) == "ome.zarr"; }

  // Accepts `name_`. If it names a directory, enters that directory instead, unless `accepts_directory` is set.
  void accept_name(bool accepts_directory) {
    const fs::path path = resolve_typed_path(directory_, name_);
    std::error_code ignored;
    if (fs::is_directory(path, ignored) && !accepts_directory && !is_store(path)) {
      name_ = prompt_.suggested_name;
      enter_directory(path);
    } else {
      result_ = add_default_extension(prompt_, path);
    }
  }

  void draw_location_bar() {
    if (draw_icon_button(Icon::up, "Up", "The folder above")) enter_directory(directory_.parent_path());
    ImGui::SameLine(0, scale_size(2));
    if (draw_icon_button(Icon::home, "Home", "Your home folder")) enter_directory(resolve_typed_path(directory_, "~"));
    ImGui::SameLine();
    ImGui::SetNextItemWidth(-FLT_MIN);
    if (const auto typed = draw_text_field("Folder", directory_.string()))
      enter_directory(resolve_typed_path(directory_, *typed));
  }

  void draw_entries() {
    std::optional<DirectoryEntry> clicked;
    if (begin_list("entries", -(Modal::get_buttons_height() + ImGui::GetFrameHeightWithSpacing()))) {
      ImGuiListClipper clipper;
      clipper.Begin(static_cast<int>(entries_.size()));
      while (clipper.Step()) {
        for (int i = clipper.DisplayStart; i < clipper.DisplayEnd; ++i) {
          const DirectoryEntry& entry = entries_[i];
          const std::string size = entry.is_directory ? "" : format_file_size(entry.bytes);
          if (draw_list_item(entry.name, entry.name == name_, entry.is_directory ? Icon::folder : Icon::file, size))
            clicked = entry;
        }
      }
    }
    ImGui::EndChild();
    if (!clicked) return;
    if (!clicked->is_directory || is_store(clicked->name) || prompt_.kind != FilePrompt::Kind::save)
      name_ = clicked->name;
    if (ImGui::IsMouseDoubleClicked(0))
      clicked->is_directory && !is_store(clicked->name) ? enter_directory(directory_ / clicked->name)
                                                        : accept_name(false);
  }

  void draw_format_list() {
    const auto chosen = std::ranges::find_if(
        prompt_.extensions, [this](const std::string& extension) { return name_.ends_with("." + extension); });
    ImGui::SameLine();
    ImGui::SetNextItemWidth(-FLT_MIN);
    const bool is_directory = name_.ends_with('/');
    if (!begin_dropdown("Format", is_directory                         ? "Slices"
                                  : chosen == prompt_.extensions.end() ? "Format"
                                                                       : "." + *chosen))
      return;
    const fs::path entered_path = is_directory ? fs::path(name_).parent_path() : fs::path(name_);
    const std::string stem = (entered_path.parent_path() / get_image_stem(entered_path)).string();
    for (const std::string& extension : prompt_.extensions) {
      if (draw_list_item("." + extension, name_.ends_with("." + extension)))
        name_ = std::format("{}.{}", stem, extension);
    }
    if (draw_list_item("Slices", is_directory, Icon::folder)) name_ = stem + "/";
    ImGui::EndCombo();
  }

  void draw_browser() {
    const bool is_save = prompt_.kind == FilePrompt::Kind::save;
    const Modal modal(prompt_.title, {720, 540});
    draw_location_bar();
    draw_entries();
    const bool has_formats = prompt_.extensions.size() > 1;
    ImGui::SetNextItemWidth(has_formats ? -scale_size(128) : -FLT_MIN);
    if (std::exchange(needs_focus_, false)) ImGui::SetKeyboardFocusHere();
    const bool escaped = ImGui::GetIO().WantTextInput && ImGui::IsKeyPressed(ImGuiKey_Escape, false);
    if (ImGui::InputTextWithHint("##name", "Name or path", &name_,
                                 ImGuiInputTextFlags_EnterReturnsTrue | ImGuiInputTextFlags_AutoSelectAll)) {
      accept_name(prompt_.kind == FilePrompt::Kind::open_directory);
    }
    record_widget_rect("File name");
    if (has_formats) draw_format_list();

    std::error_code ignored;
    const bool is_directory_selected =
        !is_save && (name_.empty() || fs::is_directory(resolve_typed_path(directory_, name_), ignored));
    const Modal::Response answer = modal.draw_buttons(is_save                 ? "Save"
                                                      : is_directory_selected ? "Open folder"
                                                                              : "Open",
                                                      "Cancel", !is_save || !name_.empty());
    if (answer == Modal::Response::accepted) accept_name(!is_save);
    if (answer == Modal::Response::cancelled || escaped) result_.emplace();
  }

  Services& services_;
  InteractionState& interaction_;
  const FilePrompt prompt_;
  fs::path directory_;  // empty while the desktop's dialog is open
  std::vector<DirectoryEntry> entries_;
  std::string name_;
  bool needs_focus_ = false;
  std::optional<fs::path> result_;  // an empty path means that the user cancelled
};

}  // namespace

std::unique_ptr<StatefulDialog> make_file_dialog(Services& services, InteractionState& interaction) {
  return std::make_unique<FileDialog>(services, interaction);
}

}  // namespace clearslice::viewer
