#include "core/base/enum_names.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace clearslice {

std::size_t find_name_index(std::span<const std::string_view> names, std::string_view text) {
  const auto found = std::ranges::find(names, normalize_keyword(text));
  if (found == names.end()) throw UsageError("'{}' is not one of {}", text, join(names, ", "));
  return found - names.begin();
}

}  // namespace clearslice
