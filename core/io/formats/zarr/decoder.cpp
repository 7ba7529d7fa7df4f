#include <algorithm>
#include <charconv>
#include <ranges>

#include "core/io/base/array_conventions.hpp"
#include "core/io/base/geometry_conversion.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/formats/factories.hpp"
#include "core/io/formats/zarr/node.hpp"
#include "core/io/output_store.hpp"

namespace clearslice::io {
namespace {

// Version 0.5 nests the attributes that version 0.4 has at the top level.
const Json& get_ome_attribute(const ZarrNode& node, std::string_view key) {
  return get_member(node.attributes.contains("ome") ? node.attributes["ome"] : node.attributes, key);
}

// The first entry of "multiscales", or null.
const Json& get_multiscale(const ZarrNode& node) {
  const Json& multiscales = get_ome_attribute(node, "multiscales");
  return multiscales.is_array() && !multiscales.empty() ? multiscales[0] : get_member(multiscales, "");
}

// An array, or a pyramid of arrays, in a store.
struct ZarrImage {
  std::optional<ZarrNode> group;  // with OME metadata
  std::vector<ZarrNode> arrays;   // in descending order of size
  std::vector<Json> datasets;     // the OME entry of each array
  std::string name;

  double count_samples() const {
    return std::ranges::fold_left(parse_zarr_shape(get_member(arrays[0].array, "shape"), "shape"), 1.0,
                                  std::multiplies());
  }
};

ZarrImage read_pyramid(const ZarrNode& group, const fs::path& root) {
  ZarrImage image{group};
  for (const Json& dataset : get_elements(get_member(get_multiscale(group), "datasets"))) {
    const std::string path = get_json_text(get_member(dataset, "path"));
    const fs::path directory = resolve_inner_path(root, group.directory, path);
    auto node = run_with_path_context(path, [&] { return read_zarr_node(directory); });
    if (!node || node->array.is_null())
      throw Error("the metadata lists the array '{}', which is missing", to_single_line(path));
    image.arrays.push_back(std::move(*node));
    image.datasets.push_back(dataset);
  }
  if (image.arrays.empty()) throw Error("the multiscales metadata lists no datasets");
  return image;
}

// An array that is opened directly keeps the axes and the position that its group gives it.
ZarrImage read_single_array(const ZarrNode& array) {
  for (const fs::path& directory : {array.directory.parent_path(), array.directory.parent_path().parent_path()}) {
    const std::optional<ZarrNode> group = read_zarr_node(directory);
    if (!group) break;
    for (const Json& dataset : get_elements(get_member(get_multiscale(*group), "datasets"))) {
      if (directory / get_json_text(get_member(dataset, "path")) == array.directory) return {group, {array}, {dataset}};
    }
  }
  return {.arrays = {array}};
}

void find_images(const ZarrNode& node, const fs::path& root, int depth, std::vector<ZarrImage>& images) {
  constexpr int max_depth = 8;
  const std::string name = node.directory.lexically_relative(root).generic_string();
  if (!node.array.is_null() || !get_multiscale(node).is_null()) {
    // Arrays with one axis hold coordinates, unless the user has selected them.
    if (depth > 0 && !node.array.is_null() && get_member(node.array, "shape").size() < 2) return;
    images.push_back(node.array.is_null() ? read_pyramid(node, root) : read_single_array(node));
    images.back().name = name;
    return;
  }
  if (depth == max_depth) return;
  for (const fs::directory_entry& entry : fs::directory_iterator(node.directory)) {
    if (!entry.is_directory() || entry.is_symlink()) continue;
    const auto child =
        run_with_path_context(entry.path().lexically_relative(root), [&] { return read_zarr_node(entry.path()); });
    if (child) find_images(*child, root, depth + 1, images);
  }
}

// Maps an index along each axis to a physical coordinate.
struct AxisTransform {
  std::vector<double> scale;
  std::vector<double> translation;

