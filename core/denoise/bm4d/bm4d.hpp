#pragma once

#include "core/denoise/bm4d/plan.hpp"
#include "core/denoise/method.hpp"

namespace clearslice {

// Block matching with collaborative filtering in two stages: BM3D (Dabov et al. 2007) on images, and BM4D (Maggioni et
// al. 2013) on volumes. Its source and its result are floating-point scratch whose noise is stabilised, with NaN for
// invalid samples, so it runs inside a StabilisedMethod.
class Bm4dMethod final : public Method {
 public:
  Bm4dMethod(const FilterSettings& settings, const Header& header, const NoiseModel& noise);

  glm::ivec3 get_halo() const override { return 2 * stage_halo_ + get_block_size(plan_.shape) - 1; }
  glm::ivec3 get_recomputed_margin() const override { return stage_halo_; }
  double estimate_cost() const override;
  std::size_t get_scratch_bytes(VoxelType result_type) const override;
  bool is_identity(const Statistics& statistics) const override;
  void run(FilterEngine& engine, const DenoiseJob& job, const ProgressCallbacks& progress) const override;

 private:
  bm4d::Plan plan_;
  int frame_count_;        // of the dataset
  int stack_frame_count_;  // the most frames that are filtered together
  bool is_time_along_z_;
  glm::ivec3 stage_halo_{0};  // the distance within which a stage's input affects its result
};

}  // namespace clearslice
