#include "tests/denoise/reference.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "tests/support/denoise.hpp"
#include "tests/support/images.hpp"

namespace clearslice::test {
namespace {

template <class T>
T get_channel_entry(const std::vector<T>& list, int channel) {
  return list.empty() ? T{} : list[std::min<std::size_t>(channel, list.size() - 1)];
}

double square(double x) { return x * x; }

// The channels in [first, last), which share one weight. Lengths are in the file's unit.
class ReferenceGroup {
 public:
  ReferenceGroup(const Header& header, const FilterSettings& settings, int first, int last)
      : header_(header), first_(first), last_(last), is_box_(settings.shape == WindowShape::box) {
    const glm::dvec3 spacing = header.geometry.spacing;
    axis_count_ = header.size.z > 1 && !settings.per_slice ? 3 : 2;
    const double finest = std::min({spacing.x, spacing.y, spacing[axis_count_ - 1]});
    const auto to_file_unit = [&](Length length) {
      if (length.unit == LengthUnit::none) return length.value * finest;
      return length.value * to_millimetres(length.unit) / to_millimetres(header.geometry.unit);
    };
    sigma_space_ = to_file_unit(get_channel_entry(settings.sigma_space, first));
    sigma_guide_ = to_file_unit(get_channel_entry(settings.sigma_guide, first));
    sigma_range_ = get_channel_entry(settings.sigma_range, first);
    radius_ = settings.radius ? to_file_unit(*settings.radius) : std::ceil(2.5 * sigma_space_ / finest - 1e-4) * finest;
    radius_ *= 1 + 1e-4;
    min_step_ = spacing;
    for (int z = 1; z < std::ssize(header.geometry.slice_positions); ++z) {
      min_step_.z = std::min(min_step_.z, get_position(z) - get_position(z - 1));
    }
  }

  std::vector<double> apply_pass(const std::vector<double>& in) const {
    if (sigma_space_ == 0 || sigma_range_ == 0) return in;
    const std::vector<double> guide = sigma_guide_ > 0 ? blur_values(in) : in;
    return compute_weighted_means(
        in, glm::ceil(radius_ / min_step_), [&](glm::dvec3 offset_length, std::size_t p, std::size_t q) {
          const double distance =
              std::sqrt(square(offset_length.x) + square(offset_length.y) + square(offset_length.z));
          if ((is_box_ ? std::max({offset_length.x, offset_length.y, offset_length.z}) : distance) > radius_)
            return 0.0;
          double exponent = square(distance / sigma_space_);
          for (int c = first_; c < last_; ++c) exponent += square((guide[p + c] - guide[q + c]) / sigma_range_);
          return std::exp(-exponent / 2);
        });
  }

 private:
  double get_position(int z) const {
    const std::vector<double>& positions = header_.geometry.slice_positions;
    if (positions.empty()) return z * header_.geometry.spacing.z;
    const int last = header_.size.z - 1;
    if (z < 0) return positions[0] + z * (positions[1] - positions[0]);
    return z <= last ? positions[z] : positions[last] + (z - last) * (positions[last] - positions[last - 1]);
  }

  std::vector<double> blur_values(const std::vector<double>& in) const {
    return compute_weighted_means(
        in, glm::round(4 * sigma_guide_ / min_step_), [&](glm::dvec3 offset_length, std::size_t, std::size_t) {
          return std::exp(-(square(offset_length.x) + square(offset_length.y) + square(offset_length.z)) /
                          (2 * square(sigma_guide_)));
        });
  }

  template <class Weight>
  std::vector<double> compute_weighted_means(const std::vector<double>& in, glm::ivec3 radius,
                                             Weight compute_weight) const {
    if (axis_count_ == 2) radius.z = 0;
    const glm::ivec3 size = header_.size;
    const auto get_offset = [&](int x, int y, int z) -> std::size_t {
      const int row = std::clamp(z, 0, size.z - 1) * size.y + std::clamp(y, 0, size.y - 1);
      return (std::size_t{1} * row * size.x + std::clamp(x, 0, size.x - 1)) * header_.channel_count;
    };
    const auto is_finite = [&](std::size_t voxel) {
      return std::all_of(&in[voxel] + first_, &in[voxel] + last_, [](double value) { return std::isfinite(value); });
    };
    std::vector<double> out = in;
    parallel_for(count_voxels(size), [&](std::int64_t voxel) {
      const glm::ivec3 index(voxel % size.x, voxel / size.x % size.y, voxel / size.x / size.y);
      const std::size_t p = get_offset(index.x, index.y, index.z);
      if (!is_finite(p)) return;
      std::vector<double> sums(last_);
      double total = 0;
      for (int dz = -radius.z; dz <= radius.z; ++dz) {
        for (int dy = -radius.y; dy <= radius.y; ++dy) {
          for (int dx = -radius.x; dx <= radius.x; ++dx) {
            const std::size_t q = get_offset(index.x + dx, index.y + dy, index.z + dz);
            if (!is_finite(q)) continue;
            const glm::dvec3 offset_length(std::abs(dx) * header_.geometry.spacing.x,
                                           std::abs(dy) * header_.geometry.spacing.y,
                                           std::abs(get_position(index.z + dz) - get_position(index.z)));
            const double weight = compute_weight(offset_length, p, q);
            total += weight;
            for (int c = first_; c < last_ && weight > 0; ++c) sums[c] += weight * (in[q + c] - in[p + c]);
          }
        }
      }
      for (int c = first_; c < last_; ++c) out[p + c] += sums[c] / total;
    });
    return out;
  }

