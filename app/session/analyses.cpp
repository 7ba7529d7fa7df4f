#include "app/session/analyses.hpp"

#include "app/export/figure_source.hpp"

namespace clearslice {
namespace {

// `compute` runs on a job's thread. Without a `key`, the analysis is cleared.
template <class Value, class Compute>
void update_analysis(Services& services, const std::shared_ptr<Document>& document, Analysis<Value> Document::* member,
                     const char* slot, const std::optional<AnalysisKey>& key, const Compute& compute) {
  Analysis<Value>& analysis = (*document).*member;
  if (analysis.key == key) return;
  analysis = {key};
  if (!key) return services.jobs.cancel_slot(document->make_slot(slot));
  const auto run_job = [weak_document = std::weak_ptr(document), member, key,
                        compute](const ProgressCallbacks& progress) -> Job::Completion {
    return [weak_document, member, key, value = std::make_shared<const Value>(compute(*key, progress))] {
      const auto target = weak_document.lock();
      if (target && ((*target).*member).key == key) ((*target).*member).value = value;
    };
  };
  services.jobs.start({.title = "Measuring", .slot = document->make_slot(slot), .work = run_job});
}

void update_threshold(Services& services, const std::shared_ptr<Document>& document, bool is_dragging) {
  View& view = document->get_view();
  const DeviceChoice device = services.preview.get_device_choice();
  std::optional<AnalysisKey> key;
  if (view.threshold) key = {{.frame = view.frame, .crop = view.crop}, view.threshold_channel};
  const auto compute_histogram = [source = document->source, device](const AnalysisKey& inputs,
                                                                     const ProgressCallbacks& progress) {
    return compute_full_histogram(*source, inputs.voxels, inputs.channel, device, progress);
  };
  update_analysis(services, document, &Document::original_histogram, "original histogram", key, compute_histogram);

  // The preview's result is used where there is one, so that nothing is denoised twice.
  const PreviewFrame& shown = services.preview.get_frame();
  const bool is_current = shown.request.source == document->source &&
                          shown.request.filter == document->settings.filter && shown.request.view.frame == view.frame &&
                          shown.request.view.crop == view.crop;
  const std::shared_ptr<const Image> result = is_current ? shown.measurements.result : nullptr;
  if (key) key->voxels.filter = document->settings.filter;
  const bool is_ready =
      result || (document->source->is_paged() && !is_dragging) || document->result_histogram.key == key;
  if (!document->settings.filter || !is_ready) key.reset();
  update_analysis(services, document, &Document::result_histogram, "result histogram", key,
                  [result, compute_histogram](const AnalysisKey& inputs, const ProgressCallbacks& progress) {
                    return result ? compute_full_histogram(VolumeSource(result), {}, inputs.channel, {}, progress)
                                  : compute_histogram(inputs, progress);
                  });

  const auto& histogram = (document->settings.filter ? document->result_histogram : document->original_histogram).value;
  if (!view.threshold) document->is_otsu_pending = false;
  if (!histogram || !std::exchange(document->is_otsu_pending, false)) return;
  if (const std::optional<double> level = histogram->find_otsu_level()) return void(view.threshold = level);
  services.notices.add_info("Otsu's method needs two distinct values, and the data has fewer");
}

BeforeAfter<std::vector<double>> compute_time_course(FigureSource& source, View view, const AnalysisKey& key,
                                                     const ProgressCallbacks& progress) {
  const Header& header = source.get_header();
  BeforeAfter<std::vector<double>> means{std::vector<double>(header.frame_count)};
  if (key.voxels.filter) means.after = means.before;
  view.layers.clear();
  view.compare = CompareMode::after;
  for (view.frame = 0; view.frame < header.frame_count; ++view.frame) {
    progress.report_progress(1.0 * view.frame / header.frame_count);
    const auto measure_frame = [&](const Scene& scene) {
      const auto compute_mean = [&](Stage stage) {
        const Summary summary = summarise_measurement(scene, stage, *key.region)[key.channel];
        return summary.count > 0 ? summary.mean : NAN;
      };
      means.before[view.frame] = compute_mean(Stage::before);
      if (means.after) (*means.after)[view.frame] = compute_mean(Stage::after);
    };
    source.visit_scene({view, key.voxels.filter, {compute_sampled_box(*key.region, header)}}, {progress.is_cancelled},
                       measure_frame);
  }
  return means;
}

}  // namespace

void update_analyses(Services& services, const InteractionState& interaction,
                     const std::shared_ptr<Document>& document) {
  update_threshold(services, document, interaction.is_dragging);
  if (interaction.is_dragging) return;
  const View& view = document->get_view();
  const VoxelSelection voxels{document->settings.filter, view.frame, view.crop};
  const DeviceChoice device = services.preview.get_device_choice();

  const Measurement* const region = document->get_selected_measurement();
  std::optional<AnalysisKey> key;
  if (interaction.shows_measurements && interaction.plot == Plot::time_course && region && region->is_region())
    key = {{voxels.filter, 0, voxels.crop}, document->get_measured_channel(), *region};
  update_analysis(
      services, document, &Document::time_course, "time course", key,
      [source = document->source, device, view](const AnalysisKey& inputs, const ProgressCallbacks& progress) {
        FigureSource figure_source(source, device);
        return compute_time_course(figure_source, view, inputs, progress);
      });

  const LayerView* const layer = document->get_selected_layer();
  key.reset();
  if (document->measures_labels && layer && layer->style != LayerStyle::values)
    key = {voxels, layer->channel, {}, layer->path};
  update_analysis(services, document, &Document::label_summaries, "labels", key,
                  [source = document->source, device](const AnalysisKey& inputs, const ProgressCallbacks& progress) {
                    const LayerView labels{.path = inputs.layer, .channel = inputs.channel};
                    const VoxelSelection original{{}, inputs.voxels.frame, inputs.voxels.crop};
                    BeforeAfter<LabelSummaries> summaries{
                        summarise_labels(*source, original, labels, device, progress.make_subrange(0, 0.3))};
                    if (inputs.voxels.filter)
                      summaries.after =
                          summarise_labels(*source, inputs.voxels, labels, device, progress.make_subrange(0.3, 1));
                    return summaries;
                  });
}

}  // namespace clearslice
