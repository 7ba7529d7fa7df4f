#include "core/denoise/bilateral/bilateral.hpp"
#include "core/denoise/bm4d/bm4d.hpp"
#include "core/denoise/stabilised_method.hpp"

namespace clearslice {

double estimate_min_cost(const FilterSettings& settings) { return settings.method == MethodKind::bm4d ? 2e-7 : 3e-9; }

std::shared_ptr<const Method> make_method(const FilterSettings& settings, const Header& header,
                                          std::shared_ptr<const NoiseModel> noise,
                                          std::shared_ptr<const ExtraInputSource> extra_source) {
  check_settings(settings, header);
  StabilisedMethod::Factory make_inner = [](const FilterSettings& inner_settings, const Header& inner_header) {
    return std::make_shared<BilateralMethod>(inner_settings, inner_header);
  };
  if (settings.method == MethodKind::bm4d) {
    if (settings.strength == 0 || !noise) return make_inner({.sigma_space = {{0}}, .sigma_range = {0}}, header);
    make_inner = [noise](const FilterSettings& inner_settings, const Header& inner_header) {
      return std::make_shared<Bm4dMethod>(inner_settings, inner_header, *noise);
    };
  }
  if (settings.strength == 0 || !(needs_noise_model(settings) || extra_source)) return make_inner(settings, header);
  return std::make_shared<StabilisedMethod>(settings, header, std::move(noise), std::move(extra_source), make_inner);
}

}  // namespace clearslice
