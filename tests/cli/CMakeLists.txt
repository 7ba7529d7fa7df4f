add_suite(cli SOURCES
  arguments_test.cpp batch_test.cpp bm4d_test.cpp commands_test.cpp convert_test.cpp devices_test.cpp noise_test.cpp
  LIBRARIES clearslice_pipeline)
add_dependencies(cli_tests clearslice)
