#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "core/backend.hpp"
#include "core/image/image.hpp"

namespace clearslice::test {

// A direct float64 implementation of the filter, independent of the product's code. Returns physical values.
std::vector<double> compute_reference(const Image& image, const FilterSettings& settings);

// Parses text such as "sigma-space=1 shape=box".
FilterSettings parse_settings(std::string_view text);

// Filters `boxes`, or the whole image if it is empty, and returns all physical values.
std::vector<double> run_filter(Backend& backend, const Image& image, const FilterSettings& settings,
                               const Encoding& result, const std::vector<Box>& boxes = {});

// Compares with the reference, at the documented tolerance, inside `boxes` or everywhere if it is empty.
testing::AssertionResult matches_reference(Backend& backend, const Image& image, const FilterSettings& settings,
                                           const Encoding& result = {}, const std::vector<Box>& boxes = {});

}  // namespace clearslice::test
