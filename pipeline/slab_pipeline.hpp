#pragma once

#include "core/io/reader.hpp"
#include "pipeline/device_pool.hpp"
#include "pipeline/slabs.hpp"

namespace clearslice {

// Receives the result inside slab.core.
using SlabConsumer = std::function<void(const Slab& slab, const VolumeView& result)>;

struct SlabWork {
  Reader& reader;
  const Method& method;
  DevicePool& pool;
  const SlabConsumer& consume;
  Encoding result_encoding;
  SlabSequence slabs;
  double voxel_count = 0;  // in all slabs
};

// Each worker thread reads, denoises and writes one slab at a time. Reads and writes are serialised in slab order, so
// the stages overlap while file access stays sequential. `progress` must be thread-safe.
void run_slabs(const SlabWork& work, const ProgressCallbacks& progress);

// Thread-safe callbacks that forward one call at a time to `progress`, which must outlive them.
ProgressCallbacks make_thread_safe(const ProgressCallbacks& progress);

}  // namespace clearslice
