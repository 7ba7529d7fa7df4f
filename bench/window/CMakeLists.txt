add_benchmark(window SOURCES main.cpp viewer.cpp LIBRARIES clearslice_viewer)
