add_library(clearslice_cpu STATIC
  backend.cpp denoise/bm4d.cpp denoise/engine.cpp denoise/point_steps.cpp denoise/simd.cpp
  render/aligned_plane.cpp render/brick_maxima.cpp render/renderer.cpp)
target_link_libraries(clearslice_cpu PUBLIC clearslice_denoise clearslice_render PRIVATE hwy::hwy)
target_compile_options(clearslice_cpu PRIVATE
                       "$<$<CXX_COMPILER_ID:GNU,Clang>:-fno-trapping-math;-fno-math-errno;-ffp-contract=fast>")
target_compile_options(clearslice_cpu PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>")
# Its loops over taps have to be unrolled. With a sanitizer, that takes minutes to compile.
if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "-fsanitize")
  set_source_files_properties(render/renderer.cpp PROPERTIES COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU,Clang>:-O3>")
endif()
# Highway compiles each SIMD file once for each instruction set. These are worth their compile time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(clearslice_cpu PRIVATE "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_SSE2))")
else()
  target_compile_definitions(clearslice_cpu PRIVATE "HWY_DISABLED_TARGETS=HWY_ALL_SVE|HWY_RVV")
endif()
