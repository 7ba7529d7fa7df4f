#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "core/io/base/file.hpp"

// Ownership, errors and attributes for the C interface of HDF5.
namespace clearslice::io {

// Every use of the library needs this lock, because not all builds are thread-safe. It also stops the library from
// printing errors on this thread.
std::unique_lock<std::recursive_mutex> lock_hdf5();

// Throws an Error with the library's most specific message.
[[noreturn]] void throw_hdf5_error();

auto check_hdf5(auto result) {
  if (result < 0) throw_hdf5_error();
  return result;
}

// Owns a file, an object, a type, a dataspace or a property list.
class Hdf5Id {
 public:
  Hdf5Id() = default;
  explicit Hdf5Id(hid_t id) : id_(check_hdf5(id)) {}
  Hdf5Id(Hdf5Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Hdf5Id& operator=(Hdf5Id&& other) noexcept;
  ~Hdf5Id();

  operator hid_t() const { return id_; }
  bool is_open() const { return id_ >= 0; }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

hid_t get_native_type(VoxelType type);

// File access without locks, which many network file systems lack.
Hdf5Id make_file_access_list();

std::vector<std::int64_t> get_dataset_shape(hid_t dataset);

// These return nothing if the attribute is missing or has another type.
std::vector<std::string> read_text_attribute(hid_t object, const std::string& name);
std::vector<double> read_number_attribute(hid_t object, const std::string& name);
// Concatenates the elements, because Imaris stores a string as an array of characters.
std::string read_string_attribute(hid_t object, const std::string& name);

// Returns nothing unless `dataset` is numeric and has at most a million values.
std::vector<double> read_small_dataset(hid_t dataset);

// A file that is open for reading. Its external links and virtual datasets cannot leave its directory.
class Hdf5File {
 public:
  explicit Hdf5File(const fs::path& path);

  // Throws Error if the object is missing, or if it or its data is outside the directory.
  Hdf5Id open_object(const std::string& name);
  // Returns a closed id if there is no link `name`.
  Hdf5Id find_object(const std::string& name);
  // The absolute names of all links, without following soft and external ones.
  std::vector<std::string> list_links() const;

  // The other files that the objects opened since the last call need.
  std::vector<SourceFile> take_linked_files() { return std::exchange(linked_files_, {}); }

 private:
  Hdf5Id open_object(hid_t location, const std::string& name, int depth);
  fs::path resolve_linked_file(const fs::path& parent_file, const std::string& name);
  void check_storage(hid_t dataset, int depth);

  fs::path path_;
  Hdf5Id file_;
  std::vector<SourceFile> linked_files_;
};

}  // namespace clearslice::io
