#include <algorithm>
#include <cmath>
#include <format>

#include "core/image/convert.hpp"
#include "core/io/writable_formats.hpp"

namespace clearslice::io {
namespace {

constexpr int max_upsampling_factor = 8;  // output slice count / input slice count
constexpr double negligible_shift = 0.1;  // fraction of the mean spacing; tolerates rounding of the positions

// Resamples along z by linear interpolation between adjacent slices.
class ResamplingEncoder : public Encoder {
 public:
  ResamplingEncoder(std::vector<double> positions, const Header& uniform_header, std::unique_ptr<Encoder> encoder)
      : positions_(std::move(positions)),
        size_(uniform_header.size),
        encoder_(std::move(encoder)),
        previous_(make_slice_header(uniform_header, {VoxelType::float64})),
        current_(previous_.get_header()),
        interpolated_(previous_.get_header()),
        stored_(make_slice_header(uniform_header, uniform_header.encoding)) {}

  void write(int frame, glm::ivec3 begin, const VolumeView& slab) override {
    if (slab.size.y != size_.y)
      throw Error("resampling requires whole slices of {} rows, but the slab has {}", size_.y, slab.size.y);
    if (begin.z == 0) next_z_ = 0;
    for (int z = begin.z; z < begin.z + slab.size.z; ++z) {
      std::swap(previous_, current_);
      const VolumeView slice = slab.get_slab(z - begin.z, 1);
      convert_voxels(slice, current_.get_frame());
      const double tolerance = 1e-6 * positions_.back() / size_.z;
      for (; next_z_ < size_.z; ++next_z_) {
        const double distance = positions_[z] - positions_.back() * next_z_ / (size_.z - 1);
        if (distance < -tolerance) break;
        encoder_->write(
            frame, {0, 0, next_z_},
            distance <= tolerance ? slice : interpolate_slice(distance / (positions_[z] - positions_[z - 1])));
      }
    }
  }

  void finish() override { encoder_->finish(); }

  std::size_t get_buffer_bytes() const override { return encoder_->get_buffer_bytes(); }

 private:
  VolumeView interpolate_slice(double previous_weight) {
    const double* previous = previous_.get_frame().get_data<double>();
    const double* current = current_.get_frame().get_data<double>();
    double* interpolated = interpolated_.get_frame().get_data<double>();
    const std::int64_t count = interpolated_.get_frame().get_sample_count();
    for (std::int64_t i = 0; i < count; ++i)
      interpolated[i] = current[i] + previous_weight * (previous[i] - current[i]);
    // The conversion to float64 turned padding into NaN; restore the padding value.
    if (const Encoding& encoding = stored_.get_header().encoding; encoding.padding.is_set())
      std::ranges::replace_if(
          interpolated, interpolated + count, [](double value) { return std::isnan(value); },
          encoding.to_physical(encoding.padding.min));
    convert_voxels(interpolated_.get_frame(), stored_.get_frame());
    return stored_.get_frame();
  }

  std::vector<double> positions_;
  glm::ivec3 size_;
  std::unique_ptr<Encoder> encoder_;
  Image previous_, current_, interpolated_, stored_;
  int next_z_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> make_resampling_encoder(
    const Target& target, const std::function<std::unique_ptr<Encoder>(const Target&)>& make_encoder) {
  Target uniform_target = target;
  Geometry& geometry = uniform_target.header.geometry;
  const std::vector<double> positions = std::exchange(geometry.slice_positions, {});
  double min_gap = positions.back();
  double max_shift = 0;
  for (std::size_t z = 1; z < positions.size(); ++z) {
    min_gap = std::min(min_gap, positions[z] - positions[z - 1]);
    max_shift = std::max(max_shift, std::abs(positions[z] - z * geometry.spacing.z));
  }
  if (max_shift < negligible_shift * geometry.spacing.z) {
    target.progress.report_notice(
        std::format("this format requires uniform slice spacing, so slices move by up to {:.2g}{}", max_shift,
                    to_name(geometry.unit)));
    return make_encoder(uniform_target);
  }
  if (target.options.partition)
    throw Error({Remedy::Kind::set_output_format, "dcm"},
                "unevenly spaced slices cannot be resampled in a partitioned job");

  const double gap_count =
      std::min(std::round(positions.back() / min_gap), 1.0 * max_upsampling_factor * positions.size());
  uniform_target.header.size.z = static_cast<int>(gap_count) + 1;
  geometry.spacing.z = positions.back() / gap_count;
  target.progress.report_notice(
      std::format("the {} unevenly spaced slices are resampled to {}, {:.4g}{} apart; DICOM preserves their positions",
                  positions.size(), uniform_target.header.size.z, geometry.spacing.z, to_name(geometry.unit)));
  return std::make_unique<ResamplingEncoder>(positions, uniform_target.header, make_encoder(uniform_target));
}

}  // namespace clearslice::io
