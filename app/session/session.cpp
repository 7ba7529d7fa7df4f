#include "app/session/session.hpp"

#include <algorithm>

#include "app/session/analyses.hpp"
#include "app/session/auto_tuning.hpp"
#include "app/session/document_loader.hpp"
#include "app/session/workspace_actions.hpp"
#include "core/render/navigation.hpp"

namespace clearslice {
namespace {

OpenedBackend open_default_backend(const DeviceChoice& choice) { return open_backend(choice); }

}  // namespace

Session::Session(std::function<void()> wake, const std::filesystem::path& config_directory, Preview::OpenBackend open)
    : recovery(config_directory),
      services(std::move(wake), open ? std::move(open) : open_default_backend),
      preferences_path_(config_directory.empty() ? config_directory : config_directory / "preferences.json") {
  if (!preferences_path_.empty())
    services.notices.try_run([this] { services.preferences = read_preferences(preferences_path_); });
  stored_preferences_ = services.preferences;
  recovery.offer_restore(*this);
}

void Session::activate_document(std::shared_ptr<Document> document) {
  if (const auto& previous = documents.get_active();
      interaction.links_tabs && previous && document && previous != document)
    copy_position(previous->get_view(), previous->get_header(), document->get_view(), document->get_header());
  documents.activate(std::move(document));
  interaction.reset_for_document(documents.get_active().get());
}

void Session::close_document(const Document& document) {
  services.jobs.cancel_slot(get_tuning_slot(document));
  for (const char* job : {"overview", "noise", "original histogram", "result histogram", "time course", "labels"})
    services.jobs.cancel_slot(document.make_slot(job));
  if (documents.remove(document)) interaction.reset_for_document(documents.get_active().get());
}

std::optional<Clock::time_point> Session::update(bool is_dragging) {
  services.task_queue.run_pending_tasks();
  const std::shared_ptr<Document>& active = documents.get_active();
  if (active && !is_dragging) active->record_undo_step();
  if (!is_dragging) store_preferences();
  if (active && active->pending_filter)
    complete_filter(services, active, *std::exchange(active->pending_filter, std::nullopt));
  if (active && !is_dragging) update_noise_model(services, active);
  interaction.is_dragging = is_dragging;
  if (active) update_scores(services, active);
  if (active) update_analyses(services, interaction, active);
  if (active && !interaction.is_playing) request_overview(services, active);
  if (interaction.prompts.dialog == Dialog::quit_while_saving && !services.jobs.is_saving()) {
    // The window stays open if a save failed or needs confirmation.
    interaction.should_quit = interaction.prompts.confirmations.empty() &&
                              std::ranges::none_of(services.notices.get_visible(), &Notice::is_error);
    interaction.prompts.dialog = Dialog::none;
  }

  const Clock::time_point now = Clock::now();
  const bool shows_progress = !services.jobs.list_visible().empty() || services.preview.get_counters().progress < 1;
  std::optional<Clock::time_point> deadline;
  for (const auto time :
       {services.notices.remove_expired(now), advance_playback(now), recovery.update(documents, services.jobs, now),
        shows_progress ? std::optional(now + std::chrono::milliseconds(150)) : std::nullopt}) {
    if (time && (!deadline || *time < *deadline)) deadline = time;
  }
  return deadline;
}

PreviewRequest Session::make_render_request() const {
  const std::shared_ptr<Document>& active = documents.get_active();
  if (!active) return {};
  PreviewRequest request{active->source, active->get_view(),      active->settings.filter,
                         active->noise,  interaction.canvas_size, interaction.canvas_scale};
  if (active->overview_frame == request.view.frame) request.overview = active->overview;
  request.is_tuning = !request.filter && (active->pending_filter || services.jobs.has_slot(get_tuning_slot(*active)));
  if (request.filter) request.pinned = active->settings.pinned;
  request.shows_original = interaction.is_original_key_down;
  if (interaction.is_original_key_down || (interaction.is_pinned_key_down && request.pinned))
    request.view.compare = CompareMode::before;
  request.measurements = {
      .cursor = interaction.cursor,
      .histogram_channel = active->get_levels_channel(),
      .summaries = interaction.shows_measurements || request.view.show_measurements,
      .is_dragging = interaction.is_dragging && std::ranges::any_of(request.view.measurements, &Measurement::is_solid),
      .result = active->reference || (request.view.threshold && !active->source->is_paged())};
  const Measurement* const selected = active->get_selected_measurement();
  if (interaction.shows_measurements && selected && selected->kind == MeasurementKind::line)
    request.measurements.profile = *selected;
  if (interaction.shows_measurements && selected && selected->is_region() && interaction.plot == Plot::selection) {
    request.measurements.region = *selected;
    request.measurements.region_channel = active->get_measured_channel();
  }
  return request;
}

void Session::request_close(const std::shared_ptr<Document>& document) {
  confirm_close(*this, {document}, [this, document] {
    if (documents.contains(document)) close_document(*document);
  });
}

void Session::request_quit() {
  confirm_close(*this, documents.get_all(), [this] {
    interaction.should_quit = !services.jobs.is_saving();
    if (interaction.should_quit) return;
    services.notices.dismiss_all();
    interaction.prompts.file.reset();
    interaction.prompts.dialog = Dialog::quit_while_saving;
  });
}

// Advances only after the current frame is rendered, so that playback never skips a frame.
std::optional<Clock::time_point> Session::advance_playback(Clock::time_point now) {
  const std::shared_ptr<Document>& active = documents.get_active();
  if (!interaction.is_playing || !active) return std::nullopt;
  if (now < next_frame_time_) return next_frame_time_;
  const PreviewFrame& shown = services.preview.get_frame();
  int& frame = active->get_view().frame;
  if (shown.request.view.frame != frame || !shown.has_current_planes()) return now + std::chrono::milliseconds(15);
  frame = (frame + 1) % active->get_header().frame_count;
  next_frame_time_ = now + std::chrono::microseconds(static_cast<int>(1e6 / interaction.frames_per_second));
  return next_frame_time_;
}

void Session::store_preferences() {
  if (preferences_path_.empty() || services.preferences == stored_preferences_ || services.jobs.has_slot("preferences"))
    return;
  stored_preferences_ = services.preferences;
  services.jobs.start({.slot = "preferences",
                       .work = [path = preferences_path_, copy = services.preferences](const ProgressCallbacks&) {
                         write_preferences(path, copy);
                         return Job::Completion{};
                       }});
}

}  // namespace clearslice
