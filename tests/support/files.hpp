#pragma once

#include <gmock/gmock.h>

#include <glm/vector_relational.hpp>

#include "core/io/reader.hpp"
#include "core/io/writer.hpp"
#include "tests/support/images.hpp"
#include "tests/support/temporary_directory.hpp"

namespace clearslice::test {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Returns an image whose values encode their index: (x + 10 y + 50 z + 3 c) mod 128, with c as in make_image().
inline Image make_index_ramp(const Header& header) {
  return make_image(header, [](glm::ivec3 index, int channel) {
    return (index.x + 10 * index.y + 50 * index.z + 3 * channel) % 128;
  });
}

template <class T>
std::string to_raw_bytes(const std::vector<T>& values, bool big_endian = false) {
  std::string bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  for (auto it = bytes.begin(); big_endian && it != bytes.end(); it += sizeof(T)) std::reverse(it, it + sizeof(T));
  return bytes;
}

inline auto fails_with(const std::string& substring) { return testing::ThrowsMessage<Error>(HasSubstr(substring)); }

MATCHER_P(is_at, expected, "") { return glm::all(glm::lessThan(glm::abs(arg - expected), glm::dvec3(2e-3))); }

class FileFixture : public testing::Test {
 protected:
  fs::path write_bytes(const std::string& name, const std::string& bytes) const {
    fs::create_directories((temporary_directory / name).parent_path());
    fs::remove(temporary_directory / name);  // truncating an existing file would block on disk I/O
    write_file(temporary_directory / name, bytes);
    return temporary_directory / name;
  }
  Image load_image(const std::string& name, const ReadOptions& options = {}) {
    return read_image(temporary_directory / name, options, progress_callbacks);
  }
  Header load_header(const std::string& name, const ReadOptions& options = {}) {
    return load_image(name, options).get_header();
  }

  // Returns the message of the Error that load_image throws, or an empty string if it succeeds.
  std::string get_load_error(const std::string& name, const ReadOptions& options = {}) {
    try {
      load_image(name, options);
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::vector<double> load_values(const std::string& name, const ReadOptions& options = {}) {
    return get_physical_values(load_image(name, options).get_frame());
  }
  fs::path save_image(const std::string& name, const Image& image, const WriteOptions& options = {}) {
    write_image(temporary_directory / name, image, options, progress_callbacks);
    return temporary_directory / name;
  }

  TemporaryDirectory temporary_directory;
  std::vector<std::string> notices;
  ProgressCallbacks progress_callbacks{
      .on_notice = [this](const Diagnostic& notice) { notices.push_back(notice.text); }};
};

}  // namespace clearslice::test
