#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace clearslice {

// Zero-initialised host memory for voxels. Physical pages are allocated on first access.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes);  // throws Error if the allocation fails

  std::byte* data() { return memory_.get(); }
  const std::byte* data() const { return memory_.get(); }

 private:
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };
  std::unique_ptr<std::byte, Free> memory_;
};

}  // namespace clearslice
