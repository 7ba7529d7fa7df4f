#pragma once

#include <chrono>

namespace clearslice {

using Clock = std::chrono::steady_clock;

}  // namespace clearslice
