#pragma once

#include <memory>
#include <mutex>

#include "core/denoise/method.hpp"
#include "core/io/reader.hpp"
#include "core/noise/categorical.hpp"
#include "core/noise/data_samples.hpp"
#include "core/noise/noise_model.hpp"
#include "pipeline/extra_inputs.hpp"

namespace clearslice {

// Resolves settings against one dataset. It reads the samples and estimates the noise once, whatever is done with the
// result, and keeps the last model and the last mask and guide. Any thread may use it. `reader` must outlive it and the
// methods that it makes. Errors begin with the name of the file that they concern.
class FilterContext {
 public:
  explicit FilterContext(Reader& reader, OpenInput open_input = {})
      : reader_(reader), open_input_(std::move(open_input)) {}

  // It depends on the data, and on noise_sigma, noise_model, noise_region and mask of `settings`.
  std::shared_ptr<const NoiseModel> get_noise_model(const FilterSettings& settings, const ProgressCallbacks& progress);

  // Returns `settings` with its unset sigmas chosen; see complete_settings.
  FilterSettings tune_settings(const FilterSettings& settings, const ProgressCallbacks& progress);

  // Throws UsageError for invalid settings, and Error for a mask, guide or model that cannot be used. It reads files
  // only when the settings that name them have changed. BM4D has no tuning step, so it gets the background as its
  // default mask value here, and a label map or noise-free data gets a notice.
  std::shared_ptr<const Method> make_method(const FilterSettings& settings, const ProgressCallbacks& progress);

  // The stored encoding, unless tuned `settings` turn counts of sparse photons into fractions that it would round away.
  Encoding choose_result_encoding(const FilterSettings& settings);

  // Frees the samples, which are read again if they are needed.
  void release_samples();

  // Puts the name of the dataset before the message of any error that `work` throws.
  void run_with_context(const std::function<void()>& work) const;

 private:
  template <class Value>
  struct CacheEntry {
    std::optional<FilterSettings> key;
    std::shared_ptr<const Value> value;
  };

  std::shared_ptr<const ExtraInputSource> get_extra_source(const FilterSettings& settings);
  std::shared_ptr<const std::vector<DataSample>> get_samples(const FilterSettings& settings,
                                                             const ProgressCallbacks& progress);
  FilterSettings resolve_bm4d_settings(FilterSettings settings, const ProgressCallbacks& progress);
  ProgressCallbacks add_path_to_notices(const ProgressCallbacks& progress) const;
  template <class Value, class Compute>
  std::shared_ptr<const Value> get_cached(CacheEntry<Value>& entry, const FilterSettings& key, Compute compute);

  Reader& reader_;
  OpenInput open_input_;
  std::mutex mutex_;  // guards the entries; it is not held while they are computed
  CacheEntry<std::vector<DataSample>> samples_;
  CacheEntry<CategoricalValues> categorical_;
  CacheEntry<NoiseModel> model_;
  CacheEntry<ExtraInputSource> extra_source_;
};

// Every file that `settings` read besides the dataset: those of the mask, the guide and the noise model.
std::vector<SourceFile> list_extra_files(const FilterSettings& settings);

}  // namespace clearslice
