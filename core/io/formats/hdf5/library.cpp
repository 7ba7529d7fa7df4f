#include "core/io/formats/hdf5/library.hpp"

#include <algorithm>
#include <exception>

#include "core/base/text.hpp"
#include "core/io/base/array_conventions.hpp"

namespace clearslice::io {
namespace {

constexpr hssize_t max_value_count = 1 << 20;

// Calls a function that fills a buffer with a name and returns its length.
std::string read_hdf5_name(const auto& get_name) {
  std::string name(check_hdf5(get_name(nullptr, 0)), '\0');
  check_hdf5(get_name(name.data(), name.size() + 1));
  return name;
}

// Returns the number of values if they have one of `classes` and are within the limit, and otherwise 0.
std::size_t count_readable_values(hid_t type, hid_t space, std::initializer_list<H5T_class_t> classes) {
  const hssize_t count = H5Sget_simple_extent_npoints(space);
  return std::ranges::contains(classes, H5Tget_class(type)) && count > 0 && count <= max_value_count ? count : 0;
}

Hdf5Id find_attribute(hid_t object, const std::string& name) {
  return object >= 0 && H5Aexists(object, name.c_str()) > 0 ? Hdf5Id(H5Aopen(object, name.c_str(), H5P_DEFAULT))
                                                            : Hdf5Id();
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_hdf5() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

void throw_hdf5_error() {
  std::string message;
  const auto store_first = [](unsigned, const H5E_error2_t* error, void* text) {
    *static_cast<std::string*>(text) = error->desc ? error->desc : "";
    return herr_t{1};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, store_first, &message);
  throw Error("HDF5 reports: {:.200}", to_single_line(message));
}

Hdf5Id& Hdf5Id::operator=(Hdf5Id&& other) noexcept {
  std::swap(id_, other.id_);
  return *this;
}

Hdf5Id::~Hdf5Id() {
  if (!is_open()) return;
  const auto lock = lock_hdf5();
  H5Idec_ref(id_);
}

hid_t get_native_type(VoxelType type) {
  const std::array types{H5T_NATIVE_UINT8, H5T_NATIVE_INT8,   H5T_NATIVE_UINT16, H5T_NATIVE_INT16, H5T_NATIVE_UINT32,
                         H5T_NATIVE_INT32, H5T_NATIVE_UINT64, H5T_NATIVE_INT64,  H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
  return types[std::to_underlying(type)];
}

Hdf5Id make_file_access_list() {
  Hdf5Id list(H5Pcreate(H5P_FILE_ACCESS));
  check_hdf5(H5Pset_file_locking(list, false, true));
  return list;
}

std::vector<std::int64_t> get_dataset_shape(hid_t dataset) {
  const Hdf5Id space(H5Dget_space(dataset));
  std::vector<hsize_t> shape(check_hdf5(H5Sget_simple_extent_ndims(space)));
  check_hdf5(H5Sget_simple_extent_dims(space, shape.data(), nullptr));
  return {shape.begin(), shape.end()};
}

std::vector<std::string> read_text_attribute(hid_t object, const std::string& name) {
  const Hdf5Id attribute = find_attribute(object, name);
  if (!attribute.is_open()) return {};
  const Hdf5Id type(H5Aget_type(attribute));
  const std::size_t count = count_readable_values(type, Hdf5Id(H5Aget_space(attribute)), {H5T_STRING});
  std::vector<std::string> texts;
  if (count > 0 && H5Tis_variable_str(type) > 0) {
    std::vector<char*> pointers(count);
    check_hdf5(H5Aread(attribute, type, static_cast<void*>(pointers.data())));
    for (char* text : pointers) {
      texts.emplace_back(text ? text : "");
      H5free_memory(text);
    }
  } else if (const std::size_t length = H5Tget_size(type); count > 0 && count * length <= max_value_count) {
    std::string characters(count * length, '\0');
    check_hdf5(H5Aread(attribute, type, characters.data()));
    for (std::size_t i = 0; i < count; ++i) texts.emplace_back(characters.substr(i * length, length).c_str());
  }
  return texts;
}

std::vector<double> read_number_attribute(hid_t object, const std::string& name) {
  const Hdf5Id attribute = find_attribute(object, name);
  if (!attribute.is_open()) return {};
  std::vector<double> values(
      count_readable_values(Hdf5Id(H5Aget_type(attribute)), Hdf5Id(H5Aget_space(attribute)), {H5T_INTEGER, H5T_FLOAT}));
  if (!values.empty()) check_hdf5(H5Aread(attribute, H5T_NATIVE_DOUBLE, values.data()));
  return values;
}

std::string read_string_attribute(hid_t object, const std::string& name) {
  return join(read_text_attribute(object, name), "");
}

std::vector<double> read_small_dataset(hid_t dataset) {
  if (dataset < 0 || H5Iget_type(dataset) != H5I_DATASET) return {};
  std::vector<double> values(
      count_readable_values(Hdf5Id(H5Dget_type(dataset)), Hdf5Id(H5Dget_space(dataset)), {H5T_INTEGER, H5T_FLOAT}));
  if (!values.empty()) check_hdf5(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  return values;
}

Hdf5File::Hdf5File(const fs::path& path)
    : path_(fs::absolute(path)), file_(H5Fopen(path_.string().c_str(), H5F_ACC_RDONLY, make_file_access_list())) {}

Hdf5Id Hdf5File::open_object(const std::string& name) { return open_object(file_, name, 0); }

Hdf5Id Hdf5File::find_object(const std::string& name) {
  // H5Lexists would follow the links of the parent groups unchecked.
  const std::size_t slash = name.rfind('/');
  const Hdf5Id parent = slash == 0 ? open_object("/") : find_object(name.substr(0, slash));
  const std::string leaf = name.substr(slash + 1);
  if (!parent.is_open() || leaf.empty() || leaf == "." || H5Lexists(parent, leaf.c_str(), H5P_DEFAULT) <= 0) return {};
  return open_object(parent, leaf, 0);
}

std::vector<std::string> Hdf5File::list_links() const {
  std::vector<std::string> names;
  const auto add_name = [](hid_t, const char* name, const H5L_info2_t*, void* list) {
    static_cast<std::vector<std::string>*>(list)->push_back("/" + std::string(name));
    return herr_t{0};
  };
  check_hdf5(H5Lvisit2(file_, H5_INDEX_NAME, H5_ITER_INC, add_name, &names));
  return names;
}

Hdf5Id Hdf5File::open_object(hid_t location, const std::string& name, int depth) {
  struct Traversal {
    Hdf5File& file;
    std::exception_ptr error;
  } traversal{*this};
  const auto check_link = [](const char* parent_file, const char*, const char* child_file, const char*, unsigned*,
                             hid_t, void* data) {
    auto& state = *static_cast<Traversal*>(data);
    try {
      state.file.resolve_linked_file(parent_file, child_file);
    } catch (...) {
      state.error = std::current_exception();
    }
    return herr_t{state.error ? -1 : 0};
  };
  const Hdf5Id access(H5Pcreate(H5P_LINK_ACCESS));
  check_hdf5(H5Pset_elink_cb(access, check_link, &traversal));
  const hid_t id = H5Oopen(location, name.c_str(), access);
  if (traversal.error) std::rethrow_exception(traversal.error);
  Hdf5Id object(id);
  if (H5Iget_type(object) == H5I_DATASET) check_storage(object, depth);
  return object;
}

// The library looks in other directories only if it cannot open this file.
fs::path Hdf5File::resolve_linked_file(const fs::path& parent_file, const std::string& name) {
  fs::path path = resolve_inner_path(path_.parent_path(), parent_file.parent_path(), name);
  run_with_path_context("the linked file " + to_single_line(name), [&] {
    const SourceFile source = stat_file(path);
    if (H5Fis_accessible(path.string().c_str(), make_file_access_list()) <= 0) throw Error("it is not an HDF5 file");
    if (!std::ranges::contains(linked_files_, source)) linked_files_.push_back(source);
  });
  return path;
}

// The library would read a virtual dataset's missing source as fill values.
void Hdf5File::check_storage(hid_t dataset, int depth) {
  constexpr int max_depth = 3;
  const Hdf5Id creation(H5Dget_create_plist(dataset));
  if (H5Pget_external_count(creation) > 0) throw Error("datasets with external raw storage are not supported");
  if (H5Pget_layout(creation) != H5D_VIRTUAL) return;
  if (depth == max_depth) throw Error("the virtual datasets are nested more than {} deep", max_depth);
  std::size_t count = 0;
  check_hdf5(H5Pget_virtual_count(creation, &count));
  const fs::path parent_file = read_hdf5_name(std::bind_front(H5Fget_name, dataset));
  std::pair<std::string, std::string> previous;
  for (std::size_t i = 0; i < count; ++i) {
    const std::pair source(read_hdf5_name(std::bind_front(H5Pget_virtual_filename, hid_t{creation}, i)),
                           read_hdf5_name(std::bind_front(H5Pget_virtual_dsetname, hid_t{creation}, i)));
    if (std::exchange(previous, source) == source) continue;
    const auto& [file_name, dataset_name] = source;
    if (file_name.contains('%') || dataset_name.contains('%'))
      throw Error("the virtual dataset's name pattern '{}' is not supported", to_single_line(file_name + dataset_name));
    const fs::path path = file_name == "." ? parent_file : resolve_linked_file(parent_file, file_name);
    open_object(Hdf5Id(H5Fopen(path.string().c_str(), H5F_ACC_RDONLY, make_file_access_list())), dataset_name,
                depth + 1);
  }
}

}  // namespace clearslice::io
