add_benchmark(auto SOURCES main.cpp LIBRARIES bench_datasets clearslice_tuning clearslice_cpu)
