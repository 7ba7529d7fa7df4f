#include "app/workspace/workspace.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "app/workspace/image_fields.hpp"
#include "core/base/text.hpp"
#include "core/image/samples.hpp"
#include "core/render/extent.hpp"
#include "core/render/view_fields.hpp"

namespace clearslice {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int format_version = 2;
constexpr std::uintmax_t max_file_bytes = 16 << 20;

// Serialises `value` as a JSON object that maps each field's option name to its command-line text.
template <class Field, class Value>
Json serialize_section(std::span<const Field> fields, const Value& value) {
  Json section = Json::object();
  for (const Field& field : fields) {
    if (const std::string text = field.print(value); !text.empty()) section[field.key] = text;
  }
  return section;
}

// Parses `section` into `value`, and returns its key-value pairs. Unquoted numbers and booleans are accepted.
template <class Field, class Value>
ViewSettings read_fields(const Json& section, const char* name, std::span<const Field> fields, Value& value) {
  ViewSettings texts;
  if (!section.is_object()) throw Error("\"{}\" has JSON type {}, expected object", name, section.type_name());
  for (const auto& item : section.items()) {
    const Field& field = find_field(fields, item.key());
    if (item.value().is_structured())
      throw Error("\"{}\" has JSON type {}, expected string, number or boolean", item.key(), item.value().type_name());
    texts.emplace_back(item.key(),
                       item.value().is_string() ? item.value().template get<std::string>() : item.value().dump());
    try {
      field.parse(value, texts.back().second);
    } catch (UsageError& error) {
      error.add_context('"' + item.key() + '"');
      throw;
    }
  }
  return texts;
}

template <class Field, class Value>
ViewSettings read_section(const Json& document, const char* name, std::span<const Field> fields, Value& value) {
  return read_fields(document.value(name, Json::object()), name, fields, value);
}

std::vector<LayerRequest> read_layers(const Json& document) {
  std::vector<LayerRequest> layers;
  for (Json entry : document.value("layers", Json::array())) {
    const std::string path = entry.at("path");
    entry.erase("path");
    LayerView parsed;
    layers.push_back({path, read_fields(entry, "layers", get_layer_fields(), parsed)});
  }
  return layers;
}

Json make_document(const char* kind) { return {{"clearslice", kind}, {"version", format_version}}; }

std::string serialize_document(const Json& document) {
  try {
    return document.dump(2) + '\n';
  } catch (const Json::type_error&) {
    throw Error("a workspace cannot store a path or a name that is not valid UTF-8");
  }
}

std::string serialize_workspace(const Workspace& workspace, const std::string& data) {
  Json document = make_document(data.empty() ? "picture" : "workspace");
  if (!data.empty()) {
    document["data"] = data;
    document["read"] = serialize_section(get_read_fields(), workspace.read);
  }
  if (workspace.filter) document["filter"] = serialize_section(get_filter_fields(), *workspace.filter);
  if (workspace.pinned) document["pinned"] = serialize_section(get_filter_fields(), *workspace.pinned);
  for (const auto& [key, text] : workspace.view) document["view"][key] = text;
  for (const auto& [key, text] : workspace.figure) document["figure"][key] = text;
  for (const LayerRequest& layer : workspace.layers) {
    Json& entry = document["layers"].emplace_back(Json{{"path", layer.path.generic_string()}});
    for (const auto& [key, text] : layer.settings) entry[key] = text;
  }
  document["picture"] = serialize_section(get_image_fields(), workspace.image_options);
  return serialize_document(document);
}

Workspace parse_workspace(const std::string& text) {
  // Settings are nested up to three levels deep. The depth limit prevents a stack overflow on a corrupt file.
  const Json document = Json::parse(text, [](int depth, Json::parse_event_t, Json&) { return depth <= 3; });
  if (!document.is_object() || !document.contains("clearslice"))
    throw Error("not a Clearslice workspace or preset: no \"clearslice\" key");
  const Json version = document.value("version", Json());
  if (!version.is_number_integer() || version < 1)
    throw Error("\"version\" is {}, expected a positive integer", version.dump());
  if (version > format_version) {
    throw Error("format version {} needs a newer Clearslice; this one reads up to version {}", version.dump(),
                format_version);
  }
  constexpr auto keys = std::to_array<std::string_view>(
      {"clearslice", "version", "data", "read", "filter", "pinned", "view", "figure", "layers", "picture"});
  for (const auto& item : document.items()) {
    if (!std::ranges::contains(keys, item.key()))
      throw Error("the key \"{}\" is not one of {}", item.key(), join(keys, ", "));
  }
  Workspace workspace{.data = document.value("data", "")};
  read_section(document, "read", get_read_fields(), workspace.read);
  workspace.read.spacing_is_ambiguous = false;  // version 1 stores x and y with a comma between them
  if (document.contains("filter")) read_section(document, "filter", get_filter_fields(), workspace.filter.emplace());
  if (document.contains("pinned")) read_section(document, "pinned", get_filter_fields(), workspace.pinned.emplace());
  if (workspace.pinned && needs_tuning(*workspace.pinned)) throw Error("\"pinned\" lacks sigma-space or sigma-range");
  View parsed_view;
  workspace.figure = read_section(document, "figure", get_view_fields(), parsed_view);
  workspace.view = read_section(document, "view", get_view_fields(), parsed_view);
  // Version 1 had these values, which are no longer the defaults.
  if (version == 1) {
    workspace.view.insert(
        workspace.view.begin(),
        {{"shared-scale", "false"}, {"tone-map", "false"}, {"split-all-panes", "true"}, {"show-crosshair", "true"}});
  }
  read_section(document, "picture", get_image_fields(), workspace.image_options);
  workspace.layers = read_layers(document);
  // Stored channel views imply that the OpenEXR file was read as separate channels, not as one colour layer.
  if (get_lower_case_extension(workspace.data) == ".exr" && !parsed_view.channels.empty() &&
      workspace.read.axes.empty())
    workspace.read.axes = "yxc";
  return workspace;
}

std::string read_workspace_text(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path, error);
  if (error) throw Error("{}", error.message());
  if (bytes > max_file_bytes) throw Error("file size {} bytes exceeds the limit of {} bytes", bytes, max_file_bytes);
  std::string text(bytes, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text)))
    throw Error("cannot read {} bytes", bytes);
  return text;
}

