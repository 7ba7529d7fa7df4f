#include <ranges>

#include "api/call.hpp"
#include "api/engine_lease.hpp"
#include "api/strided_image.hpp"
#include "core/base/text.hpp"
#include "core/cpu/backend.hpp"
#include "pipeline/devices.hpp"
#include "pipeline/filter_context.hpp"
#include "pipeline/noise_model_file.hpp"
#include "pipeline/volume_source.hpp"

namespace clearslice::api {
namespace {

// The paths by which FilterSettings refer to Options::mask and Options::guide.
constexpr std::string_view mask_path = "<mask array>";
constexpr std::string_view guide_path = "<guide array>";

constexpr double max_speculative_cost = 2;  // in seconds on one CPU core, which are a few milliseconds on a GPU

FilterSettings make_filter_settings(const Options& options) {
  FilterSettings settings = parse_settings(options.settings, get_filter_fields());
  if (options.mask) settings.mask = mask_path;
  if (options.guide) settings.guide = guide_path;
  for (const auto& [name, text] : options.settings) {
    if (!is_used_by(get_filter_field(to_option_key(name)), settings.method))
      throw UsageError("{} is {}, but it does not apply to the method {}", name, text, to_name(settings.method));
  }
  return settings;
}

StridedImage make_extra_image(const Array& array, const char* name, const Array& input, const std::string& input_axes,
                              void* stream) {
  std::string axes = input_axes;
  if (array.shape.size() < axes.size()) std::erase(axes, 'c');
  axes.erase(0, axes.size() - std::min(axes.size(), array.shape.size()));
  bool fits = axes.size() == array.shape.size() && axes.contains('z') == input_axes.contains('z');
  for (std::size_t i = 0; fits && i < axes.size(); ++i)
    fits = array.shape[i] == input.shape[input_axes.find(axes[i])] ||
           (array.shape[i] == 1 && (axes[i] == 'b' || axes[i] == 'c'));
  if (!fits)
    throw UsageError("{}: shape ({}) does not fit the input's ({})", name, join(array.shape, ", "),
                     join(input.shape, ", "));
  return {array, {axes}, name, stream};
}

// One item of a batch, with its mask and guide.
struct InputItem {
  InputItem(const Array& array, const StridedImage& batch, std::int64_t index, const Options& options)
      : image(batch.select_item(index)),
        reader(image.open_reader()),
        context(*reader, [&, index](const std::filesystem::path& path) -> std::unique_ptr<Reader> {
          if (path != mask_path && path != guide_path) return nullptr;
          const bool is_mask = path == mask_path;
          return make_extra_image(is_mask ? options.mask.value() : options.guide.value(), is_mask ? "mask" : "guide",
                                  array, batch.axes, options.stream)
              .select_item(index)
              .open_reader();
        }) {}

  StridedImage image;
  std::unique_ptr<Reader> reader;
  FilterContext context;
};

// Denoises one frame on an engine, whose memory is the arrays' or, for arrays in host memory, a GPU's.
struct FrameDenoiser {
  const InputItem& input;
  const StridedImage& output;
  const Method& method;
  int frame;
  bool has_guide;
  const Header& header = input.image.header;
  Box bounds = make_box(header.size);

