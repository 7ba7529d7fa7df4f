#pragma once

#include <memory>
#include <span>

#include "core/base/progress.hpp"
#include "core/denoise/extra_inputs.hpp"
#include "core/denoise/filter_settings.hpp"
#include "core/image/region.hpp"
#include "core/image/statistics.hpp"

namespace clearslice {

class FilterEngine;
struct NoiseModel;

// One call of a method. All indices are those of the whole frame, and both regions are in the engine's memory.
struct DenoiseJob {
  Region source;          // the result is exact where this contains the method's halo, or reaches the frame's border
  Statistics statistics;  // of `source`; they select the precision and fast paths, and do not affect the formula
  MutableRegion result;
  std::span<const Box> boxes;  // disjoint; the result's other voxels are not written
  int frame = 0;
  BasicExtraInputs<Region>
      extras;  // from Method::get_extra_source; `statistics` must include them (see add_statistics)
};

// Extends the statistics of a source to its extra inputs.
Statistics add_statistics(Statistics statistics, const ExtraImages& extras);

// A denoising algorithm, configured for one dataset. It is immutable, so threads may share it.
class Method {
 public:
  virtual ~Method() = default;

  // The distance in voxels within which the source affects a voxel's result.
  virtual glm::ivec3 get_halo() const = 0;

  // The part of the halo in which intermediate results are computed, so that adjacent boxes repeat that work.
  virtual glm::ivec3 get_recomputed_margin() const = 0;

  // The approximate time for one voxel on one CPU core, in seconds.
  virtual double estimate_cost() const = 0;

  // An upper bound on the scratch memory for each voxel of a box and its halo.
  virtual std::size_t get_scratch_bytes(VoxelType result_type) const = 0;

  // Whether the result equals any source that has these statistics.
  virtual bool is_identity(const Statistics& statistics) const = 0;

  // Whether has_same_steps can be true.
  virtual bool can_compare_steps() const { return false; }

  // Whether a job's steps are known to be the same with either of these statistics of its `sample_count` samples.
  virtual bool has_same_steps(const Statistics&, const Statistics&, std::int64_t /*sample_count*/) const {
    return false;
  }

  // Null if the method reads only its frame.
  virtual std::shared_ptr<const ExtraInputSource> get_extra_source() const { return {}; }

  // Enqueues the steps for `job`. Callers use FilterEngine::denoise.
  virtual void run(FilterEngine& engine, const DenoiseJob& job, const ProgressCallbacks& progress) const = 0;
};

// About the lowest Method::estimate_cost that `settings` can have once they are tuned.
double estimate_min_cost(const FilterSettings& settings);

// `settings` must not need tuning. Throws UsageError if they are invalid for `header`. Running the method requires
// `noise` if needs_noise_model(settings), and `extra_source` if they name a mask or a guide, or are temporal.
std::shared_ptr<const Method> make_method(const FilterSettings& settings, const Header& header,
                                          std::shared_ptr<const NoiseModel> noise = {},
                                          std::shared_ptr<const ExtraInputSource> extra_source = {});

}  // namespace clearslice
