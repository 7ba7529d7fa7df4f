#pragma once

#include "core/denoise/bilateral/plan.hpp"
#include "core/denoise/method.hpp"

namespace clearslice {

// The bilateral filter of docs/filter.md, with its channel groups, guide, iterations and conversions.
class BilateralMethod final : public Method {
 public:
  BilateralMethod(const FilterSettings& settings, const Header& header)
      : plan_(make_plan(settings, header)), encoding_(header.encoding) {}

  glm::ivec3 get_halo() const override;
  glm::ivec3 get_recomputed_margin() const override;
  double estimate_cost() const override;
  std::size_t get_scratch_bytes(VoxelType result_type) const override;
  bool is_identity(const Statistics& statistics) const override;
  bool can_compare_steps() const override { return true; }
  bool has_same_steps(const Statistics& a, const Statistics& b, std::int64_t sample_count) const override;
  void run(FilterEngine& engine, const DenoiseJob& job, const ProgressCallbacks& progress) const override;

 private:
  BilateralPlan plan_;
  Encoding encoding_;
};

}  // namespace clearslice
