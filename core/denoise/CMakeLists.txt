add_unity_library(clearslice_denoise
  filter_settings.cpp job_planning.cpp stabilised_method.cpp
  bilateral/bilateral.cpp bilateral/plan.cpp bilateral/window.cpp bm4d/bm4d.cpp bm4d/plan.cpp
  bm4d/plane_noise.cpp registry/methods.cpp)
target_link_libraries(clearslice_denoise PUBLIC clearslice_noise)
