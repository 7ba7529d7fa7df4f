#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <deque>
#include <limits>

#include "core/io/base/byte_source.hpp"

namespace clearslice::io {
namespace {

constexpr std::uint64_t max_compression_ratio = 1032;  // the upper bound of the deflate format
constexpr std::size_t max_checkpoint_count = 64;       // per checkpoint list; a checkpoint takes about 90 KB

// The decompressor's state at one stream position. A copy without pending input serves as a checkpoint.
struct Cursor {
  inflate_state state;
  std::uint64_t file_offset = 0;  // the offset of the first byte not yet passed to `state`
  std::uint64_t position = 0;
};

// Checkpoints make backward seeks fast, and allow alternating reads of multiple channel planes at full speed.
class InflateSource : public ByteSource {
 public:
  explicit InflateSource(const Storage& storage) : file_(File::open(storage.path)), storage_(storage) { rewind(); }

  void set_required_size(std::uint64_t bytes) override {
    end_ = storage_.skip_bytes + bytes;
    check_deflate_capacity(file_.size(), end_);
  }

  void read(std::uint64_t offset, std::span<std::byte> destination) override {
    offset += storage_.skip_bytes;
    try {
      if (offset != cursor_.position) restore_nearest_checkpoint(offset);
      skip_to(offset);
      while (!destination.empty()) destination = destination.subspan(inflate_chunk(destination));
      // The checksum follows the array and any trailing data, so decompress to the end of the stream.
      while (cursor_.position >= end_ && cursor_.state.block_state != ISAL_BLOCK_FINISH) inflate_chunk(skipped_);
    } catch (const Error&) {
      rewind();
      throw;
    }
  }

 private:
  void rewind() {
    cursor_.position = 0;
    begin_member(storage_.offset);
  }

  void begin_member(std::uint64_t file_offset) {
    isal_inflate_init(&cursor_.state);
    cursor_.state.crc_flag = file_.read_string(file_offset, 2) == "\x1f\x8b" ? ISAL_GZIP : ISAL_ZLIB;
    cursor_.file_offset = file_offset;
  }

  void save_checkpoint(std::deque<Cursor>& checkpoints) const {
    if (checkpoints.size() == max_checkpoint_count) checkpoints.pop_front();
    Cursor& checkpoint = checkpoints.emplace_back(cursor_);
    checkpoint.file_offset -= std::exchange(checkpoint.state.avail_in, 0);
  }

  void restore_nearest_checkpoint(std::uint64_t offset) {
    save_checkpoint(seek_checkpoints_);
    if (cursor_.position > offset) rewind();
    for (const auto* checkpoints : {&periodic_checkpoints_, &seek_checkpoints_}) {
      for (const Cursor& checkpoint : *checkpoints) {
        if (checkpoint.position <= offset && checkpoint.position > cursor_.position) cursor_ = checkpoint;
      }
    }
  }

  void skip_to(std::uint64_t offset) {
    while (cursor_.position < offset) {
      inflate_chunk(std::span(skipped_).first(std::min<std::uint64_t>(skipped_.size(), offset - cursor_.position)));
    }
  }

  // Calls the decompressor once, and returns the number of bytes written to `destination`, which may be 0.
  std::size_t inflate_chunk(std::span<std::byte> destination) {
    inflate_state& state = cursor_.state;
    if (state.block_state == ISAL_BLOCK_FINISH) {
      const std::uint64_t next = cursor_.file_offset - state.avail_in;
      if (file_.read_string(next, 2) != "\x1f\x8b") {
        throw Error("the decompressed data has {} bytes, fewer than the header requires", cursor_.position);
      }
      begin_member(next);
    }
    if (state.avail_in == 0) {
      state.next_in = reinterpret_cast<std::uint8_t*>(input_.data());
      state.avail_in = file_.read_some(cursor_.file_offset, input_);
      cursor_.file_offset += state.avail_in;
    }
    const bool is_input_exhausted = state.avail_in == 0;
    const std::size_t capacity = std::min<std::size_t>(destination.size(), 1 << 30);
    state.next_out = reinterpret_cast<std::uint8_t*>(destination.data());
    state.avail_out = capacity;
    const int status = isal_inflate(&state);
    if (status != ISAL_DECOMP_OK) throw Error("the compressed data is damaged (status {})", status);
    const std::size_t output_bytes = capacity - state.avail_out;
    if (is_input_exhausted && output_bytes == 0 && state.block_state != ISAL_BLOCK_FINISH) {
      throw Error("the file is truncated: the compressed stream is incomplete after {} bytes", file_.size());
    }
    cursor_.position += output_bytes;
    const std::uint64_t checkpoint_interval = std::max<std::uint64_t>(8 << 20, end_ / max_checkpoint_count);
    if (cursor_.position >=
        checkpoint_interval + (periodic_checkpoints_.empty() ? 0 : periodic_checkpoints_.back().position))
      save_checkpoint(periodic_checkpoints_);
    return output_bytes;
  }

  File file_;
  Storage storage_;
  std::uint64_t end_ = std::numeric_limits<std::uint64_t>::max();
  Cursor cursor_;
  std::deque<Cursor> periodic_checkpoints_;
  std::deque<Cursor> seek_checkpoints_;
  std::array<std::byte, 1 << 19> input_;
  std::array<std::byte, 1 << 19> skipped_;
};

}  // namespace

void check_deflate_capacity(std::uint64_t file_bytes, std::uint64_t bytes) {
  if (bytes / max_compression_ratio > file_bytes) {
    throw Error("the file is truncated: {} compressed bytes cannot hold the {} bytes required", file_bytes, bytes);
  }
}

std::unique_ptr<ByteSource> make_inflate_source(const Storage& storage) {
  return std::make_unique<InflateSource>(storage);
}

}  // namespace clearslice::io
