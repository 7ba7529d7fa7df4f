#include "app/session/workspace_actions.hpp"

#include <format>
#include <ranges>

#include "app/session/auto_tuning.hpp"
#include "app/session/file_saver.hpp"
#include "app/workspace/command_text.hpp"
#include "core/base/text.hpp"

namespace clearslice {
namespace {

// Returns the name of the selected series if it is unambiguous. Unlike the series ID, which is specific to one dataset,
// the name lets a copied command work on other datasets.
std::optional<std::string> find_unique_series_name(const DatasetInfo& dataset_info) {
  if (!dataset_info.get_selected_series()) return {};
  const std::string& name = dataset_info.get_selected_series()->name;
  const bool is_unique =
      !name.empty() && !to_number(name) && std::ranges::count(dataset_info.series, name, &Series::name) == 1;
  return is_unique ? std::optional(name) : std::nullopt;
}

}  // namespace

Workspace make_workspace(const Document& document) {
  return {document.path,
          document.read,
          document.settings.filter,
          get_view_settings(document.get_view()),
          document.image_options,
          {std::from_range, document.get_view().layers | std::views::transform(make_layer_request)},
          document.settings.pinned,
          document.figure_settings};
}

void prompt_and_save_workspace(Session& session, const std::shared_ptr<Document>& document,
                               const std::function<void()>& on_saved) {
  const auto write_workspace_file = [workspace = make_workspace(*document)](const std::filesystem::path& path,
                                                                            const OutputRules& rules,
                                                                            const ProgressCallbacks&) {
    save_workspace(workspace, path, rules);
    return path;
  };
  prompt_and_save(session, "Save workspace", get_document_stem(*document) + "-workspace", {"json"},
                  write_workspace_file,
                  [weak_document = std::weak_ptr(document), markup = get_markup(document->get_view()), on_saved] {
                    if (const auto target = weak_document.lock()) target->saved_markup = markup;
                    if (on_saved) on_saved();
                  });
}

void confirm_close(Session& session, std::vector<std::shared_ptr<Document>> documents,
                   const std::function<void()>& proceed) {
  PromptState& prompts = session.interaction.prompts;
  std::erase_if(documents, [&](const auto& document) {
    return !document->has_unsaved_markup() || !session.documents.contains(document);
  });
  if (documents.empty()) return proceed();
  const std::shared_ptr<Document> document = documents.front();
  documents.erase(documents.begin());
  const auto confirm_remaining_documents = [&session, documents, proceed] {
    confirm_close(session, documents, proceed);
  };
  // A repeated request replaces the pending confirmation.
  std::erase_if(prompts.confirmations,
                [](const Confirmation& confirmation) { return confirmation.discard != nullptr; });
  prompts.file.reset();
  prompts.dialog = Dialog::none;
  session.activate_document(document);
  prompts.confirmations.push_front(
      {"Save the measurements?",
       std::format("The measurements, annotations or bookmarks of {} are not saved in a workspace.",
                   document->get_title()),
       "Save workspace…",
       [&session, document, confirm_remaining_documents] {
         prompt_and_save_workspace(session, document, confirm_remaining_documents);
       },
       confirm_remaining_documents});
}

void apply_settings(Services& services, const std::shared_ptr<Document>& document, const Workspace& settings) {
  const View view = apply_compatible_settings(document->get_view(), settings.view, document->get_header());
  if (settings.pinned) make_method(*settings.pinned, document->get_header());  // validates it
  if (settings.filter) apply_filter(services, document, *settings.filter);
  document->get_view() = view;
  document->settings.pinned = settings.pinned;
  document->image_options = settings.image_options;
}

void prompt_and_load_preset(Session& session) {
  session.interaction.prompts.file = {
      FilePrompt::Kind::open,
      "Load a filter preset",
      {},
      {},
      [&session, document = session.documents.get_active()](const std::filesystem::path& path) {
        apply_filter(session.services, document, open_preset(path));
      }};
}

void prompt_and_save_preset(Session& session) {
  prompt_and_save(session, "Save filter preset", get_document_stem(session.get_document()) + "-preset", {"json"},
                  [filter = *session.get_document().settings.filter](
                      const std::filesystem::path& path, const OutputRules& rules, const ProgressCallbacks&) {
                    save_preset(filter, path, rules);
                    return path;
                  });
}

void copy_command(Session& session) {
  const Document& document = session.get_document();
  Workspace workspace = make_workspace(document);
  if (auto name = find_unique_series_name(document.dataset_info)) workspace.read.series = std::move(*name);
  session.interaction.clipboard =
      format_filter_command(workspace, document.get_view().crop, make_filtered_name(document));
  session.services.notices.add_info("Copied: " + *session.interaction.clipboard);
}

}  // namespace clearslice
