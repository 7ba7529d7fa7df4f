#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

namespace clearslice {

// An enum declares its names for options, menus and files with an overload of `get_names`, in enumerator order.

template <class Enum>
constexpr std::string_view to_name(Enum value) {
  return get_names(value)[static_cast<std::size_t>(value)];
}

// The index of `text` in `names`, ignoring case and surrounding whitespace. Throws a UsageError that lists `names`.
std::size_t find_name_index(std::span<const std::string_view> names, std::string_view text);

template <class Enum>
Enum parse_name(std::string_view text) {
  return static_cast<Enum>(find_name_index(get_names(Enum{}), text));
}

}  // namespace clearslice
