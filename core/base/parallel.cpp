#include "core/base/parallel.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

namespace clearslice {

void parallel_for_ranges(std::int64_t count, std::int64_t grain_size,
                         const std::function<void(std::int64_t begin, std::int64_t end)>& body) {
  if (count <= grain_size || get_thread_count() == 1) {
    for (std::int64_t begin = 0; begin < count; begin += grain_size) body(begin, std::min(begin + grain_size, count));
    return;
  }
  tbb::parallel_for(tbb::blocked_range<std::int64_t>(0, count, grain_size),
                    [&](const auto& range) { body(range.begin(), range.end()); });
}

void parallel_for(std::int64_t count, const std::function<void(std::int64_t index)>& body) {
  parallel_for_ranges(count, 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) body(index);
  });
}

int get_thread_count() { return tbb::this_task_arena::max_concurrency(); }

}  // namespace clearslice
