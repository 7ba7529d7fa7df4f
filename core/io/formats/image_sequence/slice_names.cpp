#include "core/io/formats/image_sequence/slice_names.hpp"

#include <algorithm>
#include <set>

#include "core/io/base/header_parsing.hpp"

namespace clearslice::io {
namespace {

// A file name split into alternating text and digit runs. It starts and ends with a text run, which may be empty.
struct TokenizedName {
  std::string file_name;
  std::vector<std::string> texts;
  std::vector<std::string> digits;

  double get_number(std::size_t field) const { return to_number(digits[field]).value_or(0); }
};

TokenizedName tokenize_name(const std::string& file_name) {
  TokenizedName name{file_name};
  for (std::string_view remaining = file_name;;) {
    const std::string_view text = remaining.substr(0, remaining.find_first_of("0123456789"));
    name.texts.push_back(to_lower(text));
    remaining.remove_prefix(text.size());
    if (remaining.empty()) return name;
    remaining.remove_prefix(
        name.digits.emplace_back(remaining.substr(0, remaining.find_first_not_of("0123456789"))).size());
  }
}

// Returns the axis role that the `text` before a number denotes, as in "cell_t003_z12_ch1", or 0 if there is none.
char parse_axis_role(std::string_view text) {
  text = text.substr(0, text.find_last_not_of("_-= ") + 1);
  const std::string_view word = text.substr(text.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1);
  if (word == "t" || word == "time" || word == "tp") return 't';
  if (word == "c" || word == "ch" || word == "channel") return 'c';
  return word == "z" || word == "slice" ? 'z' : 0;
}

void add_stacks(const std::vector<TokenizedName>& names, std::vector<NamedStack>& stacks) {
  const TokenizedName& first = names.front();
  NamedStack stack{.pattern = first.texts[0]};
  std::vector<std::size_t> varying_fields;
  std::set<char> roles;
  double grid_size = 1;
  bool has_unique_field = false;  // one field alone distinguishes all files
  for (std::size_t field = 0; field < first.digits.size(); ++field) {
    std::set<double> values;
    for (const TokenizedName& name : names) values.insert(name.get_number(field));
    stack.pattern += (values.size() > 1 ? "#" : first.digits[field]) + first.texts[field + 1];
    if (values.size() == 1) continue;
    varying_fields.push_back(field);
    stack.axes.insert(stack.axes.begin(), {parse_axis_role(first.texts[field]), std::ssize(values)});
    roles.insert(stack.axes.front().role);
    grid_size *= static_cast<double>(values.size());
    has_unique_field = has_unique_field || values.size() == names.size();
  }
  const bool is_labelled = !varying_fields.empty() && !roles.contains(0) && roles.size() == varying_fields.size();
  if (!(is_labelled && grid_size == static_cast<double>(names.size()))) {
    if (!has_unique_field && varying_fields.size() > 1) {  // multiple stacks, such as a1_001 and a2_001
      const auto split_field = std::ranges::find_if(
          varying_fields, [&](std::size_t field) { return parse_axis_role(first.texts[field]) != 'z'; });
      std::map<double, std::vector<TokenizedName>> parts;
      for (const TokenizedName& name : names)
        parts[name.get_number(split_field == varying_fields.end() ? varying_fields[0] : *split_field)].push_back(name);
      for (const auto& [value, part] : parts) add_stacks(part, stacks);
      return;
    }
    stack.axes = {{'z', std::ssize(names)}};
  }
  for (const TokenizedName& name : names) stack.names.push_back(name.file_name);
  for (std::size_t i = 2; varying_fields.size() == 1 && i < names.size() && stack.name_before_gap.empty(); ++i) {
    const auto get_increment = [&](std::size_t index) {
      return names[index].get_number(varying_fields[0]) - names[index - 1].get_number(varying_fields[0]);
    };
    if (get_increment(i) != get_increment(i - 1))
      stack.name_before_gap = names[get_increment(i) > get_increment(i - 1) ? i - 1 : i - 2].file_name;
  }
  stacks.push_back(stack);
}

}  // namespace

std::vector<NamedStack> group_by_name(std::vector<std::string> names) {
  std::ranges::sort(names, [](const std::string& a, const std::string& b) {
    return is_less_in_natural_order(to_lower(a), to_lower(b));
  });
  std::map<std::vector<std::string>, std::vector<TokenizedName>> names_by_pattern;
  for (const std::string& file_name : names) {
    TokenizedName name = tokenize_name(file_name);
    names_by_pattern[name.texts].push_back(name);
  }
  std::vector<NamedStack> stacks;
  for (const auto& [texts, group] : names_by_pattern) add_stacks(group, stacks);
  std::ranges::stable_sort(stacks, std::greater(), [](const NamedStack& stack) { return stack.names.size(); });
  return stacks;
}

}  // namespace clearslice::io