// Parses `text`, or the contents of `path` if `text` is empty.
Workspace load_workspace(const fs::path& path, const std::string& text) {
  try {
    return parse_workspace(text.empty() ? read_workspace_text(path) : text);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw Error("{}: not a Clearslice workspace or preset, or damaged: {}", path.string(),
                cause.substr(cause.find(' ') + 1, 160));
  } catch (Error& error) {
    error.add_context(path.string());
    throw Error(error);  // an invalid value in a file is not a UsageError
  }
}

// Resolves symbolic links, because the operating system resolves ".." relative to the link's target.
fs::path get_canonical_parent(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)).parent_path(); }

std::string make_stored_path(const fs::path& data, const fs::path& workspace) {
  if (parse_sample_name(data)) return data.string();
  const fs::path absolute_path = fs::absolute(data);
  const fs::path resolved_path = fs::weakly_canonical(absolute_path.parent_path()) / absolute_path.filename();
  const fs::path relative = resolved_path.lexically_relative(get_canonical_parent(workspace));
  if (relative.empty()) return resolved_path.generic_string();
  return (parse_sample_name(relative) ? "./" : "") + relative.generic_string();
}

fs::path resolve_stored_path(const fs::path& stored, const fs::path& workspace) {
  if (stored.empty() || parse_sample_name(stored)) return stored;
  return (get_canonical_parent(workspace) / stored).lexically_normal();
}

// Makes the paths of `filter` relative to the file `workspace`, and adds them to `rules.inputs`.
void store_filter_paths(FilterSettings& filter, const fs::path& workspace, OutputRules& rules) {
  for (const auto member : filter_path_members) {
    fs::path& path = filter.*member;
    if (path.empty() || parse_sample_name(path)) continue;
    rules.inputs.push_back(path);
    path = make_stored_path(path, workspace);
  }
}

// Loads a workspace or a preset, and makes its paths absolute.
Workspace load_and_resolve_workspace(const fs::path& path) {
  Workspace workspace = load_workspace(path, "");
  workspace.data = resolve_stored_path(workspace.data, path);
  for (LayerRequest& layer : workspace.layers) layer.path = resolve_stored_path(layer.path, path);
  for (std::optional<FilterSettings>* const filter : {&workspace.filter, &workspace.pinned}) {
    if (!*filter) continue;
    for (const auto member : filter_path_members) **filter.*member = resolve_stored_path(**filter.*member, path);
  }
  return workspace;
}

}  // namespace

