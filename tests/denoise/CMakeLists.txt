add_suite(denoise SOURCES
  bm4d_reference.cpp bm4d_test.cpp known_values_test.cpp noise_model_test.cpp property_test.cpp reference.cpp
  LIBRARIES clearslice_pipeline clearslice_cuda rapidcheck hwy::hwy)
