#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

namespace clearslice {

constexpr std::size_t mebibyte = 1 << 20;

// Returns half of the available memory in bytes, within any cgroup limit. `root` contains proc/ and sys/.
std::size_t get_default_memory_limit(const std::filesystem::path& root = "/");

// Returns freed heap memory to the system. glibc retains it in per-thread arenas, whose total could exceed the memory
// limit.
void release_freed_memory();

// Parses "512M", "1.5G" or "2GiB", in powers of 1024. Throws UsageError.
std::size_t parse_bytes(std::string_view text);

}  // namespace clearslice
