#include <imgui.h>
#include <imgui_stdlib.h>

#include "app/viewer/dialogs/dialogs.hpp"
#include "app/viewer/widgets/containers.hpp"
#include "app/viewer/widgets/controls.hpp"
#include "core/base/text.hpp"
#include "core/io/metadata.hpp"

namespace clearslice::viewer {
namespace {

class MetadataDialog : public StatefulDialog {
 public:
  explicit MetadataDialog(Session& session) : session_(session) {
    const auto run_job = [info = session.get_document().dataset_info,
                          entries = entries_](const ProgressCallbacks&) -> Job::Completion {
      return [entries, listed = list_metadata(info)] { *entries = listed; };
    };
    session.services.jobs.start({.slot = "metadata", .work = run_job});
  }

  bool draw() override {
    const Modal modal("Metadata", {980, 680});
    if (ImGui::IsWindowAppearing()) ImGui::SetKeyboardFocusHere();
    ImGui::SetNextItemWidth(-FLT_MIN);
    const bool is_edited = ImGui::InputTextWithHint("##search", "Search tags, names and values", &query_);
    const bool is_escaped = ImGui::IsItemDeactivated() && ImGui::IsKeyPressed(ImGuiKey_Escape, false);
    if (std::exchange(entry_count_, entries_->size()) != entries_->size() || is_edited) find_matches();
    draw_table();
    ImGui::Spacing();
    if (draw_button("Copy rows")) {
      std::string& text = session_.interaction.clipboard.emplace();
      for (const MetadataEntry* entry : matches_)
        text += std::format("{}\t{}\t{}\n", entry->group, trim(entry->name), entry->value);
    }
    ImGui::SameLine();
    return modal.draw_buttons("Close", nullptr) == Modal::Response::none && !is_escaped;
  }

 private:
  void find_matches() {
    const std::string query = normalize_keyword(query_);
    matches_.clear();
    for (const MetadataEntry& entry : *entries_) {
      const std::string text = to_lower(std::format("{} {} {}", entry.group, entry.name, entry.value));
      if (std::ranges::all_of(split(query, ' '), [&](std::string_view word) { return text.contains(word); }))
        matches_.push_back(&entry);
    }
  }

  void draw_table() const {
    if (!ImGui::BeginTable("entries", 3, ImGuiTableFlags_ScrollY | ImGuiTableFlags_SizingStretchSame,
                           {0, -Modal::get_buttons_height()}))
      return;
    for (const float weight : {1.0F, 2.6F, 4.4F}) ImGui::TableSetupColumn("", 0, weight);
    ImGuiListClipper clipper;
    clipper.Begin(static_cast<int>(matches_.size()));
    while (clipper.Step()) {
      for (int row = clipper.DisplayStart; row < clipper.DisplayEnd; ++row) {
        const auto& [group, name, value] = *matches_[row];
        for (const auto& [text, colour] :
             {std::pair{&group, colours::muted}, {&name, colours::label}, {&value, colours::text}}) {
          ImGui::TableNextColumn();
          draw_plain_text(std::string_view(*text).substr(0, 256), colour);
        }
        show_tooltip(std::string_view(value).substr(0, 2000));
      }
    }
    ImGui::EndTable();
  }

  Session& session_;
  const std::shared_ptr<std::vector<MetadataEntry>> entries_ = std::make_shared<std::vector<MetadataEntry>>();
  std::size_t entry_count_ = 0;
  std::string query_;
  std::vector<const MetadataEntry*> matches_;
};

}  // namespace

std::unique_ptr<StatefulDialog> make_metadata_dialog(Session& session) {
  return std::make_unique<MetadataDialog>(session);
}

}  // namespace clearslice::viewer
