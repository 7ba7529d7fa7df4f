#pragma once

#include "app/session/document_list.hpp"
#include "app/session/interaction_state.hpp"
#include "app/session/recovery.hpp"
#include "app/session/services.hpp"

namespace clearslice {

// The application state without the window, used only on the UI thread. Its methods are the operations that span
// several of its parts. actions.hpp lists the user commands.
class Session {
 public:
  // `wake` interrupts the UI thread's wait for events. If `config_directory` is empty, nothing is persisted.
  Session(std::function<void()> wake, const std::filesystem::path& config_directory, Preview::OpenBackend open = {});

  Document& get_document() const { return *documents.get_active(); }  // requires an active document
  void activate_document(std::shared_ptr<Document> document);
  void close_document(const Document& document);
  // These two functions first ask whether to save unsaved measurements.
  void request_close(const std::shared_ptr<Document>& document);
  void request_quit();

  // Must be called before each frame, and again at the returned time. While `is_dragging` is set, changes are merged
  // into one undo step.
  std::optional<Clock::time_point> update(bool is_dragging);
  PreviewRequest make_render_request() const;

  DocumentList documents;
  InteractionState interaction;
  Recovery recovery;  // declared before `services`, because its jobs must stop before it is destroyed
  Services services;

 private:
  std::optional<Clock::time_point> advance_playback(Clock::time_point now);
  void store_preferences();

  const std::filesystem::path preferences_path_;  // empty if the preferences are not persisted
  Preferences stored_preferences_;
  Clock::time_point next_frame_time_;
};

}  // namespace clearslice
