#include "core/noise/noise_model.hpp"

#include <algorithm>
#include <cmath>

namespace clearslice {

double Curve::evaluate(double x) const {
  const auto above = std::ranges::upper_bound(knots, x, {}, &Knot::x);
  if (above == knots.begin()) return above->y;
  const Knot& below = above[-1];
  return above == knots.end() ? below.y : std::lerp(below.y, above->y, (x - below.x) / (above->x - below.x));
}

Curve ChannelNoise::make_effective_curve() const {
  Curve curve = sigma_curve;
  for (Curve::Knot& knot : curve.knots) knot.y = std::hypot(knot.y, std::sqrt(photon_rate_offset) * photon_step);
  return curve;
}

glm::dmat4 NoiseModel::compute_correlation_matrix() const {
  glm::dmat4 matrix(1);
  for (std::size_t a = 1, pair = 0; pair < channel_correlations.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b, ++pair) {
      double sum = 0;
      for (int i = 0; i < coefficient_count; ++i)
        sum += channel_correlations[pair][i] * std::sqrt(channels[a].spectrum[i] * channels[b].spectrum[i]);
      matrix[a][b] = matrix[b][a] = sum / coefficient_count;
    }
  }
  return matrix;
}

double NoiseModel::compute_rms_sigma() const {
  double norm = 0;
  for (const ChannelNoise& channel : channels) norm = std::hypot(norm, channel.sigma);
  return norm / std::sqrt(channels.size());
}

NoiseModel make_white_noise_model(int channel_count, double sigma) {
  return {std::vector(channel_count, ChannelNoise{sigma, {{{0, sigma}}}})};
}

glm::dmat4 compute_cholesky_factor(const glm::dmat4& matrix, double min_pivot) {
  glm::dmat4 factor(0);
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column <= row; ++column) {
      const double residual = matrix[row][column] - glm::dot(factor[row], factor[column]);
      factor[row][column] =
          row == column ? std::sqrt(std::max(residual, min_pivot)) : residual / factor[column][column];
    }
  }
  return factor;
}

}  // namespace clearslice