  void apply(const Json& transformations) {
    for (const Json& transformation : get_elements(transformations)) {
      const std::string type = get_json_text(get_member(transformation, "type"));
      if (type == "identity") continue;
      const std::span<const Json> values = get_elements(get_member(transformation, type));
      if ((type != "scale" && type != "translation") || values.size() != scale.size()) {
        throw Error("the coordinate transformation {:.80} is not a scale or translation of {} axes",
                    transformation.dump(), scale.size());
      }
      for (const auto& [value, factor, offset] : std::views::zip(values, scale, translation)) {
        const double number = get_json_number(value, NAN);
        if (type == "scale") factor *= number;
        offset = type == "scale" ? offset * number : offset + number;
      }
    }
  }
};

AxisTransform read_transform(const Json& multiscale, const Json& dataset, std::size_t axis_count) {
  AxisTransform transform{std::vector(axis_count, 1.0), std::vector(axis_count, 0.0)};
  transform.apply(get_member(dataset, "coordinateTransformations"));
  transform.apply(get_member(multiscale, "coordinateTransformations"));
  return transform;
}

std::string read_axis_roles(const ZarrImage& image, const Shape& shape) {
  const ZarrNode& array = image.arrays[0];
  std::vector<std::string> names;
  if (!image.group) {
    const Json& list = array.version == 3 && array.array.contains("dimension_names")
                           ? array.array["dimension_names"]
                           : get_member(array.attributes, "_ARRAY_DIMENSIONS");
    names.assign_range(get_elements(list) | std::views::transform(get_json_text));
    return guess_axis_roles(shape, names);
  }
  const std::span<const Json> axes = get_elements(get_member(get_multiscale(*image.group), "axes"));
  if (axes.empty() && shape.size() == 5) return "tczyx";  // versions before 0.3
  if (!axes.empty() && axes.size() != shape.size())
    throw Error("the metadata lists {} axes, but the array has shape {}", axes.size(), join(shape, " x "));
  std::string unnamed_roles = "zyx";
  for (const Json& axis : std::views::reverse(axes)) {
    const std::string type = get_json_text(get_member(axis, "type"));
    std::string name = normalize_keyword(get_json_text(axis.is_string() ? axis : get_member(axis, "name")));
    if (type == "space" && !unnamed_roles.empty()) {
      if (name.size() != 1 || !unnamed_roles.contains(name)) name = unnamed_roles.back();
      std::erase(unnamed_roles, name[0]);
    } else if (!type.empty()) {
      name = type == "time" ? "t" : "c";
    }
    names.insert(names.begin(), name);
  }
  return guess_axis_roles(shape, names);
}

void apply_transform(const AxisTransform& transform, std::string_view roles, std::span<const Json> axes,
                     Header& header) {
  for (std::size_t axis = roles.size(); axis-- > 0;) {
    const std::string unit_name = axis < axes.size() ? get_json_text(get_member(axes[axis], "unit")) : "";
    if (roles[axis] == 't' && !unit_name.empty())
      header.seconds_per_frame = transform.scale[axis] * get_seconds_per_unit(unit_name);
    if (roles[axis] >= 'x')
      set_axis_coordinates(header.geometry, roles[axis] - 'x', transform.scale[axis], transform.translation[axis],
                           unit_name);
  }
}

void apply_channel_metadata(const Json& omero, Header& header) {
  std::vector<std::string> names;
  for (const Json& channel : get_elements(get_member(omero, "channels"))) {
    names.push_back(to_single_line(get_json_text(get_member(channel, "label"))));
    ChannelStyle& style = header.channel_styles.emplace_back();
    const std::string colour = get_json_text(get_member(channel, "color"));
    const char* const end = colour.data() + colour.size();
    if (unsigned rgb = 0; colour.size() >= 6 && std::from_chars(end - 6, end, rgb, 16).ptr == end)
      style.colour = {std::uint8_t(rgb >> 16), std::uint8_t(rgb >> 8), std::uint8_t(rgb)};
    const Json& window = get_member(channel, "window");
    style.range = {get_json_number(get_member(window, "start"), 0), get_json_number(get_member(window, "end"), 0)};
  }
  if (!std::ranges::all_of(names, &std::string::empty)) header.channel_names = names;
  if (header.channel_count != 1 || header.channel_styles.size() != 1) return;
  header.display_range = header.channel_styles[0].range;
  if (header.channel_styles[0].colour == std::array<std::uint8_t, 3>{255, 255, 255}) header.channel_styles.clear();
}

std::vector<fs::path> list_label_paths(const ZarrNode& group, const fs::path& root) {
  std::vector<fs::path> paths;
  const auto labels = run_with_path_context(
      "labels", [&] { return read_zarr_node(resolve_inner_path(root, group.directory, "labels")); });
  if (!labels) return paths;
  for (const Json& name : get_elements(get_ome_attribute(*labels, "labels")))
    paths.push_back(resolve_inner_path(root, labels->directory, get_json_text(name)));
  return paths;
}

std::unique_ptr<Decoder> open_zarr_image(const ZarrImage& image, const fs::path& root, DatasetInfo info,
                                         const ReadOptions& options) {
  const ZarrNode& node = image.group ? *image.group : image.arrays[0];
  const Json& multiscale = get_multiscale(node);
  std::vector<ChunkedLevel> levels;
  levels.reserve(image.arrays.size());
  for (const ZarrNode& array : image.arrays) levels.push_back({open_zarr_array(array, root)});
  const std::string roles = read_axis_roles(image, levels[0].array->shape);
  const AxisTransform full = read_transform(multiscale, image.group ? image.datasets[0] : Json(), roles.size());
  for (auto&& [level, dataset] : std::views::zip(levels, image.datasets)) {
    if (!dataset.contains("coordinateTransformations")) continue;
    const AxisTransform reduced = read_transform(multiscale, dataset, roles.size());
    level.scale = glm::dvec3(1);
    for (const auto [axis, role] : std::views::enumerate(roles)) {
      if (role < 'x') continue;
      level.scale[role - 'x'] = reduced.scale[axis] / full.scale[axis];
      level.offset[role - 'x'] = (reduced.translation[axis] - full.translation[axis]) / full.scale[axis];
    }
  }
  info.format = image.group ? std::format("OME-Zarr {}", node.version == 3 ? "0.5" : "0.4")
                            : std::format("Zarr {}", node.version);
  info.sources = {stat_file(image.arrays[0].metadata_path)};
  if (image.group) info.sources.push_back(stat_file(node.metadata_path));
  info.chunk_directory = image.arrays[0].directory;
  if (image.group && node.directory != image.arrays[0].directory && is_within_directory(node.directory, root))
    info.label_paths = list_label_paths(node, root);
  if (!info.label_paths.empty())
    info.header.source_details = std::make_shared<SourceDetails>(SourceDetails{.items = {{"the store's labels"}}});
  const std::string_view used_roles = options.axes.size() == roles.size() ? options.axes : roles;
  apply_transform(full, used_roles, get_elements(get_member(multiscale, "axes")), info.header);

  auto decoder = make_chunked_decoder(std::move(info), roles, options.axes, levels);
  Header& header = decoder->dataset_info.header;
  guess_array_channel_kind(header, used_roles.ends_with('c'));
  header.is_label_map = !get_ome_attribute(node, "image-label").is_null();
  const HeaderFields fields(split_key_value_lines(get_json_text(get_member(node.attributes, "clearslice"))));
  apply_custom_fields(fields, header);
  apply_orientation_fields(fields, header.geometry);
  if (image.arrays[0].directory.filename() == "0") apply_position_fields(fields, header.geometry);
  if (!fields.contains("clearslice_default_styles")) apply_channel_metadata(get_ome_attribute(node, "omero"), header);
  return decoder;
}

}  // namespace

bool is_zarr_directory(const fs::path& directory) {
  std::error_code ignored;
  return std::ranges::any_of(zarr_metadata_names,
                             [&](std::string_view name) { return fs::exists(directory / name, ignored); });
}

std::unique_ptr<Decoder> open_zarr(const fs::path& path, const ReadOptions& options) {
  const fs::path root = fs::canonical(fs::is_directory(path) ? path : fs::absolute(path).parent_path());
  const std::optional<ZarrNode> node = read_zarr_node(root);
  if (!node) {
    check_store_finished(root);
    throw Error("the directory has no zarr.json, .zgroup or .zarray, so it is not a complete Zarr store");
  }
  std::vector<ZarrImage> images;
  find_images(*node, root, 0, images);
  if (images.empty()) throw Error("the Zarr store holds no array with two or more axes");
  std::ranges::sort(images, is_less_in_natural_order, &ZarrImage::name);
  std::ranges::stable_sort(images, std::greater(), &ZarrImage::count_samples);
  std::vector<Series> series;
  for (const ZarrImage& image : images) {
    const Shape shape = parse_zarr_shape(get_member(image.arrays[0].array, "shape"), "shape");
    series.push_back({.id = "/" + image.name,
                      .name = image.name,
                      .description = std::format("{}, {}", to_single_line(image.name), join(shape, " x "))});
  }
  DatasetInfo info;
  const ZarrImage& image = images[select_series(info, std::move(series), options)];
  return open_zarr_image(image, root, std::move(info), options);
}

}  // namespace clearslice::io
