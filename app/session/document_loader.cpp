#include "app/session/document_loader.hpp"

#include <algorithm>
#include <format>
#include <ranges>

#include "app/session/workspace_actions.hpp"
#include "core/analysis/default_view.hpp"
#include "core/image/samples.hpp"
#include "pipeline/placed_image.hpp"

namespace clearslice {
namespace {

namespace fs = std::filesystem;

fs::path make_absolute_path(const fs::path& path) {
  if (parse_sample_name(path)) return path;
  const fs::path full = fs::absolute(path).lexically_normal();
  return full.has_filename() ? full : full.parent_path();
}

bool has_same_shape(const Header& a, const Header& b) {
  return a.size == b.size && a.channel_count == b.channel_count && a.frame_count == b.frame_count && a.kind == b.kind;
}

void open_reference(Jobs& jobs, const std::shared_ptr<Document>& document, const fs::path& path) {
  if (!document->source->is_in_memory())
    throw Error("{}: PSNR and SSIM need data that fits in memory, but this dataset is paged from disk",
                document->get_name());
  const auto run_job = [weak_document = std::weak_ptr(document), header = document->get_header(),
                        path](const ProgressCallbacks& progress) -> Job::Completion {
    std::unique_ptr<Reader> reader = open_reader(path, {}, progress);
    const std::vector<SourceFile> sources = reader->get_dataset_info().sources;
    return [weak_document,
            image = std::make_shared<const Image>(read_reference(std::move(reader), header, {}, progress)), sources] {
      if (const auto target = weak_document.lock()) target->reference = Reference{image, sources};
    };
  };
  jobs.start({.title = "Opening the reference", .work = run_job});
}

// Loads one OpenRequest into a document. `run` executes on a job's thread, and the callback that it returns on the UI
// thread.
struct DocumentLoader {
  Session& session;
  OpenRequest request;
  bool activates = true;

  Job::Completion run(const ProgressCallbacks& progress) const {
    const bool is_workspace = is_workspace_path(request.path);
    Workspace stored =
        is_workspace ? open_workspace(request.path) : Workspace{make_absolute_path(request.path), request.read};
    if (!request.moved_data_path.empty()) stored.data = request.moved_data_path;
    if (is_workspace && !is_data_available(stored))
      return [*this, missing_path = stored.data] { prompt_for_moved_data(missing_path); };

    std::unique_ptr<Reader> reader;
    try {
      reader = open_reader(stored.data, stored.read, progress);
    } catch (const UsageError& error) {
      const bool needs_raw_layout = dynamic_cast<const RawLayoutRequiredError*>(&error) != nullptr;
      if (is_workspace || (!needs_raw_layout && request.read == ReadOptions{})) throw;
      return make_read_prompt({.is_raw = needs_raw_layout,
                               .error_message = needs_raw_layout && request.read.raw.size.empty() ? "" : error.what()});
    } catch (const Error& error) {
      if (is_workspace || request.read.raw.size.empty()) throw;
      return make_read_prompt({.error_message = error.what()});
    }
    if (reader->get_dataset_info().series.size() > 1 && stored.read.series.empty())
      return make_read_prompt({.series = reader->get_dataset_info().series});
    return [*this, document = load_document(std::move(reader), stored, progress), is_workspace] {
      add_document(document, is_workspace);
    };
  }

  std::shared_ptr<Document> load_document(std::shared_ptr<Reader> reader, const Workspace& stored,
                                          const ProgressCallbacks& progress) const {
    const auto document = std::make_shared<Document>(Document{stored.data, stored.read, reader->get_dataset_info()});
    VolumeSource& source =
        *(document->source = std::make_shared<VolumeSource>(std::move(reader), session.services.memory_bytes));
    document->sample = source.load(progress);
    const Header& header = document->get_header();
    const VolumeView frame = document->sample->get_frame();
    document->statistics = compute_statistics(frame);
    document->noise = source.estimate_display_noise(0, progress);
    document->image_options = stored.image_options;
    if (!stored.view.empty()) document->figure_settings = stored.figure;

    View& initial_view = document->defaults.view = make_default_view(header, frame);
    if (source.is_paged() && header.is_volume() && source.get_levels().empty()) {
      // Show the plane of the stored slices, which is the fastest to read.
      initial_view.layout = Layout::single;
      for (const PaneId id : slice_panes) {
        if (find_nearest_axis(header.geometry, get_pane_plane(initial_view, header, id)) == 2)
          initial_view.main_pane = id;
      }
    }
    // The centre of the head sample lies between the hemispheres and shows little structure, so offset the crosshair.
    if (stored.data == default_sample)
      initial_view.crosshair = header.geometry.to_world(header.size / 2 + glm::ivec3(10, 0, 20));
    initial_view.compare = CompareMode::split;
    initial_view.splits_all_panes = false;
    initial_view.split = 0.46;  // avoids overlapping the crosshair and the orientation letters
    document->get_view() =
        apply_view_request(apply_view_settings(initial_view, stored.view, header), request.view, header, frame);
    load_layers(*document, stored, progress);
    load_filter(*document, stored, progress);
    load_pinned_filter(*document, stored, progress);
    document->reset_history();
    return document;
  }

