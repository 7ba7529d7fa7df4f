add_unity_library(clearslice_analysis
  csv.cpp default_view.cpp distribution.cpp measure.cpp similarity.cpp threshold.cpp)
target_link_libraries(clearslice_analysis PUBLIC clearslice_render)
set_source_files_properties(similarity.cpp threshold.cpp PROPERTIES COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU,Clang>:-O3;-fno-trapping-math>")
