#include "pipeline/filter_context.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "core/denoise/tuning/auto_settings.hpp"
#include "core/image/boxes.hpp"
#include "core/image/convert.hpp"
#include "core/io/base/file.hpp"
#include "core/noise/estimation.hpp"
#include "pipeline/extra_inputs.hpp"
#include "pipeline/noise_model_file.hpp"
#include "pipeline/volume_source.hpp"

namespace clearslice {
namespace {

// A floating-point copy of `sample`, with NaN where `mask` is 0.
DataSample mask_sample(const DataSample& sample, const Image& mask) {
  const VolumeView& voxels = sample.voxels;
  const auto image =
      std::make_shared<Image>(Header{.size = voxels.size,
                                     .channel_count = voxels.channel_count,
                                     .encoding = get_unrounded_encoding(voxels.encoding, Precision::single)});
  const MutableVolumeView copy = image->get_frame();
  convert_voxels(voxels, copy);
  visit_type(copy.encoding.type, [&]<class T>(T) {
    for (std::int64_t i = 0; i < copy.get_sample_count(); ++i) {
      if (mask.get_frame().get_data<std::uint8_t>()[i / copy.channel_count] == 0)
        copy.get_data<T>()[i] = std::numeric_limits<T>::quiet_NaN();
    }
  });
  return {sample.frame, sample.box, copy, image};
}

// The stabilised values are measured from a curve's first knot, which a given model may have far from the data. Each
// constant curve gets its knot at the sampled value that is nearest to 0, so that an offset costs no precision.
NoiseModel anchor_constant_curves(NoiseModel model, std::span<const DataSample> samples) {
  for (auto&& [c, channel] : std::views::enumerate(model.channels)) {
    double anchor = HUGE_VAL;
    for (int i = 0; i < 256; ++i) {
      const auto [sample, box] = pick_sample_box(samples, i, glm::ivec3(1));
      const double value = sample.voxels.get_valid_value(box.begin - sample.box.begin, static_cast<int>(c));
      if (std::abs(value) < std::abs(anchor)) anchor = value;
    }
    if (channel.sigma_curve.knots.size() == 1 && std::isfinite(anchor)) channel.sigma_curve.knots[0].x = anchor;
  }
  return model;
}

// The settings on which the noise model depends.
FilterSettings get_noise_key(const FilterSettings& settings) {
  return {.noise_sigma = settings.noise_sigma,
          .noise_model = settings.noise_model,
          .noise_region = settings.noise_region,
          .mask = settings.mask};
}

}  // namespace

template <class Value, class Compute>
std::shared_ptr<const Value> FilterContext::get_cached(CacheEntry<Value>& entry, const FilterSettings& key,
                                                       Compute compute) {
  std::unique_lock lock(mutex_);
  if (entry.key == key) return entry.value;
  lock.unlock();
  std::shared_ptr<const Value> value = compute();
  lock.lock();
  entry = {key, value};
  return value;
}

std::shared_ptr<const ExtraInputSource> FilterContext::get_extra_source(const FilterSettings& settings) {
  const FilterSettings key{.channels = settings.channels,
                           .mask_value = settings.mask_value,
                           .mask = settings.mask,
                           .guide = settings.guide,
                           .temporal = settings.temporal,
                           .method = settings.method};
  return get_cached(extra_source_, key, [&] { return open_extra_inputs(reader_, key, open_input_); });
}

std::shared_ptr<const std::vector<DataSample>> FilterContext::get_samples(const FilterSettings& settings,
                                                                          const ProgressCallbacks& progress) {
  const FilterSettings key{.mask = settings.mask};
  return get_cached(samples_, key, [&] {
    const auto mask_source = open_extra_inputs(reader_, key, open_input_);
    const DatasetInfo& info = reader_.get_dataset_info();
    std::vector<DataSample> samples = read_samples(info.header, std::bind_front(&Reader::read, &reader_),
                                                   info.has_interleaved_slices || info.buffer_bytes > 0, progress);
    for (DataSample& sample : samples) {
      if (mask_source) sample = mask_sample(sample, *mask_source->read(sample.frame, sample.box, sample.voxels).mask);
    }
    return std::make_shared<std::vector<DataSample>>(std::move(samples));
  });
}

std::shared_ptr<const NoiseModel> FilterContext::get_noise_model(const FilterSettings& settings,
                                                                 const ProgressCallbacks& progress) {
  const Header& header = reader_.get_header();
  const FilterSettings key = get_noise_key(settings);
  run_with_context([&] { check_settings(key, header); });
  const auto compute_model = [&] {
    if (key.noise_sigma) return make_white_noise_model(header.count_signal_channels(), *key.noise_sigma);
    if (!key.noise_model.empty()) return load_noise_model(key.noise_model, header);
    NoiseModel model = estimate_noise(header, *get_samples(key, progress));
    if (!key.noise_region) return model;
    // The middle of a large region suffices.
    const Box region = key.noise_region->box.clip_to(make_box(header.size));
    const int frame = key.noise_region->frame;
    const glm::ivec3 size = glm::min(region.size(), glm::ivec3(512, 512, 16));
    const glm::ivec3 begin = region.begin + (region.size() - size) / 2;
    const SourceBlock block = read_block(reader_, frame, {begin, begin + size}, progress);
    run_with_context([&] { model = calibrate_noise(model, header, {frame, block.box, block.voxels}); });
    return model;
  };
  return get_cached(model_, key, [&] { return std::make_shared<NoiseModel>(compute_model()); });
}

FilterSettings FilterContext::tune_settings(const FilterSettings& settings, const ProgressCallbacks& progress) {
  if (!needs_tuning(settings)) return settings;
  run_with_context([&] { check_settings(settings, reader_.get_header()); });
  const auto extra_source = get_extra_source(settings);
  const auto samples = get_samples(settings, progress.make_subrange(0, 0.4));
  const auto noise = get_noise_model(settings, {progress.is_cancelled});
  const ProgressCallbacks named_progress = add_path_to_notices(progress.make_subrange(0.4, 1));
  FilterSettings tuned;
  run_with_context([&] {
    tuned = complete_settings(settings, {reader_.get_header(), *samples, noise, extra_source}, named_progress);
  });
  return tuned;
}

std::shared_ptr<const Method> FilterContext::make_method(const FilterSettings& settings,
                                                         const ProgressCallbacks& progress) {
  const Header& header = reader_.get_header();
  run_with_context([&] { clearslice::make_method(settings, header); });
  const auto extra_source = get_extra_source(settings);
  const auto noise = needs_noise_model(settings) ? get_noise_model(settings, progress) : nullptr;
  if (settings.method != MethodKind::bm4d) return clearslice::make_method(settings, header, noise, extra_source);
  const auto anchored_noise =
      noise ? std::make_shared<NoiseModel>(anchor_constant_curves(*noise, *get_samples(settings, progress))) : nullptr;
  return clearslice::make_method(resolve_bm4d_settings(settings, progress), header, anchored_noise, extra_source);
}

Encoding FilterContext::choose_result_encoding(const FilterSettings& settings) {
  const Encoding& stored = reader_.get_header().encoding;
  const auto is_count = [&](const ChannelNoise& channel) {
    return channel.photon_step > 0 && channel.photon_step < 8 * std::abs(stored.slope);
  };
  const bool has_counts = is_integer(stored.type) && is_relative_to_noise(settings) &&
                          std::ranges::any_of(get_noise_model(settings, {})->channels, is_count);
  return has_counts && !make_method(settings, {})->is_identity({}) ? get_unrounded_encoding(stored, settings.precision)
                                                                   : stored;
}

FilterSettings FilterContext::resolve_bm4d_settings(FilterSettings settings, const ProgressCallbacks& progress) {
  const auto noise = get_noise_model(settings, progress);
  const auto categorical = get_cached(categorical_, get_noise_key(settings), [&] {
    return std::make_shared<CategoricalValues>(detect_categorical_values(*get_samples(settings, progress), *noise));
  });
  if (!settings.mask_value) settings.mask_value = categorical->background;
  const bool is_noise_given = settings.noise_sigma || !settings.noise_model.empty();
  if (!is_noise_given && (reader_.get_header().is_label_map || categorical->is_label_map)) {
    add_path_to_notices(progress).report_notice(
        "this is a label map, so it is left unchanged; to filter it, set the noise sigma");
    settings.strength = 0;
  } else if (noise->compute_rms_sigma() == 0) {
    add_path_to_notices(progress).report_notice("no noise was found, so the data is left unchanged");
  }
  return settings;
}

ProgressCallbacks FilterContext::add_path_to_notices(const ProgressCallbacks& progress) const {
  if (reader_.get_path().empty()) return progress;
  return {progress.is_cancelled, progress.on_progress, [this, progress](const Diagnostic& notice) {
            progress.report_notice(std::format("{}: {}", reader_.get_path().string(), notice.text), notice.remedy);
          }};
}

void FilterContext::release_samples() {
  const std::scoped_lock lock(mutex_);
  samples_ = {};
}

void FilterContext::run_with_context(const std::function<void()>& work) const {
  if (reader_.get_path().empty()) return work();
  io::run_with_path_context(reader_.get_path(), work);
}

std::vector<SourceFile> list_extra_files(const FilterSettings& settings) {
  std::vector<SourceFile> files;
  for (const std::filesystem::path& path : {settings.mask, settings.guide}) {
    if (!path.empty()) files.append_range(open_reader(path)->get_dataset_info().sources);
  }
  if (const std::filesystem::path& path = settings.noise_model; !path.empty())
    files.push_back(io::run_with_path_context(path, [&] { return io::stat_file(path); }));
  return files;
}

}  // namespace clearslice
