#pragma once

#include <string>
#include <vector>

#include "core/io/base/decoder.hpp"

namespace clearslice::io {

// Files whose names form one numbered sequence.
struct NamedStack {
  std::string pattern;             // the common name, with # for each number that varies
  std::vector<std::string> names;  // in natural order
  Axes axes;
  std::string name_before_gap;  // empty if no number is skipped
};

// Returns the stacks, largest first. A name that matches no other forms a stack of one file.
std::vector<NamedStack> group_by_name(std::vector<std::string> names);

}  // namespace clearslice::io
