#include "core/io/base/decoder.hpp"

#include <algorithm>
#include <ranges>

#include "core/base/text.hpp"

namespace clearslice::io {
namespace {

constexpr double max_axis_size = 1e9;
constexpr double max_samples = 1e14;

void relabel_axes(Axes& axes, std::string_view letters, bool can_move_xy) {
  std::string stored_roles;
  std::vector<std::int64_t> sizes;
  std::vector<Axis*> labelled_axes;
  for (Axis& axis : std::views::reverse(axes)) {
    if (letters.size() != axes.size() && axis.size == 1 && axis.role != 'x' && axis.role != 'y') continue;
    labelled_axes.push_back(&axis);
    stored_roles += axis.role;
    sizes.push_back(axis.size);
  }
  const auto make_mismatch_error = [&](std::string_view cause) {
    return UsageError("axes '{}' {}: the data has shape {} and axes '{}'", letters, cause, join(sizes, " x "),
                      stored_roles);
  };
  if (letters.size() != labelled_axes.size()) throw make_mismatch_error("have the wrong number of letters");
  if (!can_move_xy && (stored_roles.find('x') != letters.find('x') || stored_roles.find('y') != letters.find('y'))) {
    throw make_mismatch_error("move x or y, which are fixed in this format");
  }
  for (const auto& [axis, letter] : std::views::zip(labelled_axes, letters)) axis->role = letter;
}

Remedy make_series_remedy(const std::vector<Series>& series) {
  const auto describe_series = [](const Series& entry) {
    return std::format("{}: {}", entry.number, entry.description);
  };
  return {Remedy::Kind::set_series, join(series | std::views::transform(describe_series), "; ")};
}

// Matches `text` against the ids, then the numbers, the names, and the leading parts of the descriptions. Throws if
// several series match.
std::vector<Series>::iterator find_series(std::vector<Series>& series, const std::string& text) {
  auto found = std::ranges::find(series, text, &Series::id);
  if (found == series.end())
    found = std::ranges::find(series, text, [](const Series& entry) { return std::to_string(entry.number); });
  if (found != series.end()) return found;
  const auto is_named = [&](const Series& entry) { return entry.name == text; };
  const auto is_described = [&](const Series& entry) { return (entry.description + ", ").starts_with(text + ", "); };
  const bool has_name = std::ranges::any_of(series, is_named);
  const auto is_match = [&](const Series& entry) { return has_name ? is_named(entry) : is_described(entry); };
  if (const auto count = std::ranges::count_if(series, is_match); count > 1) {
    throw UsageError(make_series_remedy(series), "{} series are called '{}'", count, text);
  }
  return std::ranges::find_if(series, is_match);
}

}  // namespace

void apply_axes(Header& header, Axes& axes, std::string_view letters, bool can_move_xy) {
  if (!letters.empty()) relabel_axes(axes, letters, can_move_xy);
  constexpr std::string_view roles = "xyzct";
  std::array<double, 5> sizes{1, 1, 1, 1, 1};
  double sample_count = 1;
  for (const Axis& axis : axes) {
    if (axis.size < 1) throw Error("size {} along {} must be at least 1", axis.size, axis.role);
    double& size = sizes[roles.find(axis.role)];
    size *= static_cast<double>(axis.size);
    sample_count *= static_cast<double>(axis.size);
    if (size > max_axis_size)
      throw Error("size {:.0f} along {} exceeds the limit of {:.0f}", size, axis.role, max_axis_size);
  }
  if (sizes[3] > max_channels) throw Error("channel count {:.0f} exceeds the limit of {}", sizes[3], max_channels);
  if (sample_count > max_samples)
    throw Error("sample count {:.3g} exceeds the limit of {:g}", sample_count, max_samples);
  header.size = glm::dvec3(sizes[0], sizes[1], sizes[2]);
  header.channel_count = static_cast<int>(sizes[3]);
  header.frame_count = static_cast<int>(sizes[4]);
}

void guess_channel_kind(Header& header, ChannelKind fallback) {
  const VoxelType type = header.encoding.type;
  const bool can_be_colour = fallback == ChannelKind::colour || type == VoxelType::uint8 || type == VoxelType::uint16;
  header.kind = fallback == ChannelKind::colour ? ChannelKind::separate : fallback;
  if (can_be_colour && (header.channel_count == 3 || header.channel_count == 4)) header.kind = ChannelKind::colour;
}

void set_grey_or_colour_channels(Header& header, int channels) {
  header.channel_count = channels;
  header.kind = channels > 2 ? ChannelKind::colour : ChannelKind::grey;
  header.encoding.alpha = channels % 2 == 0 ? Alpha::straight : Alpha::none;
}

void add_independent_frames_notice(DatasetInfo& info, std::string_view reason) {
  info.notices.emplace_back(
      std::format("its images {}, so each is filtered separately; if they are slices, the first axis must be z",
                  reason),
      Remedy{Remedy::Kind::set_axes});
}

std::size_t select_series(DatasetInfo& info, std::vector<Series> series, const ReadOptions& options) {
  for (int number = 1; Series& entry : series) entry.number = number++;
  const auto selected = options.series.empty() ? series.begin() : find_series(series, options.series);
  if (selected == series.end()) {
    throw UsageError(make_series_remedy(series), "there is no series '{}' among the {} in the input", options.series,
                     series.size());
  }
  info.selected_series_number = selected->number;
  if (series.size() > 1) info.series = std::move(series);
  return info.selected_series_number - 1;
}

}  // namespace clearslice::io
