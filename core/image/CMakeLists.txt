add_unity_library(clearslice_image
  boxes.cpp convert.cpp crop.cpp geometry.cpp head_phantom.cpp length.cpp samples.cpp statistics.cpp)
target_link_libraries(clearslice_image PUBLIC clearslice_base glm::glm-header-only)
# The loops over voxels rely on the compiler's vectoriser.
set_source_files_properties(statistics.cpp convert.cpp head_phantom.cpp samples.cpp PROPERTIES COMPILE_OPTIONS
                            "$<$<CXX_COMPILER_ID:GNU,Clang>:-O3;-fno-trapping-math;-fno-math-errno>")
