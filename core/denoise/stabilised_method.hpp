#pragma once

#include <functional>

#include "core/denoise/method.hpp"
#include "core/noise/noise_model.hpp"

namespace clearslice {

// Runs another method between the pointwise steps that the settings and the noise model call for: it removes outliers,
// applies the mask and stabilises the variance, and inverts the last afterwards. The bilateral filter has one range for
// all channels and positions, so for that method it also whitens the channels and, where the noise level varies with
// position, blends the results for the two nearest levels that are powers of 2.
class StabilisedMethod final : public Method {
 public:
  // Makes the inner method. Its settings have a range in the units of its input.
  using Factory = std::function<std::shared_ptr<const Method>(const FilterSettings&, const Header&)>;

  // See make_method.
  StabilisedMethod(FilterSettings settings, const Header& header, std::shared_ptr<const NoiseModel> noise,
                   std::shared_ptr<const ExtraInputSource> extra_source, Factory make_inner);

  glm::ivec3 get_halo() const override { return inner_->get_halo() + get_outlier_radius(); }
  glm::ivec3 get_recomputed_margin() const override { return inner_->get_recomputed_margin(); }
  double estimate_cost() const override;
  std::size_t get_scratch_bytes(VoxelType result_type) const override;
  bool is_identity(const Statistics& statistics) const override;
  std::shared_ptr<const ExtraInputSource> get_extra_source() const override { return extra_source_; }
  void run(FilterEngine& engine, const DenoiseJob& job, const ProgressCallbacks& progress) const override;

 private:
  template <class Real>
  class BatchRunner;

  void adapt_range();
  glm::ivec3 get_outlier_radius() const;
  std::shared_ptr<const Method> make_scaled_inner(double level) const;

  FilterSettings settings_;
  Header header_;
  std::shared_ptr<const NoiseModel> noise_;
  std::shared_ptr<const ExtraInputSource> extra_source_;
  Factory make_inner_;
  std::vector<Curve> sigma_curves_;   // positive; the constant 1 unless is_relative_to_noise
  std::optional<glm::dmat4> mixing_;  // turns independent noise into that of the stabilised channels
  LevelGrid levels_;
  bool is_scaling_only_ = false;  // the inner method runs on the source, with the range scaled to the noise
  bool uses_double_ = false;
  std::shared_ptr<const Method> inner_;  // for a level of 1
};

}  // namespace clearslice
