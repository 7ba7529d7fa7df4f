add_benchmark(cpu SOURCES itk_peer.cpp main.cpp opencv_peer.cpp LIBRARIES clearslice_cpu hwy::hwy)
link_peer(bench-cpu include/opencv4 opencv_core opencv_imgproc)
link_itk(bench-cpu)