bool is_workspace_path(const fs::path& path) {
  const std::string extension = get_lower_case_extension(path);
  std::error_code ignored;
  return (extension == ".json" || extension == ".clearslice") && !fs::is_directory(path, ignored);
}

void save_workspace(const Workspace& workspace, const fs::path& path, OutputRules rules) {
  if (!parse_sample_name(workspace.data)) rules.inputs.push_back(workspace.data);
  Workspace stored = workspace;
  if (stored.filter) store_filter_paths(*stored.filter, path, rules);
  if (stored.pinned) store_filter_paths(*stored.pinned, path, rules);
  for (LayerRequest& layer : stored.layers) {
    if (!parse_sample_name(layer.path)) rules.inputs.push_back(layer.path);
    layer.path = make_stored_path(layer.path, path);
  }
  write_whole_file(path, serialize_workspace(stored, make_stored_path(workspace.data, path)), std::move(rules));
}

Workspace open_workspace(const fs::path& path) {
  Workspace workspace = load_and_resolve_workspace(path);
  if (workspace.data.empty())
    throw Error("{}: the \"data\" key is missing; pass a preset with --preset", path.string());
  return workspace;
}

bool is_data_available(const Workspace& workspace) {
  std::error_code ignored;
  return parse_sample_name(workspace.data) || fs::exists(workspace.data, ignored);
}

void save_preset(const FilterSettings& settings, const fs::path& path, OutputRules rules) {
  Json document = make_document("preset");
  FilterSettings stored = settings;
  store_filter_paths(stored, path, rules);
  document["filter"] = serialize_section(get_filter_fields(), stored);
  write_whole_file(path, serialize_document(document), std::move(rules));
}

FilterSettings open_preset(const fs::path& path) {
  const bool is_png = get_lower_case_extension(path) == ".png" && fs::is_regular_file(path);
  const std::optional<Workspace> stored = is_png ? read_embedded_settings(path) : load_and_resolve_workspace(path);
  if (!stored || !stored->filter) throw Error("{}: the file contains no filter settings", path.string());
  return *stored->filter;
}

std::string serialize_embedded_settings(View view, const std::optional<FilterSettings>& filter,
                                        const SceneImageOptions& options, const std::optional<FilterSettings>& pinned) {
  view.bookmarks.clear();
  if (!view.show_measurements) view.annotations.clear();
  if (!view.show_measurements) view.measurements.clear();
  if (!view.show_measurements && view.main_pane != PaneId::volume) view.curve.clear();
  return serialize_workspace({.filter = filter.transform(remove_paths),
                              .view = get_view_settings(view),
                              .image_options = options,
                              .pinned = pinned.transform(remove_paths)},
                             "");
}

std::optional<Workspace> read_embedded_settings(const fs::path& path) {
  const std::string text = read_attachment(path);
  if (text.empty()) return {};
  Workspace settings = load_workspace(path, text);
  settings.data.clear();
  settings.layers.clear();
  settings.filter = settings.filter.transform(remove_paths);
  settings.pinned = settings.pinned.transform(remove_paths);
  return settings;
}

View apply_compatible_settings(View view, const ViewSettings& settings, const Header& header) {
  const View original = view;
  for (const auto& setting : settings) {
    try {
      view = apply_view_settings(view, {setting}, header);
    } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): a setting that is invalid for `header` is skipped
    }
  }
  const glm::dvec3 centre_offset = header.geometry.to_index(view.crosshair) - glm::dvec3(header.size - 1) / 2.0;
  if (glm::any(glm::greaterThan(glm::abs(centre_offset), glm::dvec3(header.size) / 2.0))) {
    view.crosshair = original.crosshair;
    view.panes = original.panes;
  }
  if (!header.is_volume() && !is_grid_aligned(header.geometry, get_pane_plane(view, header, PaneId::axial)))
    view.axes = original.axes;
  // Existing measurements are never overwritten, because the user created them.
  if (!original.measurements.empty()) view.measurements = original.measurements;
  if (!original.annotations.empty()) view.annotations = original.annotations;
  view.bookmarks = original.bookmarks;
  if (!original.curve.empty()) view.curve = original.curve;
  return view;
}

}  // namespace clearslice