  void run(std::optional<int> cuda_device, bool waits, const ProgressCallbacks& progress) const {
    const bool transfers = cuda_device != input.image.cuda_device;
    EngineLease lease(cuda_device, transfers ? nullptr : input.image.stream);
    FilterEngine& engine = lease.get_engine();
    const auto reserve_frame = [&](FilterEngine& owner, ScratchSlot slot) {
      return MutableVolumeView{owner.reserve_scratch(slot, header.get_frame_bytes()), header.size, header.channel_count,
                               header.encoding};
    };
    const std::unique_ptr<FilterEngine> host_engine = transfers ? cpu::make_backend()->make_engine() : nullptr;
    FilterEngine& array_engine = transfers ? *host_engine : engine;

    std::optional<MutableVolumeView> gathered = input.image.find_contiguous_frame(frame);
    if (!gathered || input.image.overlaps(output))
      array_engine.run(
          input.image.make_gather_step(frame, bounds, gathered.emplace(reserve_frame(array_engine, array_input_slot))));
    const std::optional<MutableVolumeView> contiguous_output = output.find_contiguous_frame(frame);
    const MutableVolumeView unscattered =
        contiguous_output ? *contiguous_output : reserve_frame(array_engine, array_output_slot);
    const MutableVolumeView source = transfers ? reserve_frame(engine, array_input_slot) : *gathered;
    const MutableVolumeView result = transfers ? reserve_frame(engine, array_output_slot) : unscattered;
    if (transfers) engine.transfer_bytes(gathered->data, source.data, source.get_byte_size());

    const ExtraImages extras = read_extras(*gathered);
    const auto device_extras = extras.transform(
        [&](const auto& image) { return image ? lease.get_backend().upload(image->get_frame()) : nullptr; });
    const auto denoise_with = [&](const Statistics& statistics) {
      engine.denoise(method,
                     {{source},
                      add_statistics(statistics, extras),
                      {result},
                      {&bounds, 1},
                      frame,
                      device_extras.transform([](const auto& view) { return view ? Region{*view} : Region{}; })},
                     progress);
    };
    // A round trip for the statistics would leave the GPU idle, so a short job starts with those of the previous frame.
    // It is repeated if the real ones select other steps.
    std::optional<Statistics>& guess = lease.get_previous_statistics();
    const std::int64_t sample_count = source.get_sample_count();
    const bool speculates = guess && guess->finite_count == sample_count && method.can_compare_steps() &&
                            method.estimate_cost() * bounds.get_voxel_count() < max_speculative_cost;
    const Statistics statistics = engine.measure_statistics(source, [&] {
      if (speculates) denoise_with(*guess);
    });
    if (!speculates || !method.has_same_steps(*guess, statistics, sample_count)) denoise_with(statistics);
    guess = statistics;
    if (transfers) engine.transfer_bytes(result.data, unscattered.data, result.get_byte_size());
    if (!contiguous_output) array_engine.run(output.make_scatter_step(frame, unscattered));
    if (waits || method.get_extra_source()) engine.wait_for_steps();
  }

