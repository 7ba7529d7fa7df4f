#include <ImfChannelList.h>
#include <ImfContextInit.h>
#include <ImfRgbaFile.h>
#include <ImfStringAttribute.h>
#include <ImfThreading.h>
#include <ImfVersion.h>
#include <algorithm>
#include <format>
#include <mutex>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/privacy.hpp"
#include "core/io/formats/exr/frame_buffer.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

// Returns the channel name prefix of a layer with R, G and B. The order of preference is the default layer, a
// renderer's Combined pass, and then the first layer.
std::optional<std::string> find_colour_layer(const Imf::ChannelList& channels) {
  std::set<std::string> layers;
  channels.layers(layers);
  std::vector<std::string> prefixes{""};
  for (const std::string& layer : layers) prefixes.push_back(layer + ".");
  std::erase_if(prefixes, [&](const std::string& prefix) {
    return !channels.findChannel(prefix + "R") || !channels.findChannel(prefix + "G") ||
           !channels.findChannel(prefix + "B");
  });
  std::ranges::stable_partition(
      prefixes, [](const std::string& prefix) { return prefix.empty() || prefix.ends_with("Combined."); });
  return prefixes.empty() ? std::nullopt : std::optional(prefixes.front());
}

Imf::Header remove_identifying_attributes(const Imf::Header& original, SourceDetails& details) {
  Imf::Header header = original;
  std::vector<std::string> withheld_names;
  for (auto attribute = original.begin(); attribute != original.end(); ++attribute) {
    const std::string name = attribute.name();
    const auto* text = dynamic_cast<const Imf::StringAttribute*>(&attribute.attribute());
    const bool is_generated = name == exr_labels_attribute || name == "name" || name == "comments";
    const bool is_withheld = !is_generated && is_identifying(name, text ? text->value() : "");
    if (is_generated || is_withheld) header.erase(name);
    if (is_withheld) withheld_names.push_back(name);
  }
  record_withheld_keys(details, withheld_names);
  return header;
}

class ExrDecoder : public PlaneDecoder {
 public:
  ExrDecoder(const fs::path& path, const ReadOptions& options) : file_(open_exr_file(path)) {
    if (!file_.isComplete()) throw Error("the file is truncated: the OpenEXR pixel data is incomplete");
    Header& header = dataset_info.header;
    dataset_info.format = "OpenEXR";
    const Imf::Header& attributes = file_.header();
    const Imath::Box2i window = attributes.dataWindow();
    Axes axes{{'x', std::int64_t{window.max.x} - window.min.x + 1},
              {'y', std::int64_t{window.max.y} - window.min.y + 1}};
    apply_axes(header, axes, "");
    SourceDetails details;
    source_->file = stat_file(path);
    source_->header = remove_identifying_attributes(attributes, details);
    choose_channels(options.axes.contains('c'), details);
    header.is_linear_light = true;
    if (const auto* labels = attributes.findTypedAttribute<Imf::StringAttribute>(exr_labels_attribute))
      apply_custom_fields(HeaderFields(split_key_value_lines(labels->value())), header);
    stack_planes({}, options.axes);

    if (Imf::isMultiPart(file_.version())) {
      dataset_info.notices.emplace_back("only the first part of this multi-part OpenEXR file is read");
      details.items.push_back({"the other parts"});
    }
    if (window != attributes.displayWindow() || window.min != Imath::V2i(0) || attributes.pixelAspectRatio() != 1)
      details.items.push_back({"the data window, display window and pixel aspect ratio", "exr"});
    if (attributes.find("chromaticities") != attributes.end()) details.items.push_back({"the colour primaries", "exr"});
    details.exr = source_;
    header.source_details = std::make_shared<SourceDetails>(std::move(details));
  }

