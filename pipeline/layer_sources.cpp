#include "pipeline/layer_sources.hpp"

#include <ranges>

#include "core/analysis/default_view.hpp"
#include "pipeline/placed_image.hpp"
#include "pipeline/volume_source.hpp"

namespace clearslice {

std::shared_ptr<const LayerSource> LayerSources::open_layer(const std::string& path,
                                                            const ProgressCallbacks& progress) {
  if (auto layer = find_layer(path)) return layer;
  std::shared_ptr<Reader> reader = open_reader(path, {}, progress);
  const auto layer = std::make_shared<LayerSource>(nullptr, place_header(*reader, data_, "layer"));
  layer->source = std::make_shared<VolumeSource>(std::move(reader), memory_limit_);
  const std::shared_ptr<const Image> sample = layer->source->load(progress);
  const Header& header = layer->header;
  const bool has_labels = header.channel_count == 1 &&
                          (header.is_label_map || detect_categorical_values(read_samples(*sample)).is_label_map);
  const View view = make_default_view(header, sample->get_frame());
  layer->defaults = {.path = path,
                     .style = has_labels ? LayerStyle::labels : LayerStyle::values,
                     .range = view.channels.empty() ? view.range : view.channels[0].range};
  const std::scoped_lock lock(mutex_);
  return layers_.emplace(path, layer).first->second;
}

std::shared_ptr<const LayerSource> LayerSources::find_layer(const std::string& path) const {
  const std::scoped_lock lock(mutex_);
  return layers_.contains(path) ? layers_.at(path) : nullptr;
}

void LayerSources::close_layer(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  layers_.erase(path);
}

std::vector<SourceFile> LayerSources::list_files() const {
  const std::scoped_lock lock(mutex_);
  std::vector<SourceFile> files;
  for (const auto& layer : layers_ | std::views::values) files.append_range(layer->source->get_info().sources);
  return files;
}

}  // namespace clearslice
