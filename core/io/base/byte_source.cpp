#include "core/io/base/byte_source.hpp"

#include <bzlib.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace clearslice::io {
namespace {

class PlainSource : public ByteSource {
 public:
  explicit PlainSource(const Storage& storage)
      : file_(File::open(storage.path)),
        start_(storage.offset + std::max<std::int64_t>(storage.skip_bytes, 0)),
        is_at_end_(storage.skip_bytes < 0) {}

  void set_required_size(std::uint64_t bytes) override {
    const std::uint64_t size = file_.size();
    if (size < start_ || size - start_ < bytes) throw make_truncation_error(size, start_ + bytes);
    if (is_at_end_) start_ = size - bytes;
  }
  void read(std::uint64_t offset, std::span<std::byte> destination) override {
    file_.read(start_ + offset, destination);
  }
  bool has_random_access() const override { return true; }

 private:
  File file_;
  std::uint64_t start_;
  bool is_at_end_;
};

// Text values have no fixed offsets, so the first `read` parses all of them.
class TextSource : public ByteSource {
 public:
  explicit TextSource(const Storage& storage) : file_(File::open(storage.path)), storage_(storage) {}

  void set_required_size(std::uint64_t bytes) override {
    count_ = bytes / get_type_size(storage_.text_type);
    const std::uint64_t min_size = storage_.offset + 2 * count_ - 1;
    if (file_.size() < min_size) throw make_truncation_error(file_.size(), min_size);
  }

  void read(std::uint64_t offset, std::span<std::byte> destination) override {
    if (!values_.data()) visit_type(storage_.text_type, [&]<class T>(T) { parse_values<T>(); });
    std::memcpy(destination.data(), values_.data() + offset, destination.size());
  }

  std::size_t get_buffer_bytes() const override { return file_.size() + count_ * get_type_size(storage_.text_type); }

 private:
  template <class T>
  void parse_values() {
    const std::string text = file_.read_string(storage_.offset, file_.size());
    const auto is_separator = [](char c) { return static_cast<unsigned char>(c) <= ' ' || c == ',' || c == '+'; };
    const char* cursor = text.data();
    const char* const end = cursor + text.size();
    Buffer values(count_ * sizeof(T));
    for (std::uint64_t i = 0; i < count_; ++i) {
      cursor = std::find_if_not(cursor, end, is_separator);
      if (cursor == end) throw Error("the file is truncated: it has {} of {} values", i, count_);
      const auto [value_end, error] = std::from_chars(cursor, end, reinterpret_cast<T*>(values.data())[i]);
      if (error != std::errc{} || (value_end != end && !is_separator(*value_end))) {
        throw Error("value {} is not a number of type {}", i + 1, to_name(storage_.text_type));
      }
      cursor = value_end;
    }
    values_ = std::move(values);
  }

  File file_;
  Storage storage_;
  std::uint64_t count_ = 0;
  Buffer values_;
};

class Bzip2Source : public ByteSource {
 public:
  explicit Bzip2Source(const Storage& storage) : file_(File::open(storage.path)), storage_(storage) {
    restart_stream();
  }
  ~Bzip2Source() override { BZ2_bzDecompressEnd(&stream_); }

  void set_required_size(std::uint64_t bytes) override { end_ = storage_.skip_bytes + bytes; }

  void read(std::uint64_t offset, std::span<std::byte> destination) override {
    offset += storage_.skip_bytes;
    if (offset < position_) restart_stream();
    std::array<std::byte, 1 << 14> skipped;
    while (position_ < offset) decompress_chunk(std::span(skipped).first(std::min(skipped.size(), offset - position_)));
    while (!destination.empty())
      destination =
          destination.subspan(decompress_chunk(destination.first(std::min<std::size_t>(destination.size(), 1 << 30))));
    while (position_ >= end_ && !is_finished_) decompress_chunk(skipped);
  }

 private:
  void restart_stream() {
    begin_stream(storage_.offset);
    position_ = 0;
  }

  void begin_stream(std::uint64_t file_offset) {
    BZ2_bzDecompressEnd(&stream_);
    stream_ = {};
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
    file_offset_ = file_offset;
    is_finished_ = false;
  }

