#include "core/denoise/tuning/risk.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "core/base/parallel.hpp"
#include "core/base/random.hpp"
#include "core/cpu/denoise/engine.hpp"
#include "core/image/boxes.hpp"
#include "core/image/convert.hpp"
#include "core/noise/stabiliser.hpp"
#include "core/noise/synthesis.hpp"

namespace clearslice {
namespace {

constexpr float probe_amplitude = 0.05F;  // in deviations of the noise
constexpr double sample_voxel_count = 80'000;
constexpr int probe_count = 4;
constexpr double pure_noise_level = 3;  // a position with a higher level is not used

// The mean and the range of a sample's eight nearest neighbours along two axes. The range is 0 for an invalid sample,
// and where most neighbours equal it, as in padding or clipped areas.
template <class GetValue>
glm::dvec2 summarise_neighbours(glm::ivec3 index, glm::ivec3 size, GetValue get_value) {
  const double centre = get_value(index);
  if (!std::isfinite(centre)) return glm::dvec2(0);
  const glm::ivec3 first(size.x > 1, size.x == 1, 0);
  const glm::ivec3 second(0, size.x > 1 && size.y > 1, size.x == 1 || size.y == 1);
  glm::dvec2 range(centre);
  double sum = 0;
  int equal_count = 0;
  for (const int distance : {-2, -1, 1, 2}) {
    for (const glm::ivec3 axis : {first, second}) {
      double value = get_value(glm::clamp(index + distance * axis, glm::ivec3(0), size - 1));
      equal_count += value == centre;
      if (!std::isfinite(value)) value = centre;
      range = {std::min(range.x, value), std::max(range.y, value)};
      sum += value;
    }
  }
  return {sum / 8, equal_count > 4 ? 0 : range.y - range.x};
}

}  // namespace

class RiskEstimator::SampleBuilder {
 public:
  SampleBuilder(const TuningData& data, const FilterSettings& settings, int first_channel, int channel_count)
      : data_(data), settings_(settings), first_channel_(first_channel), channel_count_(channel_count) {
    for (int c = 0; c < channel_count; ++c) {
      const Curve& curve = effective_curves_.emplace_back(get_noise(c).make_effective_curve());
      const bool is_stabilised = settings.is_range_relative && get_noise(c).sigma > 0;
      transforms_.push_back(make_stabilising_transform<double>(is_stabilised ? curve : Curve{{{curve.knots[0].x, 1}}}));
    }
  }

  // Boxes that have noise in them, and that are not in a region of pure noise.
  std::vector<Sample> select_boxes(double sample_fraction) const {
    const bool is_3d = is_filtered_along_z(settings_, data_.header);
    const glm::ivec3 source_size = data_.samples.front().box.size();
    const glm::ivec3 size = glm::min(is_3d ? glm::ivec3(48, 16, 16) : glm::ivec3(80, 48, 1), source_size);
    const glm::ivec3 halo = glm::min(size / 4, is_3d ? 4 : 8);
    const double voxel_count =
        std::min(sample_voxel_count * sample_fraction, 2.0 * count_voxels(source_size) * data_.samples.size());
    const auto box_count = static_cast<int>(std::clamp(voxel_count / count_voxels(size - 2 * halo), 8.0, 256.0));
    std::vector<Sample> samples;
    for (int n = 0; n < 200 * box_count && std::ssize(samples) < box_count; ++n) {
      const auto [source, box] = pick_sample_box(data_.samples, n, size);
      const Box inner = box.expand_by(-halo);
      const VolumeView voxels = get_masked_voxels(source.voxels);
      int noisy_count = 0;
      double position_level = 1;
      for (int point = 0; point < 16; ++point) {
        const int c = point % channel_count_;
        const glm::ivec3 index = make_quasirandom_box(point, glm::ivec3(1), inner).begin;
        const auto get_value = [&](glm::ivec3 position) {
          return voxels.get_valid_value(position, first_channel_ + c);
        };
        const double level = data_.noise->position_levels.get_level(index, data_.header.size);
        const bool is_noisy = get_noise(c).photon_step > 0
                                  ? std::isfinite(get_value(index - source.box.begin))
                                  : summarise_neighbours(index - source.box.begin, voxels.size, get_value).y > 0;
        if (get_noise(c).sigma == 0 || level >= pure_noise_level || !is_noisy) continue;
        if (noisy_count++ == 0) position_level = level;
      }
      if (noisy_count >= 3) samples.push_back({&source, box, inner, settings_.is_range_relative ? position_level : 1});
    }
    return samples;
  }

