#include "app/session/auto_tuning.hpp"

#include <algorithm>
#include <format>
#include <list>

#include "app/session/number_format.hpp"
#include "core/base/text.hpp"
#include "core/image/crop.hpp"
#include "pipeline/volume_source.hpp"

namespace clearslice {
namespace {

// The members of `filter` on which the noise model depends.
FilterSettings select_noise_settings(const FilterSettings& filter) {
  return {.noise_sigma = filter.noise_sigma,
          .noise_model = filter.noise_model,
          .noise_region = filter.noise_region,
          .mask = filter.mask};
}

FilterSettings prepare_retuning(FilterSettings filter) {
  clear_tuned_settings(filter);
  if (filter.method == MethodKind::bm4d) filter.strength = 1;
  filter.radius.reset();
  return filter;
}

std::string describe_choice(const FilterSettings& chosen, const NoiseModel& noise) {
  std::vector<std::string> levels;
  levels.reserve(noise.channels.size());
  for (const ChannelNoise& channel : noise.channels) levels.push_back(format_quantity(channel.sigma));
  std::string text = std::format("The noise is {}", join(levels, ", "));
  if (chosen.method != MethodKind::bilateral) return text;
  for (const char* key : {"sigma-space", "sigma-range", "sigma-guide"}) {
    const FilterField& field = get_filter_field(key);
    std::string value = field.print(chosen);
    if (const std::size_t unit = value.find("sigma"); unit != std::string::npos) value.replace(unit, 5, "σ");
    if (!value.empty()) text += std::format(". {} is {}", field.label, value);
  }
  return text;
}

}  // namespace

std::string get_tuning_slot(const Document& document) { return document.make_slot("tune"); }

void complete_filter(Services& services, const std::shared_ptr<Document>& document, const FilterSettings& initial) {
  const auto run_job = [&services, weak_document = std::weak_ptr(document), source = document->source,
                        initial](const ProgressCallbacks& progress) -> Job::Completion {
    FilterContext& context = source->get_context();
    const FilterSettings chosen = context.tune_settings(initial, progress);
    context.make_method(chosen, progress.make_subrange(1, 1));  // validates the files
    return [&services, weak_document, chosen, noise = context.get_noise_model(chosen, progress.make_subrange(1, 1))] {
      const std::shared_ptr<Document> target = weak_document.lock();
      if (!target) return;
      const bool is_first = !target->settings.filter;
      target->set_filter(chosen);
      target->defaults.filter = chosen;
      target->has_auto_defaults = true;
      target->noise_settings = select_noise_settings(chosen);
      target->noise_model = noise;
      if (is_first) return target->reset_history();
      services.notices.add_info(describe_choice(chosen, *noise));
    };
  };
  services.jobs.start({.title = "Choosing settings", .slot = get_tuning_slot(*document), .work = run_job});
}

void tune_filter(Services& services, const std::shared_ptr<Document>& document,
                 const std::optional<Measurement>& flat_region) {
  FilterSettings initial = prepare_retuning(document->settings.filter.value_or(FilterSettings{}));
  initial.noise_region.reset();
  if (flat_region) {
    const Header& header = document->get_header();
    const Box box = compute_nearest_voxel_box(*flat_region, header).clip_to(make_box(header.size));
    if (box.get_voxel_count() < min_noise_region_voxels)
      return services.notices.add_info("That region is too small to measure the noise in; mark at least 6 × 6 voxels");
    clear_noise_source(initial);
    initial.noise_region = {box, document->get_view().frame};
  }
  complete_filter(services, document, initial);
}

void apply_filter(Services& services, const std::shared_ptr<Document>& document, const FilterSettings& filter) {
  if (needs_tuning(filter)) return complete_filter(services, document, filter);
  const FilterSettings current = document->settings.filter.value_or(FilterSettings{});
  const auto is_new_path = [&](auto member) { return !(filter.*member).empty() && filter.*member != current.*member; };
  if (std::ranges::none_of(filter_path_members, is_new_path)) {
    document->set_filter(filter);
    return services.jobs.cancel_slot(get_tuning_slot(*document));
  }
  const auto run_job = [weak_document = std::weak_ptr(document), source = document->source,
                        filter](const ProgressCallbacks& progress) -> Job::Completion {
    source->get_context().make_method(filter, progress);
    // make_method reads a noise model only if the other settings use it.
    if (!filter.noise_model.empty()) source->get_context().get_noise_model(filter, progress);
    return [weak_document, filter] {
      if (const auto target = weak_document.lock()) target->set_filter(filter);
    };
  };
  services.jobs.start({.title = "Reading the filter's files", .slot = get_tuning_slot(*document), .work = run_job});
}

void set_filter_path(Services& services, const std::shared_ptr<Document>& document,
                     std::filesystem::path FilterSettings::* member, const std::filesystem::path& path) {
  FilterSettings filter = document->settings.filter.value_or(FilterSettings{});
  if (member == &FilterSettings::noise_model) clear_noise_source(filter);
  filter.*member = path;
  if (member == &FilterSettings::guide && (filter.is_range_relative || path.empty())) filter = prepare_retuning(filter);
  apply_filter(services, document, filter);
}

void update_noise_model(Services& services, const std::shared_ptr<Document>& document) {
  const std::optional<FilterSettings>& filter = document->settings.filter;
  if (!filter) return;
  const FilterSettings settings = select_noise_settings(*filter);
  if (document->noise_settings == settings) return;
  document->noise_model.reset();
  document->noise_settings.reset();
  // A model that is only displayed does not justify competing with the preview for disk bandwidth.
  if (!document->source->is_in_memory() && !needs_noise_model(*filter)) return;
  document->noise_settings = settings;
  const auto run_job = [weak_document = std::weak_ptr(document), source = document->source,
                        settings](const ProgressCallbacks& progress) -> Job::Completion {
    return [weak_document, settings, noise = source->get_context().get_noise_model(settings, {progress.is_cancelled})] {
      const auto target = weak_document.lock();
      if (target && target->noise_settings == settings) target->noise_model = noise;
    };
  };
  services.jobs.start({.slot = document->make_slot("noise"), .work = run_job});
}

void update_scores(Services& services, const std::shared_ptr<Document>& document) {
  if (!document->reference) return;
  Reference& reference = *document->reference;
  const PreviewRequest& shown = services.preview.get_frame().request;
  const int frame = document->get_view().frame;
  const std::optional<Box> crop = document->get_view().crop;
  const bool is_current = shown.source == document->source && shown.filter == document->settings.filter &&
                          shown.view.frame == frame && shown.view.crop == crop;
  const std::shared_ptr<const Image> result = is_current ? services.preview.get_frame().measurements.result : nullptr;
  if (const VoxelSelection voxels{{}, frame, crop}; std::exchange(reference.scored_voxels, voxels) != voxels)
    reference.before.reset();
  if (result && result == reference.scored_result.lock()) return;

  reference.scored_result = result;
  reference.after.reset();
  services.jobs.cancel_slot("score");
  if (!result) return;
  const auto run_job = [weak_document = std::weak_ptr(document), image = document->sample, clean = reference.image,
                        result, frame, crop,
                        cached_before = reference.before](const ProgressCallbacks& progress) -> Job::Completion {
    std::list<Image> parts;
    const auto apply_crop = [&](const VolumeView& voxels) -> VolumeView {
      return crop ? parts.emplace_back(crop_voxels(voxels, resolve_crop(crop, voxels.size))).get_frame() : voxels;
    };
    const VolumeView clean_frame = apply_crop(clean->get_frame(std::min(frame, clean->get_header().frame_count - 1)));
    const Similarity before =
        cached_before ? *cached_before : compute_similarity(apply_crop(image->get_frame(frame)), clean_frame, progress);
    const Similarity after = compute_similarity(result->get_frame(), clean_frame, progress);
    return [=] {
      const std::shared_ptr<Document> target = weak_document.lock();
      if (!target || !target->reference || target->reference->scored_result.lock() != result) return;
      target->reference->before = before;
      target->reference->after = after;
    };
  };
  services.jobs.start({.slot = "score", .work = run_job});
}

}  // namespace clearslice
