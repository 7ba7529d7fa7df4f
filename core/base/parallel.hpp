#pragma once

#include <cstdint>
#include <functional>

namespace clearslice {

// Calls `body` in parallel on ranges that partition [0, count). Only ranges longer than `grain_size` are split. An
// exception cancels the remaining ranges and is rethrown. The wrapper keeps oneTBB's headers out of its callers.
void parallel_for_ranges(std::int64_t count, std::int64_t grain_size,
                         const std::function<void(std::int64_t begin, std::int64_t end)>& body);

void parallel_for(std::int64_t count, const std::function<void(std::int64_t index)>& body);

int get_thread_count();

}  // namespace clearslice