  void fill_sample(Sample& sample, const Image& probe) const {
    const DataSample& source = *sample.source;
    Image crop(
        {.size = sample.box.size(), .channel_count = source.voxels.channel_count, .encoding = source.voxels.encoding});
    copy_box(source.voxels, {sample.box.begin - source.box.begin, sample.box.end - source.box.begin}, crop.get_frame());
    if (data_.extra_source) sample.extras = data_.extra_source->read(source.frame, sample.box, crop.get_frame());
    for (auto& frame : sample.extras.adjacent_frames)
      frame = transform_values(read_values(frame->get_frame(), sample), sample);
    if (sample.extras.guide) sample.extras.guide = extract_group<float>(sample.extras.guide->get_frame());

    const std::shared_ptr<const Image> physical = read_values(crop.get_frame(), sample);
    sample.values = transform_values(physical, sample);
    sample.probed = make_image(sample.box.size(), VoxelType::float32);
    const double frame_level = data_.noise->frame_levels.evaluate(source.frame);
    const VolumeView view = physical->get_frame();
    const float* const values = sample.values->get_frame().get_data<float>();
    float* const probed = sample.probed->get_frame().get_data<float>();
    for_each_voxel(sample.box, [&](glm::ivec3 index) {
      const glm::ivec3 local = index - sample.box.begin;
      const double position_level = data_.noise->position_levels.get_level(index, data_.header.size);
      const double level = frame_level * position_level;
      const bool has_sample_level = settings_.is_range_relative
                                        ? std::abs(std::log2(position_level / sample.level)) < 0.7
                                        : position_level < pure_noise_level;
      for (int c = 0; c < channel_count_; ++c) {
        const auto get_value = [&](glm::ivec3 position) {
          return view.get_data<double>()[view.get_offset(position) + c];
        };
        const glm::dvec2 neighbours = summarise_neighbours(local, view.size, get_value);
        // For sparse photons, Stein's identity holds for the removal of one photon from the voxel's own count.
        const double photon_step = get_noise(c).photon_step;
        const double sigma =
            effective_curves_[c].evaluate(photon_step > 0 ? get_value(local) - photon_step / 2 : neighbours.x);
        const double deviation =
            photon_step > 0 ? level * get_noise(c).sigma_curve.evaluate(get_value(local))
                            : std::min(std::hypot(level * sigma, get_dither(c) / std::sqrt(12.0)), neighbours.y);
        const double unit = settings_.is_range_relative && sigma > 0 ? sigma * sample.level : 1;
        const std::int64_t i = view.get_offset(local) + c;
        probed[i] =
            static_cast<float>(values[i] + probe_amplitude * probe.get_frame().get_data<float>()[i] * deviation / unit);
        if (!sample.inner.contains({index, index + 1})) continue;
        sample.edges.push_back(neighbours.y > 10 * level * sigma);
        const double scale = level * (settings_.is_range_relative ? 1 / sample.level : get_noise(c).sigma);
        sample.weights.push_back(sigma > 0 && has_sample_level ? static_cast<float>(1 / scale) : 0);
      }
    });
    sample.statistics = add_statistics(compute_statistics(sample.probed->get_frame()), sample.extras);
  }

 private:
  const ChannelNoise& get_noise(int c) const { return data_.noise->channels[first_channel_ + c]; }

  // The width of the uniform noise that is added to the samples. It separates equal integers, which a tiny range sigma
  // would otherwise appear to smooth without error.
  double get_dither(int c) const {
    const Encoding& encoding = data_.header.encoding;
    return is_integer(encoding.type) && get_noise(c).photon_step == 0 ? std::abs(encoding.slope) : 0;
  }

  VolumeView get_masked_voxels(VolumeView voxels) const {
    if (settings_.mask_value) voxels.encoding.mask_value = voxels.encoding.to_nearest_stored(*settings_.mask_value);
    return voxels;
  }

