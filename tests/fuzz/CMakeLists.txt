find_package(TIFF REQUIRED)

# Every build compiles the targets. Only the build that tests/fuzz/run configures links them with libFuzzer.
add_library(fuzz_targets OBJECT targets.cpp)
target_link_libraries(fuzz_targets PUBLIC clearslice_io test_support TIFF::TIFF)
add_dependencies(tests fuzz_targets)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()