 private:
  // If `ignores_layers` is true, only the default layer can be read as colour.
  void choose_channels(bool ignores_layers, SourceDetails& details) {
    Header& header = dataset_info.header;
    const Imf::ChannelList& channels = file_.header().channels();
    std::vector<std::string>& names = source_->channel_names;
    std::vector<std::string> other_names;
    for (auto channel = channels.begin(); channel != channels.end(); ++channel)
      other_names.emplace_back(channel.name());
    const auto is_integer_channel = [&](const std::string& name) { return channels[name].type == Imf::UINT; };
    const bool has_integers = std::ranges::all_of(other_names, is_integer_channel);
    header.encoding = {has_integers ? VoxelType::uint32 : VoxelType::float32};
    const auto has_channel = [&](const std::string& name) { return channels.findChannel(name) != nullptr; };

    has_chroma_ = has_channel("Y") && has_channel("RY") && has_channel("BY") && !has_integers;
    const std::optional<std::string> layer = has_chroma_ ? "" : find_colour_layer(channels);
    if (layer && (layer->empty() || !ignores_layers)) {
      names = {*layer + "R", *layer + "G", *layer + "B"};
    } else if (has_channel("Y") && other_names.size() == (has_channel("A") ? 2U : 1U)) {
      names = {"Y"};
    } else {
      names = header.channel_names = other_names;
      header.channel_count = static_cast<int>(names.size());
      if (names.size() == 1 || names[0] == "c0000") header.channel_names.clear();
      return;
    }
    if (has_channel(layer.value_or("") + "A")) names.push_back(layer.value_or("") + "A");
    set_grey_or_colour_channels(header, static_cast<int>(names.size()));
    if (header.has_alpha()) header.encoding.alpha = Alpha::premultiplied;

    std::erase_if(other_names, [&](const std::string& name) {
      return std::ranges::contains(names, name) || (has_chroma_ && (name == "Y" || name == "RY" || name == "BY"));
    });
    if (other_names.empty()) return;
    const std::string name_list = to_single_line(std::format("{:.200}", join(other_names, ", ")));
    dataset_info.notices.emplace_back(std::format("the channels {} are not shown or filtered", name_list));
    const bool can_copy = std::ranges::all_of(other_names, [&](const std::string& name) {
      return channels[name].xSampling == 1 && channels[name].ySampling == 1;
    });
    details.items.push_back({"the channels " + name_list, can_copy ? "exr" : ""});
    if (can_copy) source_->copied_channels = other_names;
  }

  void read_plane(std::int64_t, int y_begin, const MutableVolumeView& destination) override {
    const Imath::V2i origin = file_.header().dataWindow().min + Imath::V2i(0, y_begin);
    if (has_chroma_) return read_luminance_and_chroma(origin, destination);
    Imf::FrameBuffer buffer;
    for (int channel = 0; channel < destination.channel_count; ++channel)
      buffer.insert(source_->channel_names[channel], make_exr_slice(destination, channel, origin));
    file_.setFrameBuffer(buffer);
    file_.readPixels(origin.y, origin.y + destination.size.y - 1);
  }

  void read_luminance_and_chroma(const Imath::V2i& origin, const MutableVolumeView& destination) const {
    Imf::RgbaInputFile file(source_->file.path.string().c_str());
    if (file.dataWindow() != file_.header().dataWindow())
      throw Error("the OpenEXR data window changed while the file was open");
    std::vector<Imf::Rgba> row(destination.size.x);
    file.setFrameBuffer(row.data() - origin.x, 1, 0);
    auto* value = destination.get_data<float>();
    for (int y = origin.y; y < origin.y + destination.size.y; ++y) {
      file.readPixels(y);
      for (const Imf::Rgba& pixel : row)
        value = std::copy_n(std::array<float, 4>{pixel.r, pixel.g, pixel.b, pixel.a}.begin(), destination.channel_count,
                            value);
    }
  }

  Imf::InputFile file_;
  std::shared_ptr<ExrSource> source_ = std::make_shared<ExrSource>();
  bool has_chroma_ = false;
};

}  // namespace

void start_exr_threads() {
  static std::once_flag once;
  std::call_once(once, [] { Imf::setGlobalThreadCount(get_thread_count()); });
}

Imf::InputFile open_exr_file(const fs::path& path) {
  start_exr_threads();
  return {path.string().c_str(),
          Imf::ContextInitializer().setErrorHandler([](exr_const_context_t, exr_result_t, const char*) {})};
}

Imf::PixelType get_exr_pixel_type(const Encoding& encoding) {
  return is_integer(encoding.type) ? Imf::UINT : Imf::FLOAT;
}

Imf::Slice make_exr_slice(const VolumeView& rows, std::size_t channel, const Imath::V2i& origin) {
  const std::size_t pixel_bytes = std::size_t{4} * rows.channel_count;
  return Imf::Slice::Make(get_exr_pixel_type(rows.encoding), rows.data + 4 * channel, origin, rows.size.x, rows.size.y,
                          pixel_bytes, pixel_bytes * rows.size.x);
}

std::unique_ptr<Decoder> open_exr(const fs::path& path, const ReadOptions& options) {
  if (File::open(path).read_string(0, 4) != "v/1\x01") throw Error("invalid OpenEXR file: the magic number is missing");
  return std::make_unique<ExrDecoder>(path, options);
}

}  // namespace clearslice::io