  std::shared_ptr<Image> make_image(glm::ivec3 size, VoxelType type) const {
    return std::make_shared<Image>(Header{.size = size, .channel_count = channel_count_, .encoding = {type}});
  }

  // The physical values of the group's channels, with NaN for invalid samples.
  template <class Real>
  std::shared_ptr<const Image> extract_group(const VolumeView& voxels) const {
    const std::shared_ptr<Image> image =
        make_image(voxels.size, sizeof(Real) == 4 ? VoxelType::float32 : VoxelType::float64);
    Real* value = image->get_frame().get_data<Real>();
    for_each_voxel(make_box(voxels.size), [&](glm::ivec3 index) {
      for (int c = 0; c < channel_count_; ++c)
        *value++ = static_cast<Real>(voxels.get_valid_value(index, first_channel_ + c));
    });
    return image;
  }

  std::shared_ptr<const Image> read_values(const VolumeView& voxels, const Sample& sample) const {
    std::shared_ptr<const Image> values = extract_group<double>(get_masked_voxels(voxels));
    if (!settings_.remove_outliers) return values;
    auto noise = std::make_shared<NoiseModel>(*data_.noise);
    noise->channels = {&get_noise(0), &get_noise(0) + channel_count_};
    const Header header{.size = data_.header.size, .channel_count = channel_count_, .encoding = {VoxelType::float64}};
    const auto method = make_method(
        {.sigma_space = {{0}}, .sigma_range = {0}, .per_slice = settings_.per_slice, .remove_outliers = true}, header,
        noise);
    const std::shared_ptr<Image> cleaned = make_image(voxels.size, VoxelType::float64);
    cpu::Engine().denoise(*method,
                          {{values->get_frame(), sample.box.begin},
                           {},
                           {cleaned->get_frame(), sample.box.begin},
                           {&sample.box, 1},
                           sample.source->frame},
                          {});
    return cleaned;
  }

  std::shared_ptr<Image> transform_values(const std::shared_ptr<const Image>& physical, const Sample& sample) const {
    const std::uint64_t seed = VolumeView{nullptr, data_.header.size}.get_offset(sample.box.begin) << 20U;
    std::shared_ptr<Image> image = make_image(sample.box.size(), VoxelType::float32);
    const MutableVolumeView view = image->get_frame();
    for (std::int64_t i = 0; i < view.get_sample_count(); ++i) {
      const double dither = get_dither(static_cast<int>(i % channel_count_));
      const double value = physical->get_frame().get_data<double>()[i] + dither * (generate_uniform(seed + i) - 0.5);
      double transformed = 0;
      transforms_[i % channel_count_].evaluate<1>(&value, &transformed);
      view.get_data<float>()[i] = static_cast<float>(transformed / sample.level);
    }
    return image;
  }

