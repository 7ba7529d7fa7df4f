add_library(test_support STATIC
  images.cpp program.cpp temporary_directory.cpp)
target_link_libraries(test_support PUBLIC clearslice_io GTest::gmock nlohmann_json::nlohmann_json)
