#include "core/image/samples.hpp"

#include "core/base/parallel.hpp"
#include "core/base/random.hpp"
#include "core/image/head_phantom.hpp"

namespace clearslice {
namespace {

constexpr auto names = std::to_array<std::string_view>({"head", "head-clean"});

void add_noise(const MutableVolumeView& voxels, float sigma) {
  parallel_for_ranges(voxels.get_sample_count(), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    std::int16_t* const values = voxels.get_data<std::int16_t>();
    for (std::int64_t i = begin; i < end; ++i)
      values[i] = to_stored<std::int16_t>(values[i] + sigma * generate_normal(i));
  });
}

}  // namespace

std::optional<std::string> parse_sample_name(const std::filesystem::path& path) {
  constexpr std::string_view prefix = "sample:";
  const std::string text = path.string();
  return text.starts_with(prefix) ? std::optional(text.substr(prefix.size())) : std::nullopt;
}

std::span<const std::string_view> get_sample_names() { return names; }

Image make_sample(std::string_view name) {
  const bool is_clean = names[find_name_index(names, name)].ends_with("-clean");
  Image image = make_head_phantom();
  if (!is_clean) add_noise(image.get_frame(), 60);
  return image;
}

}  // namespace clearslice