  const TuningData& data_;
  const FilterSettings& settings_;
  int first_channel_;
  int channel_count_;
  std::vector<Curve> effective_curves_;
  std::vector<Polyline<double>> transforms_;
};

RiskEstimator::RiskEstimator(const TuningData& data, const FilterSettings& settings, int first_channel,
                             int channel_count, double sample_fraction)
    : header_{.size = data.header.size,
              .channel_count = channel_count,
              .frame_count = data.header.frame_count,
              .kind = channel_count > 1 ? data.header.kind : ChannelKind::grey,
              .geometry = data.header.geometry},
      extra_source_(data.extra_source) {
  NoiseModel noise = *data.noise;
  noise.channels = {noise.channels.begin() + first_channel, noise.channels.begin() + first_channel + channel_count};
  noise.position_levels = {};
  if (channel_count == 1) noise.channel_correlations.clear();
  for (ChannelNoise& channel : noise.channels) {
    channel.sigma = channel.sigma > 0;
    channel.sigma_curve = {{{0, channel.sigma}}};
    channel.photon_step = 0;
  }
  noise_ = std::make_shared<NoiseModel>(std::move(noise));

  const SampleBuilder builder(data, settings, first_channel, channel_count);
  samples_ = builder.select_boxes(sample_fraction);
  if (samples_.empty()) return;
  std::array<std::optional<Image>, probe_count> probes;
  parallel_for(probe_count, [&](std::int64_t i) { probes[i] = synthesise_noise(*noise_, samples_[0].box.size(), i); });
  parallel_for(std::ssize(samples_),
               [&](std::int64_t i) { builder.fill_sample(samples_[i], *probes[i % probe_count]); });
}

double RiskEstimator::measure_guide_contrast() const {
  glm::dvec2 sums(0);
  for (const Sample& sample : samples_) {
    const VolumeView guide = sample.extras.guide->get_frame();
    for (std::int64_t i = guide.channel_count; i < guide.get_sample_count(); ++i) {
      const double difference = guide.get_data<float>()[i] - guide.get_data<float>()[i - guide.channel_count];
      if (std::isfinite(difference)) sums += glm::dvec2(difference * difference, 1);
    }
  }
  return sums.x > 0 ? std::sqrt(sums.x / sums.y) : 1;
}

RiskEstimate RiskEstimator::estimate_risk(FilterSettings settings) const {
  // The samples are already masked, and have no outliers.
  settings.mask_value.reset();
  settings.remove_outliers = false;
  settings.precision = Precision::single;
  settings.strength = 1;
  const bool has_extras = settings.temporal || !settings.guide.empty();
  const std::shared_ptr<const Method> method =
      make_method(settings, header_, noise_, has_extras ? extra_source_ : nullptr);
  std::vector<glm::dvec4> sums(samples_.size(),
                               glm::dvec4(0));  // of the members of RiskEstimate, and of the noise power
  parallel_for(std::ssize(samples_), [&](std::int64_t sample_index) {
    const Sample& sample = samples_[sample_index];
    const int frame = sample.source->frame;
    cpu::Engine engine;
    const auto denoise_image = [&](const Image& image) {
      Image result(image.get_header());
      DenoiseJob job{{image.get_frame(), sample.box.begin},
                     sample.statistics,
                     {result.get_frame(), sample.box.begin},
                     {&sample.inner, 1},
                     frame,
                     sample.extras.transform([&](const auto& extra) {
                       return extra && has_extras ? Region{extra->get_frame(), sample.box.begin} : Region{};
                     })};
      // At either end of a series the frame is its own neighbour, and the probe must be in those copies too.
      for (auto&& [index, adjacent] : std::views::enumerate(job.extras.adjacent_frames)) {
        if (frame == (2 * index < std::ssize(job.extras.adjacent_frames) ? 0 : header_.frame_count - 1))
          adjacent = job.source;
      }
      engine.denoise(*method, job, {});
      return result;
    };
    const Image filtered = denoise_image(*sample.values);
    const Image filtered_probed = denoise_image(*sample.probed);

    const VolumeView values = sample.values->get_frame();
    const std::array<const float*, 4> blocks{values.get_data<float>(), sample.probed->get_frame().get_data<float>(),
                                             filtered.get_frame().get_data<float>(),
                                             filtered_probed.get_frame().get_data<float>()};
    std::size_t inner_index = 0;
    glm::dvec4 sum(0);
    for_each_voxel(sample.inner, [&](glm::ivec3 index) {
      for (std::int64_t i = values.get_offset(index - sample.box.begin), end = i + values.channel_count; i < end;
           ++i, ++inner_index) {
        const double weight = sample.weights[inner_index];
        const double probe = weight * (blocks[1][i] - blocks[0][i]) / probe_amplitude;
        const double change = weight * (blocks[2][i] - blocks[0][i]);
        const double response = weight * (blocks[3][i] - blocks[2][i]) / probe_amplitude;
        if (std::isfinite(probe))
          sum += glm::dvec4(change * change + 2 * probe * response - probe * probe, change * change,
                            sample.edges[inner_index] ? change * change : 0, probe * probe);
      }
    });
    sums[sample_index] = sum;
  });
  const glm::dvec4 total = std::accumulate(sums.begin(), sums.end(), glm::dvec4(0));
  return total.w > 0 ? RiskEstimate{total.x / total.w, total.y / total.w, total.z / total.w} : RiskEstimate{};
}

}  // namespace clearslice
