#pragma once

#include <string>

#include "core/base/error.hpp"

namespace clearslice::cli {

// Returns `message`, followed by "; " and the command-line options that apply `remedy`, if there is one.
std::string append_advice(const std::string& message, const Remedy& remedy);

}  // namespace clearslice::cli
