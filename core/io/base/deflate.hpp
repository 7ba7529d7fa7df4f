#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace clearslice::io {

// Compresses blocks independently and in parallel, and ends each on a byte boundary, so that they concatenate to one
// standard stream. A gzip file of multiple members would be simpler, but some readers reject it.
class Deflater {
 public:
  enum class Wrapper { gzip, zlib };
  using Sink = std::function<void(std::span<const std::byte>)>;

  Deflater(Wrapper wrapper, Sink sink);

  void write(std::span<const std::byte> bytes);
  void finish();

 private:
  void compress(std::span<const std::byte> bytes);

  Wrapper wrapper_;
  Sink sink_;
  std::uint32_t checksum_;
  std::uint32_t length_ = 0;
  std::vector<std::byte> pending_;  // buffers writes that are smaller than a block
};

}  // namespace clearslice::io
