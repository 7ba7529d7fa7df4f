#include "app/session/file_saver.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "app/export/figure.hpp"
#include "app/session/auto_tuning.hpp"
#include "core/image/samples.hpp"
#include "pipeline/value_jobs.hpp"

namespace clearslice {
namespace {

// Returns the writable extensions, with the default first: the source's own format if it is writable and neither JPEG
// nor DICOM, and otherwise a format that can represent the data.
std::vector<std::string> list_output_extensions(const Document& document) {
  const Header& header = document.get_header();
  const bool is_2d = !header.is_volume() && header.frame_count == 1;
  const bool fits_png = header.encoding.is_unscaled() && header.kind != ChannelKind::separate &&
                        (header.encoding.type == VoxelType::uint8 || header.encoding.type == VoxelType::uint16);
  std::string preferred = header.geometry.is_patient_space ? "nii.gz" : is_2d && fits_png ? "png" : "tif";
  if (header.kind == ChannelKind::vector) preferred = "nrrd";

  std::vector<std::string> extensions;
  for (const OutputFormat& format : get_output_formats()) {
    const std::string& extension = extensions.emplace_back(format.extension);
    const bool is_lossy = extension.starts_with("jp");
    if (get_output_extension(document.get_name()) == extension && !is_lossy && extension != "dcm") {
      preferred = extension;
    }
  }
  std::ranges::stable_partition(extensions, [&](const std::string& extension) { return extension == preferred; });
  return extensions;
}

// Calls `run` with a job for the active document's filter and crop.
WriteFile make_job_writer(const Session& session,
                          const std::function<void(Reader&, const FilterJob&, const ProgressCallbacks&)>& run) {
  const Document& document = session.get_document();
  const FilterJob job{.settings = document.settings.filter.value_or(make_identity_settings()),
                      .devices = {session.services.preview.get_device_choice()},
                      .memory_bytes = session.services.memory_bytes,
                      .crop = document.get_view().crop};
  return [job, run, source = document.source](const std::filesystem::path& path, const OutputRules& rules,
                                              const ProgressCallbacks& progress) {
    FilterJob save_job = job;
    save_job.output = path;
    save_job.write.rules = rules;
    run(*source->reopen(), save_job, progress);
    return path;
  };
}

std::string format_stages_csv(std::vector<CsvColumn> columns, const BeforeAfter<std::vector<double>>& values) {
  columns.push_back({"before", values.before});
  if (values.after) columns.push_back({"after", *values.after});
  return format_table(columns);
}

std::string format_region_histogram_csv(const Histograms& histograms) {
  return format_stages_csv(make_bin_columns(histograms.range, static_cast<int>(histograms.counts.before.size())),
                           histograms.counts);
}

std::string format_time_course_csv(const BeforeAfter<std::vector<double>>& means, const Header& header) {
  std::vector<CsvColumn> columns{{"frame"}, {"time (s)"}};
  for (int frame = 0; frame < header.frame_count; ++frame) {
    columns[0].values.push_back(frame);
    columns[1].values.push_back(frame * header.seconds_per_frame);
  }
  if (header.seconds_per_frame == 0) columns.pop_back();
  return format_stages_csv(columns, means);
}

std::string format_labels_csv(const BeforeAfter<LabelSummaries>& labels, const Header& header) {
  std::string csv;
  append_labels_csv(csv, labels.before, header, Stage::before, {});
  if (labels.after) append_labels_csv(csv, *labels.after, header, Stage::after, {});
  return csv;
}

// The table's values must be available.
void compute_table_csv(Session& session, Table table, const std::function<void(const std::string&)>& consume) {
  Preview& preview = session.services.preview;
  const PreviewFrame& shown = preview.get_frame();
  const Document& document = session.get_document();
  if (table == Table::region_histogram)
    return consume(format_region_histogram_csv(*shown.measurements.region_histograms));
  if (table == Table::time_course)
    return consume(format_time_course_csv(*document.time_course.value, document.get_header()));
  if (table == Table::labels) return consume(format_labels_csv(*document.label_summaries.value, document.get_header()));
  if (!shown.measurements.histograms || (table == Table::profile && !shown.request.measurements.profile)) return;
  preview.inspect_scene([table, consume, line = shown.request.measurements.profile,
                         histograms = *shown.measurements.histograms](const Scene& scene, bool filtered) {
    const int bins = static_cast<int>(histograms.counts.before.size());
    std::string csv = table == Table::measurements ? format_measurements_csv(scene, filtered)
                      : table == Table::profile
                          ? format_profile_csv(scene, filtered, *line)
                          : format_histogram_csv(scene, histograms.counts.after && filtered, histograms.range, bins);
    return [consume, csv = std::move(csv)] { consume(csv); };
  });
}

}  // namespace

void save_file(Session& session, const std::filesystem::path& path, const WriteFile& write,
               const std::function<void()>& on_saved, bool overwrite) {
  OutputRules rules{.overwrite = overwrite};
  std::vector<FilterSettings> filters;
  for (const auto& document : session.documents.get_all()) {
    if (document->settings.filter) filters.push_back(*document->settings.filter);
    const auto to_paths = std::views::transform(&SourceFile::path);
    rules.inputs.append_range(document->dataset_info.sources | to_paths);
    rules.inputs.append_range(document->source->get_layers().list_files() | to_paths);
    if (document->reference) rules.inputs.append_range(document->reference->sources | to_paths);
  }
  const auto confirm_overwrite = [&session, path, write, on_saved](const std::string& cause) {
    session.interaction.prompts.confirmations.push_back(
        {"Replace it?", cause + ".", "Replace",
         [&session, path, write, on_saved] { save_file(session, path, write, on_saved, true); }});
  };
  const auto run_job = [&session, path, write, rules, filters, confirm_overwrite,
                        on_saved](const ProgressCallbacks& progress) -> Job::Completion {
    OutputRules all_rules = rules;
    for (const FilterSettings& filter : filters) all_rules = protect_filter_inputs(filter, std::move(all_rules));
    try {
      return [&session, on_saved, written = write(path, all_rules, progress)] {
        notify_saved(session.services.notices, written);
        if (on_saved) on_saved();
      };
    } catch (const OutputExistsError& error) {
      if (rules.overwrite) throw;
      return [confirm_overwrite, cause = std::string(error.what())] { confirm_overwrite(cause); };
    }
  };
  session.services.jobs.start({.title = "Saving " + path.filename().string(), .is_save = true, .work = run_job});
}

void notify_saved(Notices& notices, const std::filesystem::path& path) { notices.add_info("Saved " + path.string()); }

void prompt_and_save(Session& session, std::string title, const std::string& stem, std::vector<std::string> extensions,
                     WriteFile write, std::function<void()> on_saved) {
  std::string name = stem + "." + extensions.front();
  session.interaction.prompts.file = {
      FilePrompt::Kind::save, std::move(title), std::move(name), std::move(extensions),
      [&session, write = std::move(write), on_saved = std::move(on_saved)](const std::filesystem::path& path) {
        save_file(session, path, write, on_saved);
      }};
}

std::string get_document_stem(const Document& document) {
  return parse_sample_name(document.path).value_or(get_image_stem(document.path));
}

std::string make_filtered_name(const Document& document) {
  return get_document_stem(document) + "-filtered." + list_output_extensions(document).front();
}

void save_filtered_data(Session& session) {
  const Document& document = session.get_document();
  prompt_and_save(session, document.get_view().crop ? "Save the filtered crop" : "Save filtered data",
                  get_image_stem(make_filtered_name(document)), list_output_extensions(document),
                  make_job_writer(session, run_filter_job));
}

void save_threshold_mask(Session& session, bool uses_as_mask) {
  const std::shared_ptr<Document> document = session.documents.get_active();
  const auto saved_path = std::make_shared<std::filesystem::path>();
  const auto write_mask =
      [saved_path, request = ThresholdRequest{document->get_view().threshold, document->get_view().threshold_channel}](
          Reader& reader, const FilterJob& job, const ProgressCallbacks& progress) {
        run_threshold_job(reader, job, request, progress);
        *saved_path = std::filesystem::absolute(job.output);
      };
  std::vector<std::string> extensions{"nrrd", "nii.gz", "tif", "mha", "npy"};
  if (document->get_header().geometry.is_patient_space) std::swap(extensions[0], extensions[1]);
  prompt_and_save(session, "Save the mask", get_document_stem(*document) + "-mask", extensions,
                  make_job_writer(session, write_mask),
                  [&session, weak_document = std::weak_ptr(document), saved_path, uses_as_mask] {
                    if (const auto target = weak_document.lock(); target && uses_as_mask)
                      set_filter_path(session.services, target, &FilterSettings::mask, *saved_path);
                  });
}

void copy_table(Session& session, Table table) {
  compute_table_csv(session, table, [&session](const std::string& csv) {
    session.interaction.clipboard = csv;
    session.services.notices.add_info("Copied as CSV");
  });
}

void save_table(Session& session, Table table) {
  constexpr std::array names{"-measurements", "-profile", "-histogram", "-region-histogram", "-time-course", "-labels"};
  const std::string stem = get_document_stem(session.get_document()) + names[std::to_underlying(table)];
  compute_table_csv(session, table, [&session, stem](const std::string& csv) {
    prompt_and_save(session, "Save as CSV", stem, {"csv"},
                    [csv](const std::filesystem::path& path, const OutputRules& rules, const ProgressCallbacks&) {
                      write_whole_file(path, csv, rules);
                      return path;
                    });
  });
}

}  // namespace clearslice