  std::size_t decompress_chunk(std::span<std::byte> destination) {
    if (is_finished_) begin_stream(file_offset_ - stream_.avail_in);  // parallel compressors concatenate streams
    if (stream_.avail_in == 0) {
      input_ = file_.read_string(file_offset_, 1 << 16);
      file_offset_ += input_.size();
      stream_.next_in = input_.data();
      stream_.avail_in = input_.size();
    }
    stream_.next_out = reinterpret_cast<char*>(destination.data());
    stream_.avail_out = destination.size();
    const int status = BZ2_bzDecompress(&stream_);
    const std::size_t output_bytes = destination.size() - stream_.avail_out;
    if (status < 0) throw Error("the bzip2 data is corrupt (status {})", status);
    if (status == BZ_OK && output_bytes == 0 && input_.empty())
      throw Error("the bzip2 data is truncated after {} bytes", file_offset_);
    is_finished_ = status == BZ_STREAM_END;
    position_ += output_bytes;
    return output_bytes;
  }

  File file_;
  Storage storage_;
  bz_stream stream_{};
  std::string input_;
  std::uint64_t file_offset_ = 0;
  std::uint64_t position_ = 0;
  std::uint64_t end_ = 0;
  bool is_finished_ = false;
};

class DetachedSource : public ByteSource {
 public:
  explicit DetachedSource(std::vector<Storage> segments) : segments_(std::move(segments)) {}

  void set_required_size(std::uint64_t bytes) override {
    if (segments_.empty() || bytes % segments_.size() != 0) {
      throw Error("array size {} bytes is not divisible by the data file count {}", bytes, segments_.size());
    }
    segment_bytes_ = bytes / segments_.size();
    for (std::size_t segment = segments_.size(); segment-- > 0;)
      run_with_path_context(describe_segment(segment), [&] { open_segment(segment); });
  }

  void read(std::uint64_t offset, std::span<std::byte> destination) override {
    while (!destination.empty()) {
      const std::size_t segment = offset / segment_bytes_;
      const std::size_t count = std::min<std::uint64_t>(destination.size(), segment_bytes_ - offset % segment_bytes_);
      run_with_path_context(describe_segment(segment), [&] {
        if (segment != open_segment_) open_segment(segment);
        open_source_->read(offset % segment_bytes_, destination.first(count));
      });
      offset += count;
      destination = destination.subspan(count);
    }
  }

  bool has_random_access() const override {
    return segments_.size() == 1 && segments_[0].encoding == StorageEncoding::plain;
  }

 private:
  std::string describe_segment(std::size_t segment) const {
    return "its data file " + segments_[segment].path.filename().string();
  }

  void open_segment(std::size_t segment) {
    auto source = open_source(segments_[segment]);
    source->set_required_size(segment_bytes_);
    open_source_ = std::move(source);
    open_segment_ = segment;
  }

  std::vector<Storage> segments_;
  std::uint64_t segment_bytes_ = 0;
  std::unique_ptr<ByteSource> open_source_;
  std::size_t open_segment_ = 0;
};

}  // namespace

Storage detect_storage(const fs::path& path) {
  const std::string signature = File::open(path).read_string(0, 3);
  return {path, signature == "\x1f\x8b\x08" ? StorageEncoding::deflate
                                            : (signature == "BZh" ? StorageEncoding::bzip2 : StorageEncoding::plain)};
}

std::unique_ptr<ByteSource> open_source(const Storage& storage) {
  stat_file(storage.path);
  if (storage.skip_bytes < 0 && storage.encoding != StorageEncoding::plain)
    throw Error("byte skip {} requires uncompressed binary data", storage.skip_bytes);
  switch (storage.encoding) {
    case StorageEncoding::deflate: return make_inflate_source(storage);
    case StorageEncoding::bzip2: return std::make_unique<Bzip2Source>(storage);
    case StorageEncoding::text: return std::make_unique<TextSource>(storage);
    default: return std::make_unique<PlainSource>(storage);
  }
}

std::unique_ptr<ByteSource> make_detached_source(std::vector<Storage> segments) {
  return std::make_unique<DetachedSource>(std::move(segments));
}

}  // namespace clearslice::io