  // Extra inputs are prepared on the host. Only a guide needs the frame's own voxels for that.
  ExtraImages read_extras(VolumeView voxels) const {
    if (!method.get_extra_source()) return {};
    const std::shared_ptr<const ExtraInputSource> source = method.get_extra_source();
    if (!input.image.cuda_device || !has_guide) return source->read(frame, bounds, voxels);
    return source->read(frame, bounds, read_block(*input.reader, frame, bounds, {}).voxels);
  }
};

void check_output(const Array& input_array, const StridedImage& input, const Array& output_array,
                  const StridedImage& output, const FilterSettings& settings) {
  const auto describe_array = [](const Array& array) {
    return std::format("shape ({}) of {} on {}", join(array.shape, ", "), to_name(static_cast<VoxelType>(array.type)),
                       array.cuda_device ? std::format("cuda:{}", *array.cuda_device) : "cpu");
  };
  if (output_array.shape != input_array.shape || output_array.type != input_array.type ||
      output.cuda_device != input.cuda_device)
    throw UsageError("out: it has {}, expected {}", describe_array(output_array), describe_array(input_array));
  for (std::size_t i = 0; i < output_array.strides.size(); ++i) {
    if (output_array.strides[i] == 0 && output_array.shape[i] > 1) throw UsageError("out: axis {} has the stride 0", i);
  }
  // A single frame is copied before it is overwritten.
  const bool is_single_frame = input.item_count == 1 && input.header.frame_count == 1;
  const bool is_same_view = input.data == output.data && input.strides == output.strides &&
                            input.frame_stride == output.frame_stride && input.item_stride == output.item_stride;
  if (input.overlaps(output) && !is_single_frame && (!is_same_view || settings.temporal))
    throw UsageError("out: it overlaps frames of the input that are still needed");
}

InputItem make_single_item(const Array& array, const StridedImage& image, const Options& options) {
  image.check_single_item();
  return {array, image, 0, options};
}

}  // namespace

void denoise(const Array& input_array, const Array& output_array, const Options& options) {
  run_call(options.callbacks, [&](const ProgressCallbacks& progress) {
    const StridedImage input(input_array, options.layout, "array", options.stream);
    const StridedImage output(output_array, options.layout, "out", options.stream);
    const FilterSettings settings = make_filter_settings(options);
    check_output(input_array, input, output_array, output, settings);
    const DeviceChoice choice = parse_device(options.device);
    if (input.cuda_device &&
        (choice.kind == DeviceChoice::Kind::cpu || (choice.cuda_index && choice.cuda_index != input.cuda_device)))
      throw UsageError("device is '{}', but the array is on cuda:{}", options.device, *input.cuda_device);

    const int frame_count = input.header.frame_count;
    std::optional<int> cuda_device = input.cuda_device;
    if (!cuda_device && choice.kind == DeviceChoice::Kind::cuda) cuda_device = choice.cuda_index.value_or(0);
    for (std::int64_t index = 0; index < input.item_count; ++index) {
      const ProgressCallbacks item_progress =
          progress.make_subrange(1.0 * index / input.item_count, (index + 1.0) / input.item_count);
      InputItem item(input_array, input, index, options);
      const ProgressCallbacks preparation = item_progress.make_subrange(0, 0);
      const FilterSettings tuned = item.context.tune_settings(settings, preparation);
      const auto method = item.context.make_method(tuned, preparation);
      if (index == 0 && item.context.choose_result_encoding(tuned) != input.header.encoding)
        progress.report_notice("the array has counts of sparse photons, and rounding the result loses faint signal",
                               {Remedy::Kind::set_output_type, "float32"});
      if (!cuda_device && index == 0)
        cuda_device = open_backend(choice, method->estimate_cost() * count_voxels(input.header.size) * frame_count *
                                               input.item_count)
                          .cuda_index;
      for (int frame = 0; frame < frame_count; ++frame) {
        const ProgressCallbacks frame_progress =
            item_progress.make_subrange(1.0 * frame / frame_count, (frame + 1.0) / frame_count);
        const StridedImage item_output = output.select_item(index);
        const FrameDenoiser denoiser{item, item_output, *method, frame, !settings.guide.empty()};
        try {
          denoiser.run(cuda_device, options.waits, frame_progress);
        } catch (const DeviceError& error) {
          if (input.cuda_device || choice.kind != DeviceChoice::Kind::automatic) throw;
          progress.report_notice(std::format("continuing on the CPU: {}", error.what()));
          denoiser.run(cuda_device = std::nullopt, false, frame_progress);
        }
      }
    }
  });
}

Settings choose_settings(const Array& input, const Options& options) {
  Settings result;
  run_call(options.callbacks, [&](const ProgressCallbacks& progress) {
    const StridedImage image(input, options.layout, "array", options.stream);
    FilterSettings chosen =
        make_single_item(input, image, options).context.tune_settings(make_filter_settings(options), progress);
    if (options.mask) chosen.mask.clear();
    if (options.guide) chosen.guide.clear();
    for (const FilterField& field : get_filter_fields()) {
      if (field.print(chosen) != field.print({})) result[field.key] = field.print(chosen);
    }
  });
  return result;
}

std::string estimate_noise(const Array& input, const Options& options) {
  std::string json;
  run_call(options.callbacks, [&](const ProgressCallbacks& progress) {
    const StridedImage image(input, options.layout, "array", options.stream);
    json = serialize_noise_model(
        *make_single_item(input, image, options).context.get_noise_model(make_filter_settings(options), progress));
  });
  return json;
}

std::vector<std::string> list_filter_options() {
  return {std::from_range, get_filter_fields() | std::views::transform(&FilterField::key)};
}

}  // namespace clearslice::api
