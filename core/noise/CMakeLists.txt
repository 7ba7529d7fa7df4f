add_unity_library(clearslice_noise
  categorical.cpp curve_limit.cpp data_samples.cpp estimation.cpp level_fit.cpp noise_model.cpp patches.cpp
  sparse_photons.cpp spectrum.cpp spectrum_fit.cpp stabiliser.cpp synthesis.cpp)
target_link_libraries(clearslice_noise PUBLIC clearslice_image)
target_compile_options(clearslice_noise PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic;-fno-trapping-math>")
