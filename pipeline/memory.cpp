#include "pipeline/memory.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace clearslice {
namespace {

namespace fs = std::filesystem;

// Returns the number that follows `key` in `file`, or the file's first token if `key` is empty.
std::optional<double> read_number(const fs::path& file, std::string_view key = "") {
  std::ifstream stream(file);
  std::string token;
  while (token != key && stream >> token) continue;
  double number = 0;
  return stream >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

std::size_t get_default_memory_limit(const fs::path& root) {
  constexpr double fallback_kib = 4 << 20;
  double available_bytes = 1024 * read_number(root / "proc/meminfo", "MemAvailable:").value_or(fallback_kib);
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> parts = split(line, ':');
    if (parts.size() < 3 || (!parts[1].empty() && parts[1] != "memory")) continue;
    const bool is_cgroup_v2 = parts[1].empty();
    // Every ancestor cgroup may set a limit. The page cache counts as available memory.
    for (fs::path group = fs::path(parts[2]).relative_path();; group = group.parent_path()) {
      const fs::path directory = root / "sys/fs/cgroup" / parts[1] / group;
      // Above memory.high the kernel throttles the process.
      for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
        if (const auto limit = read_number(directory / name))
          available_bytes = std::min(
              available_bytes,
              *limit - read_number(directory / "memory.stat", is_cgroup_v2 ? "anon" : "total_rss").value_or(0));
      }
      if (group.empty()) break;
    }
  }
  return static_cast<std::size_t>(std::max(available_bytes / 2, 1.0));
}

void release_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

std::size_t parse_bytes(std::string_view text) {
  text = trim(text);
  const std::size_t number_end = text.find_last_of("0123456789. ") + 1;
  std::string unit = to_lower(text.substr(number_end));
  if (unit.size() > 1 && (unit.substr(1) == "b" || unit.substr(1) == "ib")) unit.resize(1);
  const std::size_t power = unit.size() > 1 ? unit.npos : std::string_view("bkmgt").find(unit);
  const double bytes = number_end == 0 || power == unit.npos
                           ? 0
                           : std::ldexp(parse_number(text.substr(0, number_end)), 10 * static_cast<int>(power));
  // A value below 1024 bytes most likely lacks its unit suffix.
  if (bytes < 1024 || bytes > 1e18)
    throw UsageError("'{}' is not a memory size from 1K to 1e18 bytes, such as 512M or 2G", text);
  return static_cast<std::size_t>(bytes);
}

}  // namespace clearslice
