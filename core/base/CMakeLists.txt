add_unity_library(clearslice_base
  buffer.cpp enum_names.cpp error.cpp parallel.cpp text.cpp)
target_link_libraries(clearslice_base PRIVATE TBB::tbb)
