#include "core/io/formats/tiff/imagej_metadata.hpp"

#include <tiff.h>
#include <utf8.h>

#include <algorithm>
#include <ranges>

#include "core/base/text.hpp"
#include "core/io/base/privacy.hpp"
#include "core/io/base/samples.hpp"

namespace clearslice::io {
namespace {

constexpr std::size_t table_entries = 256;

// Converts the first line of the UTF-16LE label in `data` to UTF-8.
std::string decode_label(std::string_view data) {
  std::string text;
  for (std::size_t offset = 0; offset + 2 <= data.size(); offset += 2) {
    const auto unit = load_scalar<std::uint16_t>(data, offset);
    if (unit == '\n') break;
    utf8::append(unit >= 0xd800 && unit <= 0xdfff ? U'\ufffd' : char32_t{unit}, text);
  }
  return text;
}

std::string encode_label(const std::string& text) {
  std::string data;
  for (const char16_t unit : utf8::utf8to16(utf8::replace_invalid(text))) append_scalar(data, unit);
  return data;
}

auto select_records(const std::vector<ImagejRecord>& records, std::string_view type) {
  return records | std::views::filter([type](const ImagejRecord& record) { return record.type == type; }) |
         std::views::transform(&ImagejRecord::data) | std::ranges::to<std::vector<std::string_view>>();
}

}  // namespace

std::vector<ImagejRecord> read_imagej_records(const TiffDirectory& tags) {
  if (!tags.contains(imagej_byte_counts_tag) || !tags.contains(imagej_data_tag)) return {};
  std::string_view remainder = tags.at(imagej_data_tag).value;
  std::size_t next_count = 0;
  const auto take_block = [&]() -> std::optional<std::string_view> {
    const double length = tags.at(imagej_byte_counts_tag).get_number(next_count++).value_or(HUGE_VAL);
    if (length > static_cast<double>(remainder.size())) return {};
    const std::string_view block = remainder.substr(0, static_cast<std::size_t>(length));
    remainder.remove_prefix(block.size());
    return block;
  };
  const std::string_view index = take_block().value_or("");
  const bool is_big_endian = index.starts_with("IJIJ");
  std::vector<ImagejRecord> records;
  for (std::size_t offset = 4; offset + 8 <= index.size(); offset += 8) {
    std::string type(index.substr(offset, 4));
    if (!is_big_endian) std::ranges::reverse(type);
    for (auto count = load_scalar<std::uint32_t>(index, offset + 4, is_big_endian); count > 0; --count) {
      const std::optional<std::string_view> block = take_block();
      if (!block) return {};
      if (type != "labl" && type != "rang" && type != "luts" && type != "roi " && type != "over") continue;
      std::string& data = records.emplace_back(type, std::string(*block)).data;
      if (is_big_endian && (type == "labl" || type == "rang"))
        swap_bytes(to_writable_bytes(data), type == "labl" ? 2 : 8);
      if (type != "labl") continue;
      // Keep only the first line: later lines hold the slice's original header, such as its DICOM attributes.
      const std::string label = decode_label(data);
      data = encode_label(contains_local_path(label) ? "" : label);
    }
  }
  return records;
}

void write_imagej_records(const std::vector<ImagejRecord>& records, TiffDirectory& tags) {
  if (records.empty()) return;
  std::string index = "JIJI";
  for (const auto run : records | std::views::chunk_by([](const auto& a, const auto& b) { return a.type == b.type; })) {
    index.append_range(run.front().type | std::views::reverse);
    append_scalar<std::uint32_t>(index, run.size());
  }
  TiffEntry counts{TIFF_LONG, records.size() + 1};
  TiffEntry data{.type = TIFF_BYTE, .value = index};
  append_scalar<std::uint32_t>(counts.value, index.size());
  for (const ImagejRecord& record : records) {
    append_scalar<std::uint32_t>(counts.value, record.data.size());
    data.value += record.data;
  }
  data.count = data.value.size();
  tags[imagej_byte_counts_tag] = std::move(counts);
  tags[imagej_data_tag] = std::move(data);
}

void apply_imagej_records(const std::vector<ImagejRecord>& records, Header& header) {
  if (header.kind != ChannelKind::separate || header.channel_count < 2) return;
  const auto tables = select_records(records, "luts");
  const auto ranges = select_records(records, "rang");
  const auto labels = select_records(records, "labl");
  std::vector<ChannelStyle> styles(header.channel_count);
  for (std::size_t c = 0; c < styles.size(); ++c) {
    if (c < tables.size() && tables[c].size() == 3 * table_entries) {
      const auto get_last_entry = [&](std::size_t component) {
        return load_scalar<std::uint8_t>(tables[c], (component + 1) * table_entries - 1);
      };
      // An inverted table ends in black, which as a tint would hide the channel.
      if (get_last_entry(0) + get_last_entry(1) + get_last_entry(2) > 0)
        styles[c].colour = {get_last_entry(0), get_last_entry(1), get_last_entry(2)};
    }
    if (!ranges.empty() && ranges[0].size() >= 16 * (c + 1))
      styles[c].range = {header.encoding.to_physical(load_scalar<double>(ranges[0], 16 * c)),
                         header.encoding.to_physical(load_scalar<double>(ranges[0], 16 * c + 8))};
  }
  if (!tables.empty() || !ranges.empty()) header.channel_styles = std::move(styles);
  if (labels.size() == static_cast<std::size_t>(header.channel_count) && header.channel_names.empty()) {
    for (const std::string_view label : labels) header.channel_names.push_back(to_single_line(decode_label(label)));
  }
}

std::vector<ImagejRecord> make_imagej_records(const Header& header) {
  const std::vector<ChannelStyle>& styles = header.channel_styles;
  std::vector<ImagejRecord> records;
  if (styles.empty()) return records;
  if (std::ranges::all_of(styles, [](const ChannelStyle& style) { return style.range.has_value(); })) {
    std::string& data = records.emplace_back("rang").data;
    for (const ChannelStyle& style : styles) {
      for (const double limit : {style.range->low, style.range->high})
        append_scalar(data, header.encoding.to_unrounded_stored(limit));
    }
  }
  for (const ChannelStyle& style : styles) {
    std::string& data = records.emplace_back("luts").data;
    for (const std::size_t component : style.colour.value_or(std::array<std::uint8_t, 3>{255, 255, 255})) {
      for (std::size_t level = 0; level < table_entries; ++level)
        append_scalar<std::uint8_t>(data, component * level / (table_entries - 1));
    }
  }
  return records;
}

}  // namespace clearslice::io
