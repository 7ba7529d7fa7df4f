if(NOT UNIX)
  return()
endif()
find_package(X11 REQUIRED)
add_suite(viewer SOURCES
  analysis_test.cpp child_process.cpp figures_test.cpp files_test.cpp navigation_test.cpp paged_volume_test.cpp random_input_test.cpp rendering_test.cpp
  results_test.cpp screen.cpp window_test.cpp
  LIBRARIES clearslice_export X11::X11 reproc++)
add_dependencies(viewer_tests clearslice clearslice-view)
