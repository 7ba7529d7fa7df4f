#include "core/io/formats/nifti/sidecars.hpp"

#include <nlohmann/json.hpp>

#include "core/io/base/privacy.hpp"
#include "core/io/formats/detection.hpp"

namespace clearslice::io {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t max_sidecar_bytes = 64 << 20;
constexpr int max_json_depth = 64;

void remove_identifying_members(Json& node, std::vector<std::string>& removed_keys) {
  for (auto member = node.begin(); node.is_structured() && member != node.end();) {
    const std::string key = node.is_object() ? member.key() : "a list entry";
    if (is_identifying(key, member->is_string() ? member->get<std::string>() : "")) {
      removed_keys.push_back(key);
      member = node.erase(member);
    } else {
      remove_identifying_members(*member++, removed_keys);
    }
  }
}

// Returns `text` without identifying members, or nullopt if it is not a BIDS sidecar.
std::optional<std::string> sanitize_json(const std::string& text, SourceDetails& details) {
  Json json = Json::parse(text, [](int depth, Json::parse_event_t, Json&) { return depth <= max_json_depth; }, false);
  if (json.contains("clearslice")) return {};  // a Clearslice workspace file
  if (!json.is_object()) {
    details.items.push_back({"the .json sidecar, which is not a valid JSON object"});
    return {};
  }
  std::vector<std::string> removed_keys;
  remove_identifying_members(json, removed_keys);
  record_withheld_keys(details, removed_keys);
  return removed_keys.empty() ? text : json.dump(2) + '\n';
}

}  // namespace

void read_sidecars(const fs::path& image_path, SourceDetails& details) {
  for (const std::string extension : {".bval", ".bvec", ".json"}) {
    const fs::path path = image_path.parent_path() / (get_image_stem(image_path) + extension);
    if (std::error_code ignored; !fs::is_regular_file(path, ignored)) continue;
    std::optional text =
        run_with_path_context(path.filename(), [&] { return File::open(path).read_string(0, max_sidecar_bytes); });
    if (extension == ".json") text = sanitize_json(*text, details);
    if (!text) continue;
    details.sidecars.emplace_back(path, *text);
    details.items.push_back({"the " + extension + " sidecar", "nii nii.gz"});
  }
}

void write_sidecars(const Target& target) {
  for (const auto& [source_path, text] : get_details(target.header).sidecars) {
    const fs::path name = get_image_stem(target.path) + source_path.extension().string();
    // scan.nii and scan.nii.gz in one directory share their sidecars.
    if (std::error_code ignored; fs::equivalent(target.output->get_directory() / name, source_path, ignored)) continue;
    File file = File::create(target.output->add_side_file(name));
    file.append(to_byte_span(text));
    file.close();
  }
}

}  // namespace clearslice::io
