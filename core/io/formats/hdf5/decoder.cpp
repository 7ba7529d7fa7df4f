#include <algorithm>
#include <ranges>

#include "core/io/base/array_conventions.hpp"
#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/formats/factories.hpp"
#include "core/io/formats/hdf5/dataset.hpp"
#include "core/io/formats/zarr/json.hpp"

namespace clearslice::io {
namespace {

constexpr std::string_view data_exchange_name = "/exchange/data";

struct Hdf5Image {
  std::string name;
  Shape shape;
  VoxelType type;
  bool is_nexus_signal = false;
};

std::string get_parent_name(const std::string& name) { return name.substr(0, name.rfind('/')); }

Hdf5Id open_parent(Hdf5File& file, const std::string& name) { return file.open_object(get_parent_name(name) + "/."); }

// NeXus names the signal in an attribute of the group or, in old files, marks it with one of its own.
bool is_nexus_signal(Hdf5File& file, const std::string& name, hid_t dataset) {
  const Hdf5Id group = open_parent(file, name);
  return read_string_attribute(group, "NX_class") == "NXdata" &&
         (name.ends_with("/" + read_string_attribute(group, "signal")) || H5Aexists(dataset, "signal") > 0);
}

// Returns the numeric datasets with two or more axes, and `selected_name`, in descending order of size.
std::vector<Hdf5Image> list_images(Hdf5File& file, const std::string& selected_name, DatasetInfo& info) {
  std::vector<Hdf5Image> images;
  std::vector<std::string> failures;
  for (const std::string& name : file.list_links()) {
    const bool is_selected = name == selected_name || name == "/" + selected_name;
    try {
      run_with_path_context(to_single_line(name), [&] {
        const Hdf5Id object = file.open_object(name);
        if (H5Iget_type(object) != H5I_DATASET) return;
        const std::optional<VoxelType> type = get_dataset_type(object);
        const Shape shape = get_dataset_shape(object);
        const bool is_image = shape.size() >= 2 && !std::ranges::contains(shape, 0);
        if (type && (is_image || is_selected))
          images.push_back({name, shape, *type, is_nexus_signal(file, name, object)});
      });
    } catch (const Error& error) {
      if (is_selected) throw;
      failures.emplace_back(error.what());
    }
  }
  if (images.empty())
    throw Error("{}", failures.empty() ? "the HDF5 file holds no numeric dataset with two or more axes" : failures[0]);
  if (!failures.empty())
    info.notices.emplace_back(std::format("{} objects cannot be opened, such as {}", failures.size(), failures[0]));
  std::ranges::stable_sort(images, std::greater(), [](const Hdf5Image& image) {
    return std::ranges::fold_left(image.shape, 1.0, std::multiplies());
  });
  return images;
}

// Returns the name of the dataset that the file's layout declares as its data, or an empty string.
std::string find_declared_image(Hdf5File& file, std::span<const Hdf5Image> images) {
  if (std::ranges::contains(images, data_exchange_name, &Hdf5Image::name)) return std::string(data_exchange_name);
  std::string group_name = "/";
  for (int depth = 0; depth < 3; ++depth) {
    const std::string child = read_string_attribute(file.open_object(group_name), "default");
    if (child.empty() || !file.find_object(group_name + child).is_open()) break;
    group_name.append(child).append("/");
  }
  auto signals = images | std::views::filter([&](const Hdf5Image& image) {
                   return image.is_nexus_signal && image.name.starts_with(group_name);
                 });
  return std::ranges::distance(signals) == 1 ? signals.front().name : "";
}

// NeXus and Data Exchange have an "axes" attribute, HDF5 has labels, and ilastik has "axistags".
std::vector<std::string> read_axis_names(Hdf5File& file, const Hdf5Image& image, hid_t dataset) {
  std::vector<std::string> names = read_text_attribute(dataset, "axes");
  if (names.empty() && image.is_nexus_signal) names = read_text_attribute(open_parent(file, image.name), "axes");
  if (names.size() == 1) {
    const std::string list = names[0];
    names.assign_range(split(list, list.contains(':') ? ':' : ',') | std::views::transform(to_single_line));
  }
  if (names.empty()) names = read_text_attribute(dataset, "DIMENSION_LABELS");
  if (const std::string tags = read_string_attribute(dataset, "axistags"); names.empty() && tags.size() < 10'000) {
    const Json description = Json::parse(tags, nullptr, false);
    for (const Json& axis : get_elements(get_member(description, "axes")))
      names.push_back(get_json_text(get_member(axis, "key")));
  }
  const auto has_sibling = [&](const char* name) {
    return file.find_object(get_parent_name(image.name) + name).is_open();
  };
  if (names.empty() && image.shape.size() == 3 && (has_sibling("/theta") || has_sibling("/rotation_angle")))
    return {"theta", "y", "x"};
  return names;
}

// NeXus and netCDF store the coordinates of an axis in a dataset of its name. One more value than voxels means edges.
void read_axis_coordinates(Hdf5File& file, const Hdf5Image& image, std::span<const std::string> names,
                           std::string_view roles, DatasetInfo& info) {
  for (const auto [name, role, size] : std::views::zip(names, roles, image.shape) | std::views::reverse) {
    const Hdf5Id axis = file.find_object(get_parent_name(image.name) + "/" + name);
    const std::vector<double> values = read_small_dataset(axis);
    if (role < 'x' || size < 2 || (std::ssize(values) != size && std::ssize(values) != size + 1)) continue;
    const double step = (values.back() - values[0]) / (static_cast<double>(values.size()) - 1);
    const auto is_even = [&](double difference) { return std::abs(difference - step) < 0.05 * std::abs(step); };
    if (!std::ranges::all_of(values | std::views::pairwise_transform([](double a, double b) { return b - a; }),
                             is_even)) {
      info.notices.emplace_back(
          std::format("the coordinates '{}' are not evenly spaced, and are not used", to_single_line(name)),
          Remedy{Remedy::Kind::set_spacing});
      continue;
    }
    set_axis_coordinates(info.header.geometry, role - 'x', step, values[0] + (std::ssize(values) > size ? step / 2 : 0),
                         read_string_attribute(axis, "units"));
  }
}

void read_pixel_size(Hdf5File& file, const Hdf5Image& image, hid_t dataset, Geometry& geometry) {
  const std::vector<double> sizes = read_number_attribute(dataset, "element_size_um");
  for (int axis = 0; axis < 3; ++axis) {
    if (axis < std::ssize(sizes) && sizes.size() <= 3 && sizes.rbegin()[axis] > 0)
      set_axis_coordinates(geometry, axis, sizes.rbegin()[axis], 0, "um");
    if (!image.name.starts_with("/exchange/")) continue;
    const Hdf5Id size =
        file.find_object(std::format("/measurement/instrument/detector/actual_pixel_size_{}", "xyz"[axis]));
    if (const std::vector<double> values = read_small_dataset(size); values.size() == 1 && values[0] > 0)
      set_axis_coordinates(geometry, axis, values[0], 0, read_string_attribute(size, "units"));
  }
}

std::unique_ptr<Decoder> open_hdf5_image(Hdf5File& file, const Hdf5Image& image, DatasetInfo info,
                                         const ReadOptions& options) {
  file.take_linked_files();
  Hdf5Id owner = file.open_object(image.name);
  const hid_t dataset = owner;  // stays valid after the array has taken `owner`
  const std::vector<std::string> names = read_axis_names(file, image, dataset);
  const std::string roles = guess_axis_roles(image.shape, names);
  const std::string_view used_roles = options.axes.size() == roles.size() ? options.axes : roles;
  read_pixel_size(file, image, dataset, info.header.geometry);
  if (names.size() == roles.size()) read_axis_coordinates(file, image, names, used_roles, info);
  info.format = image.name == data_exchange_name ? "HDF5, Data Exchange"
                : image.is_nexus_signal          ? "HDF5, NeXus"
                                                 : "HDF5";
  info.sources = file.take_linked_files();

  const ChunkedLevel level{open_hdf5_array(std::move(owner))};
  auto decoder = make_chunked_decoder(std::move(info), roles, options.axes, {&level, 1});
  Header& header = decoder->dataset_info.header;
  guess_array_channel_kind(header, used_roles.ends_with('c'));
  // The packing of netCDF's conventions.
  for (const auto& [name, member] :
       {std::pair("scale_factor", &Encoding::slope), {"add_offset", &Encoding::intercept}}) {
    if (const std::vector<double> values = read_number_attribute(dataset, name); values.size() == 1)
      header.encoding.*member = values[0];
  }
  if (const auto values = read_number_attribute(dataset, "_FillValue"); values.size() == 1 && std::isfinite(values[0]))
    header.encoding.padding = {values[0], values[0]};
  const HeaderFields fields(split_key_value_lines(read_string_attribute(dataset, "clearslice")));
  apply_custom_fields(fields, header);
  apply_orientation_fields(fields, header.geometry);
  apply_position_fields(fields, header.geometry);
  return decoder;
}

}  // namespace

std::unique_ptr<Decoder> open_hdf5(const fs::path& path, const ReadOptions& options) {
  const auto lock = lock_hdf5();
  const auto file = std::make_shared<Hdf5File>(path);
  // Its values need a scaling for each slice.
  if (file->find_object("/minc-2.0").is_open())
    throw Error("this is a MINC 2 file, which Clearslice does not read; 'mnc2nii' converts it");
  if (options.series.empty() && file->find_object("/DataSet/ResolutionLevel 0").is_open())
    return open_imaris(file, options);

  DatasetInfo info;
  const std::vector<Hdf5Image> images = list_images(*file, options.series, info);
  std::vector<Series> series;
  series.reserve(images.size());
  for (const auto& [name, shape, type, is_signal] : images) {
    series.push_back(
        {.id = name,
         .name = name.substr(1),
         .description = std::format("{}, {}, {}", to_single_line(name), join(shape, " x "), to_name(type))});
  }
  const std::string declared_name = options.series.empty() ? find_declared_image(*file, images) : "";
  const Hdf5Image& image = declared_name.empty() ? images[select_series(info, std::move(series), options)]
                                                 : *std::ranges::find(images, declared_name, &Hdf5Image::name);
  return run_with_path_context(to_single_line(image.name),
                               [&] { return open_hdf5_image(*file, image, std::move(info), options); });
}

}  // namespace clearslice::io