  // A layer that cannot be opened must not make the data inaccessible.
  void load_layers(Document& document, const Workspace& stored, const ProgressCallbacks& progress) const {
    std::vector<LayerRequest> layers = stored.layers;
    // A workspace lists the layers that its user has kept.
    for (const fs::path& path : document.source->get_info().label_paths) {
      if (stored.view.empty()) layers.push_back({path});
    }
    for (LayerRequest layer : std::array{layers, request.view.layers} | std::views::join) {
      layer.path = make_absolute_path(layer.path);
      try {
        document.get_view().layers.push_back(open_requested_layer(*document.source, layer, progress));
      } catch (const Cancelled&) {
        throw;
      } catch (const Error& error) {
        progress.report_notice(std::format("{}; the data is opened without this layer", error.what()));
      }
    }
  }

  void load_filter(Document& document, const Workspace& stored, const ProgressCallbacks& progress) const {
    std::optional<FilterSettings> filter = request.filter ? request.filter : stored.filter;
    if (stored.filter && request.override_filter) filter = request.override_filter(*stored.filter);
    if (!filter) return;
    for (const auto member : filter_path_members) {
      if (fs::path& path = *filter.*member; !path.empty()) path = make_absolute_path(path);
    }
    if (needs_tuning(*filter)) {
      document.pending_filter = filter;
      return;
    }
    try {
      if (has_paths(*filter)) document.source->get_context().make_method(*filter, progress);
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      if (request.filter) throw;
      // A missing mask, guide or model must not make the workspace's view and measurements inaccessible.
      return progress.report_notice(std::format("{}; the workspace is opened without its filter", error.what()));
    }
    document.set_filter(*filter);
    document.defaults.filter = filter;
  }

  static void load_pinned_filter(Document& document, const Workspace& stored, const ProgressCallbacks& progress) {
    try {
      if (stored.pinned) document.source->get_context().make_method(*stored.pinned, progress);
      document.settings.pinned = stored.pinned;
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      progress.report_notice(std::format("{}; the workspace is opened without its pinned result", error.what()));
    }
  }

  void add_document(const std::shared_ptr<Document>& document, bool is_workspace) const {
    // If the shape differs and the user has edited the previous document, keep that one open too.
    std::shared_ptr<Document> replaced = request.replaced_document.lock();
    if (replaced && !has_same_shape(replaced->get_header(), document->get_header())) {
      if (replaced->has_user_edits()) replaced.reset();
    } else if (replaced) {
      document->inherit_settings(*replaced);
    }
    if (!is_workspace && !document->settings.filter && !document->pending_filter &&
        (session.services.preferences.filter_on_opening || document->is_sample())) {
      document->pending_filter.emplace();
    }
    const fs::path opened = make_absolute_path(request.path);
    if (opened.parent_path() == session.recovery.get_directory()) {
      document->recovery_file = opened;
    } else {
      if (is_workspace) document->saved_markup = get_markup(document->get_view());
      if (!parse_sample_name(opened)) session.services.preferences.add_recent_path(opened);
    }

    session.documents.insert(document, replaced);
    if (activates || !session.documents.get_active()) session.activate_document(document);
    session.interaction.shows_measurements |= activates && !document->get_view().measurements.empty();

    const bool has_clean_sample = document->is_sample() && !document->get_name().ends_with("-clean");
    if (!request.reference.empty()) {
      open_reference(session.services.jobs, document, request.reference);
    } else if (has_clean_sample && document->source->is_in_memory()) {
      open_reference(session.services.jobs, document, document->get_name() + "-clean");
    }
  }

  Job::Completion make_read_prompt(ReadPrompt prompt) const {
    prompt.path = make_absolute_path(request.path);
    prompt.options = request.read;
    prompt.is_raw |= !request.read.raw.size.empty();
    prompt.accept = [*this](const ReadOptions& read) {
      OpenRequest retry_request = request;
      retry_request.read = read;
      open_documents(session, {retry_request});
    };
    return [*this, prompt] { session.interaction.prompts.read_prompts.push_back(prompt); };
  }

