add_benchmark(views SOURCES main.cpp LIBRARIES clearslice_export clearslice_cuda CUDA::cudart_static)
