add_benchmark(gpu SOURCES main.cpp LIBRARIES clearslice_cuda CUDA::cudart_static)
link_peer(bench-gpu targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include nppif nppc)