  void prompt_for_moved_data(const fs::path& missing_path) const {
    const auto retry_open = [*this](const fs::path& path) {
      OpenRequest retry_request = request;
      retry_request.moved_data_path = make_absolute_path(path);
      open_documents(session, {retry_request});
    };
    const FilePrompt prompt{
        .kind = missing_path.has_extension() ? FilePrompt::Kind::open : FilePrompt::Kind::open_directory,
        .title = "Find " + missing_path.filename().string(),
        .accept = retry_open};
    session.interaction.prompts.confirmations.push_back(
        {"Where is the data?",
         std::format("{} was made from {}, which is no longer there.", request.path.filename().string(),
                     missing_path.string()),
         "Find it…", [*this, prompt] { session.interaction.prompts.file = prompt; }});
  }
};

void open_remaining_documents(Session& session, const std::shared_ptr<const std::vector<OpenRequest>>& requests,
                              std::size_t index, bool activates) {
  if (index == requests->size()) return;
  const DocumentLoader loader{session, (*requests)[index], activates};
  const auto run_job = [&session, loader, requests, index](const ProgressCallbacks& progress) -> Job::Completion {
    Job::Completion completion;
    try {
      completion = loader.run(progress);
    } catch (const std::exception&) {
      completion = [error = std::current_exception()] { std::rethrow_exception(error); };
    }
    return [&session, completion, requests, index, activates = loader.activates] {
      const bool opened = session.services.notices.try_run(completion);
      open_remaining_documents(session, requests, index + 1, activates && !opened);
    };
  };
  session.services.jobs.start(
      {.title = "Opening " + make_absolute_path(loader.request.path).filename().string(), .work = run_job});
}

}  // namespace

void open_documents(Session& session, std::vector<OpenRequest> requests) {
  open_remaining_documents(session, std::make_shared<const std::vector<OpenRequest>>(std::move(requests)), 0, true);
}

void open_path(Session& session, const fs::path& path) { open_documents(session, {{path}}); }

void open_dropped_paths(Session& session, const std::vector<fs::path>& paths) {
  std::vector<OpenRequest> requests;
  for (const fs::path& path : paths) {
    session.services.notices.try_run([&] {
      const std::optional<Workspace> embedded =
          session.documents.get_active() && paths.size() == 1 ? read_embedded_settings(path) : std::nullopt;
      if (!embedded) return requests.push_back({path});
      apply_settings(session.services, session.documents.get_active(), *embedded);
      session.services.notices.add_info("Applied the settings of " + path.filename().string());
    });
  }
  open_documents(session, std::move(requests));
}

void add_layers(Services& services, const std::shared_ptr<Document>& document, const std::vector<fs::path>& paths) {
  for (const fs::path& path : paths) {
    const auto run_job = [weak_document = std::weak_ptr(document), source = document->source,
                          path = make_absolute_path(path)](const ProgressCallbacks& progress) -> Job::Completion {
      return [weak_document, layer = open_requested_layer(*source, {path}, progress)] {
        const auto target = weak_document.lock();
        if (!target) return;
        target->selected_layer = target->get_view().layers.size();
        target->get_view().layers.push_back(layer);
      };
    };
    services.jobs.start({.title = "Opening " + path.filename().string(), .work = run_job});
  }
}

void prompt_for_layer(Session& session) {
  session.interaction.prompts.file = {
      .title = "Add a layer", .accept = [&session, document = session.documents.get_active()](const fs::path& path) {
        add_layers(session.services, document, {path});
      }};
}

void request_overview(Services& services, const std::shared_ptr<Document>& document) {
  if (!document->source->is_paged()) return;
  // Wait until the first pane is filtered, so that the overview does not compete with it for disk bandwidth.
  const PreviewFrame& shown = services.preview.get_frame();
  if (shown.request.source != document->source || shown.request.is_tuning ||
      shown.request.filter != document->settings.filter || shown.panes.empty() ||
      (shown.is_draft && shown.panes[0].status != PaneStatus::current)) {
    return;
  }
  const int frame = document->get_view().frame;
  if (std::exchange(document->overview_frame, frame) == frame) return;
  document->overview.reset();
  const auto run_job = [weak_document = std::weak_ptr(document), source = document->source,
                        frame](const ProgressCallbacks& progress) -> Job::Completion {
    return [weak_document, frame, overview = source->read_overview(frame, OverviewDetail::full, progress)] {
      const auto target = weak_document.lock();
      if (target && target->overview_frame == frame) target->overview = overview;
    };
  };
  services.jobs.start({.title = "Reading an overview", .slot = document->make_slot("overview"), .work = run_job});
}

void prompt_and_open(Session& session, FilePrompt::Kind kind) {
  session.interaction.prompts.file = {.kind = kind,
                                      .title = kind == FilePrompt::Kind::open ? "Open" : "Open folder",
                                      .accept = [&session](const fs::path& path) { open_path(session, path); }};
}

void prompt_for_read_options(Session& session) {
  const Document& document = session.get_document();
  DocumentLoader{session,
                 {.path = document.path,
                  .read = document.read,
                  .view = {.layers = make_workspace(document).layers},
                  .replaced_document = session.documents.get_active()}}
      .make_read_prompt({})();
}

void prompt_for_reference(Session& session) {
  session.interaction.prompts.file = {
      .title = "Open a clean reference",
      .accept = [&session, document = session.documents.get_active()](const fs::path& path) {
        open_reference(session.services.jobs, document, path);
      }};
}

}  // namespace clearslice
