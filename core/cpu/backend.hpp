#pragma once

#include "core/backend.hpp"

namespace clearslice::cpu {

std::unique_ptr<Backend> make_backend();

}  // namespace clearslice::cpu
