#include "core/io/base/deflate.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <memory>

#include "core/base/parallel.hpp"
#include "core/io/base/file.hpp"
#include "core/io/base/samples.hpp"

namespace clearslice::io {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t block_bytes = 1 << 19;
constexpr std::size_t batch_blocks = 32;
constexpr std::size_t max_compressed_bytes = block_bytes + 1024;  // uncompressed blocks add 5 bytes per 65535 bytes

std::size_t compress_block(std::span<const std::byte> block, std::byte* destination) {
  struct Workspace {
    isal_zstream stream;
    std::array<std::uint8_t, ISAL_DEF_LVL2_DEFAULT> tables;
  };
  const auto workspace = std::make_unique<Workspace>();
  isal_zstream& stream = workspace->stream;
  isal_deflate_stateless_init(&stream);
  stream.level = 2;
  stream.level_buf = workspace->tables.data();
  stream.level_buf_size = workspace->tables.size();
  stream.flush = FULL_FLUSH;
  stream.next_in = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(block.data()));
  stream.avail_in = block.size();
  stream.next_out = reinterpret_cast<std::uint8_t*>(destination);
  stream.avail_out = max_compressed_bytes;
  if (const int status = isal_deflate_stateless(&stream); status != COMP_OK)
    throw Error("deflate compression failed with status {}", status);
  return stream.total_out;
}

}  // namespace

Deflater::Deflater(Wrapper wrapper, Sink sink)
    : wrapper_(wrapper), sink_(std::move(sink)), checksum_(wrapper == Wrapper::gzip ? 0 : 1) {
  sink_(to_byte_span(wrapper == Wrapper::gzip ? "\x1f\x8b\x08\0\0\0\0\0\0\xff"sv : "\x78\x5e"sv));
}

void Deflater::write(std::span<const std::byte> bytes) {
  const bool is_small = bytes.size() < block_bytes;
  if (is_small) pending_.append_range(bytes);
  if (is_small && pending_.size() < 4 * block_bytes) return;
  compress(pending_);
  pending_.clear();
  if (!is_small) compress(bytes);
}

void Deflater::compress(std::span<const std::byte> bytes) {
  const std::size_t block_count = (bytes.size() + block_bytes - 1) / block_bytes;
  const auto compressed =
      std::make_unique_for_overwrite<std::byte[]>(std::min(block_count, batch_blocks) * max_compressed_bytes);
  while (!bytes.empty()) {
    const auto batch = bytes.first(std::min(bytes.size(), batch_blocks * block_bytes));
    bytes = bytes.subspan(batch.size());
    std::vector<std::size_t> sizes((batch.size() + block_bytes - 1) / block_bytes);
    parallel_for(std::ssize(sizes), [&](std::int64_t block) {
      const auto remaining = batch.subspan(block * block_bytes);
      sizes[block] = compress_block(remaining.first(std::min(remaining.size(), block_bytes)),
                                    &compressed[block * max_compressed_bytes]);
    });
    const auto* data = reinterpret_cast<const unsigned char*>(batch.data());
    checksum_ = (wrapper_ == Wrapper::gzip ? crc32_gzip_refl : isal_adler32)(checksum_, data, batch.size());
    length_ += batch.size();
    for (std::size_t block = 0; block < sizes.size(); ++block)
      sink_({&compressed[block * max_compressed_bytes], sizes[block]});
  }
}

void Deflater::finish() {
  compress(pending_);
  std::string end("\x03\0"sv);  // an empty final deflate block
  append_scalar(end, checksum_, wrapper_ == Wrapper::zlib);
  if (wrapper_ == Wrapper::gzip) append_scalar(end, length_);
  sink_(to_byte_span(end));
}

}  // namespace clearslice::io
