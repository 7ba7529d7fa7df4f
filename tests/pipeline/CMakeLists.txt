add_suite(pipeline SOURCES
  progressive_filter_test.cpp streaming_test.cpp
  LIBRARIES clearslice_pipeline clearslice_cpu)
add_dependencies(pipeline_tests clearslice)
