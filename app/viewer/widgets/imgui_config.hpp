#pragma once

// Included through IMGUI_USER_CONFIG. Makes ImVec2 convertible to and from glm::vec2, which has arithmetic operators.
#include <glm/vec2.hpp>

#define IM_VEC2_CLASS_EXTRA                                     \
  constexpr ImVec2(glm::vec2 other) : x(other.x), y(other.y) {} \
  constexpr operator glm::vec2() const { return {x, y}; }
