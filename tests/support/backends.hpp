#pragma once

#include <gtest/gtest.h>

#include <string>

#include "pipeline/devices.hpp"

namespace clearslice::test {

// Runs each test on the CPU and CUDA back ends. The CUDA instance is skipped if no GPU is available.
class BackendFixture : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      backend = open_backend(parse_device(GetParam())).backend;
    } catch (const DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  std::shared_ptr<Backend> backend;
};

#define CLEARSLICE_ON_EACH_BACKEND(Fixture)                             \
  INSTANTIATE_TEST_SUITE_P(On, Fixture, testing::Values("cpu", "cuda"), \
                           [](const auto& instance) { return instance.param; })

}  // namespace clearslice::test
