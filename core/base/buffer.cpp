#include "core/base/buffer.hpp"

#include <cstdint>

#include "core/base/error.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace clearslice {

Buffer::Buffer(std::size_t bytes) : memory_(static_cast<std::byte*>(std::calloc(bytes + 1, 1))) {
  if (!memory_) throw Error("there is not enough memory to allocate {:.1f} GB", static_cast<double>(bytes) / 1e9);
#ifdef __linux__
  // Page faults on 4 KiB pages take longer than reading the volume from a file.
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  void* start = memory_.get();
  if (std::align(huge_page, huge_page, start, bytes)) madvise(start, bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace clearslice
