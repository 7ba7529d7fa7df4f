#include "core/io/base/array_conventions.hpp"

#include <algorithm>

#include "core/io/base/header_parsing.hpp"
#include "core/io/base/samples.hpp"

namespace clearslice::io {
namespace {

// Indexed by VoxelType.
constexpr auto numpy_type_codes =
    std::to_array<std::string_view>({"u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"});

char find_axis_role(std::string_view name) {
  // The projections of a tomographic scan are frames.
  constexpr std::pair<char, std::string_view> spellings[] = {{'x', "x col column width"},
                                                             {'y', "y row height"},
                                                             {'z', "z slice depth plane"},
                                                             {'c', "c ch channel channels band"},
                                                             {'t', "t time frame theta angle rotation_angle"}};
  const std::string word = normalize_keyword(name);
  for (const auto& [role, words] : spellings) {
    if (std::ranges::contains(split_words(words), word)) return role;
  }
  return '?';
}

}  // namespace

void SampleFormat::convert_to_host(std::span<std::byte> samples) const {
  const std::size_t count = samples.size() / get_type_size(type);
  if (is_big_endian) swap_bytes(samples.first(count * get_stored_bytes()), get_stored_bytes());
  if (is_float16) convert_half_to_float(samples.data(), samples.data(), static_cast<std::int64_t>(count));
}

SampleFormat parse_numpy_type(std::string_view text) {
  const std::string_view code = text.substr(std::min(text.find_first_not_of("<>|="), text.size()));
  const auto found = std::ranges::find(numpy_type_codes, code == "f2" ? "f4" : (code == "b1" ? "u1" : code));
  if (found == numpy_type_codes.end())
    throw Error("the dtype '{:.20}' is not supported: expected an integer or real floating-point type", text);
  return {static_cast<VoxelType>(found - numpy_type_codes.begin()), text.starts_with('>'), code == "f2"};
}

std::string format_numpy_type(VoxelType type) {
  return std::format("{}{}", get_type_size(type) == 1 ? '|' : '<', numpy_type_codes[std::to_underlying(type)]);
}

std::string guess_axis_roles(std::span<const std::int64_t> shape, std::span<const std::string> names) {
  if (shape.empty() || shape.size() > 5) throw Error("the array has {} axes: expected 1 to 5", shape.size());
  std::string roles;
  for (const std::string& name : names) roles += find_axis_role(name);
  // Beside a known name, an unknown one is the next free spatial axis, or the channels if it follows x.
  const bool has_known_name = roles.find_first_not_of('?') != roles.npos;
  for (std::size_t axis = roles.size(); axis-- > 0 && has_known_name;) {
    const std::string_view candidates = roles.find('x') < axis ? "c?" : "xyz?";
    if (roles[axis] == '?')
      roles[axis] = candidates[std::min(candidates.find_first_not_of(roles), candidates.size() - 1)];
  }
  const auto is_unique = [&](char role) { return role != '?' && std::ranges::count(roles, role) == 1; };
  if (roles.size() == shape.size() && roles.contains('x') && std::ranges::all_of(roles, is_unique)) return roles;
  const bool has_channel_axis = shape.back() == 3 || shape.back() == 4;
  switch (shape.size()) {
    case 1: return "x";
    case 2: return "yx";
    case 3: return has_channel_axis ? "yxc" : "zyx";
    case 4: return shape.back() <= 4 ? "zyxc" : "tzyx";
    default: return shape.back() > 4 && shape[2] <= 4 ? "tzcyx" : "tzyxc";
  }
}

void guess_array_channel_kind(Header& header, bool is_interleaved) {
  header.kind = ChannelKind::separate;
  if (!is_interleaved || header.channel_count > 4) return;
  const bool is_colour = !header.is_volume() || is_integer(header.encoding.type);
  guess_channel_kind(header, is_colour ? ChannelKind::colour : ChannelKind::vector);
}

fs::path resolve_inner_path(const fs::path& root, const fs::path& directory, const std::string& name) {
  fs::path path = fs::weakly_canonical(directory / name);
  if (!is_within_directory(path, fs::weakly_canonical(root)))
    throw Error("the metadata refers to '{}', which is outside the dataset's directory", to_single_line(name));
  return path;
}

}  // namespace clearslice::io
