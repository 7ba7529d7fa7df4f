add_library(bench_support STATIC
  bench.cpp)
target_link_libraries(bench_support PUBLIC clearslice_denoise)

add_library(bench_datasets STATIC datasets.cpp)
target_link_libraries(bench_datasets PUBLIC clearslice_io)
file(GLOB packages ${CLEARSLICE_BENCH_PREFIX}/lib/python3*/site-packages/skimage)
list(GET packages 0 skimage)
cmake_path(GET skimage PARENT_PATH packages)
target_compile_definitions(bench_datasets PRIVATE CLEARSLICE_PACKAGES="${packages}")
