add_suite(image SOURCES
  values_test.cpp
  LIBRARIES clearslice_denoise)
