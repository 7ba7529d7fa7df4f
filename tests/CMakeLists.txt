find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang>:-O1>")
add_custom_target(tests)

# add_suite(NAME SOURCES ... LIBRARIES ...) defines the executable NAME_tests.
function(add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_tests ${arg_SOURCES})
  enable_unity_build(${name}_tests)
  target_link_libraries(${name}_tests PRIVATE test_support GTest::gmock_main ${arg_LIBRARIES})
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=1")
  add_dependencies(tests ${name}_tests)
endfunction()

foreach(directory support setup image io denoise tuning render pipeline session cli viewer api interop fuzz)
  add_subdirectory(${directory})
endforeach()