  const Header& header_;
  int first_;
  int last_;
  bool is_box_;
  int axis_count_;
  double sigma_space_;
  double sigma_range_;
  double sigma_guide_;
  double radius_;
  glm::dvec3 min_step_;
};

}  // namespace

std::vector<double> compute_reference(const Image& image, const FilterSettings& settings) {
  const Header& header = image.get_header();
  const bool is_separate =
      settings.channels ? settings.channels == ChannelMode::separate : header.kind == ChannelKind::separate;
  const int width = is_separate ? 1 : header.count_signal_channels();
  const std::vector<double> original = get_physical_values(image.get_frame());
  std::vector<double> values = original;
  // The divisor that is applied to a sample before filtering, or NaN for an invalid sample.
  const auto get_divisor = [&](std::size_t sample) -> double {
    const std::span voxel(&original[sample - sample % header.channel_count], header.channel_count);
    if (std::cmp_greater_equal(sample % header.channel_count, header.count_signal_channels())) return 1;
    const Encoding& encoding = header.encoding;
    const bool is_masked = std::ranges::all_of(voxel.first(header.count_signal_channels()),
                                               [&](double value) { return value == settings.mask_value; });
    if (is_masked || (header.has_alpha() && voxel.back() == 0) ||
        encoding.padding.contains(encoding.to_nearest_stored(original[sample])))
      return NAN;
    return encoding.alpha == Alpha::premultiplied ? voxel.back() / get_opaque_alpha(encoding.type) : 1;
  };
  for (std::size_t i = 0; i < values.size(); ++i) values[i] /= get_divisor(i);
  for (int first = 0; first < header.count_signal_channels(); first += width) {
    const ReferenceGroup group(header, settings, first, first + width);
    for (int pass = 0; pass < settings.iterations; ++pass) values = group.apply_pass(values);
  }
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = std::isnan(get_divisor(i)) ? original[i] : values[i] * get_divisor(i);
  return values;
}

FilterSettings parse_settings(std::string_view text) {
  FilterSettings settings;
  for (const std::string_view word : split(text, ' ')) {
    const auto pair = split(word, '=');
    get_filter_field(pair.at(0)).parse(settings, pair.at(1));
  }
  return settings;
}

std::vector<double> run_filter(Backend& backend, const Image& image, const FilterSettings& settings,
                               const Encoding& result, const std::vector<Box>& boxes) {
  return get_physical_values(denoise_image(backend, image, settings, result, boxes).get_frame());
}

testing::AssertionResult matches_reference(Backend& backend, const Image& image, const FilterSettings& settings,
                                           const Encoding& result, const std::vector<Box>& boxes) {
  const std::vector<double> actual = run_filter(backend, image, settings, result, boxes);
  const std::vector<double> expected = compute_reference(image, settings);
  const Statistics data = compute_statistics(image.get_frame());
  const glm::ivec3 size = image.get_header().size;
  const int channels = image.get_header().channel_count;
  const double ulp = result.type == VoxelType::float32 ? 0x1p-23 : 0x1p-52;
  const bool is_forced = settings.precision == Precision::double_;
  const bool uses_double = is_forced || image.get_header().encoding.type == VoxelType::float64;
  for (std::int64_t i = 0; i < std::ssize(actual); ++i) {
    const glm::ivec3 index(i / channels % size.x, i / channels / size.x % size.y, i / channels / size.x / size.y);
    if (!boxes.empty() && std::ranges::none_of(boxes, [&](const Box& box) { return box.contains({index, index + 1}); }))
      continue;
    if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    const double scale =
        std::min(get_channel_entry(settings.sigma_range, static_cast<int>(i % channels)), data.max - data.min);
    const double tolerance = (uses_double ? 1e-9 : 1e-4) * scale +
                             4 * (uses_double ? ulp : 0x1p-23) * std::abs(expected[i]) +
                             (is_integer(result.type) ? 0.5 * std::abs(result.slope) : 0);
    if (!(std::abs(actual[i] - expected[i]) <= tolerance)) {
      return testing::AssertionFailure() << "at " << index.x << ',' << index.y << ',' << index.z << " channel "
                                         << i % channels << ": " << actual[i] << ", not " << expected[i] << " within "
                                         << tolerance << "; " << size.x << 'x' << size.y << 'x' << size.z << 'x'
                                         << channels << ' ' << to_name(image.get_header().encoding.type) << ' '
                                         << to_flags(settings);
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace clearslice::test
