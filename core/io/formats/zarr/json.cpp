#include "core/io/formats/zarr/json.hpp"

namespace clearslice::io {
namespace {

std::string replace_non_finite_literals(std::string_view text) {
  std::string result;
  bool is_in_string = false;
  while (!text.empty()) {
    const std::array<std::string_view, 3> literals{"NaN", "Infinity", "-Infinity"};
    const auto found = std::ranges::find_if(literals, [&](auto literal) { return text.starts_with(literal); });
    const bool is_literal = !is_in_string && found != literals.end();
    const std::string_view token = text.substr(0, is_literal ? found->size() : (text.starts_with('\\') ? 2 : 1));
    is_in_string ^= token == "\"";
    result += is_literal ? "null" : token;
    text.remove_prefix(token.size());
  }
  return result;
}

}  // namespace

Json read_json_file(const fs::path& path) {
  constexpr std::size_t max_bytes = 64 << 20;
  constexpr int max_depth = 100;
  return run_with_path_context(path.filename(), [&] {
    const std::uint64_t size = stat_file(path).size_bytes;
    if (size > max_bytes) throw Error("the size of {} bytes exceeds the limit of {}", size, max_bytes);
    const auto check_depth = [&](int depth, Json::parse_event_t, const Json&) {
      if (depth > max_depth) throw Error("the nesting exceeds the limit of {} levels", max_depth);
      return true;
    };
    try {
      return Json::parse(replace_non_finite_literals(File::open(path).read_string(0, size)), check_depth);
    } catch (const Json::parse_error& error) {
      throw Error("the JSON is invalid or truncated at byte {}", error.byte);
    }
  });
}

const Json& get_member(const Json& object, std::string_view key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

double get_json_number(const Json& value, double fallback) {
  return value.is_number() ? value.get<double>() : fallback;
}

std::string get_json_text(const Json& value) { return value.is_string() ? value.get<std::string>() : ""; }

std::span<const Json> get_elements(const Json& value) {
  return value.is_array() ? std::span(value.get_ref<const Json::array_t&>()) : std::span<const Json>();
}

}  // namespace clearslice::io
