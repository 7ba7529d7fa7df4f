#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/io/reader.hpp"
#include "core/render/view.hpp"

namespace clearslice {

class VolumeSource;

struct LayerSource {
  std::shared_ptr<VolumeSource> source;
  Header header;  // see place_header
  LayerView defaults;
};

// The opened layers of one dataset, by path. Any thread may use it.
class LayerSources {
 public:
  // `memory_limit` applies to each layer; see VolumeSource. `data` must outlive this object.
  LayerSources(const Header& data, std::size_t memory_limit) : data_(data), memory_limit_(memory_limit) {}

  // Reads the layer unless it is open. Throws Error if it cannot be read or does not overlap the data.
  std::shared_ptr<const LayerSource> open_layer(const std::string& path, const ProgressCallbacks& progress);
  std::shared_ptr<const LayerSource> find_layer(const std::string& path) const;  // null unless it is open
  void close_layer(const std::string& path);

  std::vector<SourceFile> list_files() const;

 private:
  const Header& data_;
  std::size_t memory_limit_;
  mutable std::mutex mutex_;  // it is not held while a layer is read
  std::map<std::string, std::shared_ptr<const LayerSource>> layers_;
};

}  // namespace clearslice
