find_package(pugixml CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
set(export_and_workspace_tests ../export/export_test.cpp ../export/figure_test.cpp ../export/slice_test.cpp ../workspace/workspace_test.cpp)
add_suite(render SOURCES
  command_fixture.cpp layers_test.cpp measure_test.cpp navigation_test.cpp overlay_test.cpp paged_test.cpp space_test.cpp render_fixture.cpp
  validity_test.cpp views_test.cpp ${export_and_workspace_tests}
  LIBRARIES clearslice_export pugixml::pugixml ZLIB::ZLIB)
# These tests use this directory's fixtures, and share its translation unit to save compile time.
set_property(SOURCE ${export_and_workspace_tests} PROPERTY UNITY_GROUP render)
target_compile_definitions(render_tests PRIVATE STORED_FILES="${PROJECT_SOURCE_DIR}/tests/workspace/stored")
add_dependencies(render_tests clearslice)
