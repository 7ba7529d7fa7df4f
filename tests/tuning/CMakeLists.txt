add_suite(tuning SOURCES
  auto_test.cpp categorical_test.cpp sparse_photons_test.cpp
  LIBRARIES clearslice_tuning clearslice_cpu)
