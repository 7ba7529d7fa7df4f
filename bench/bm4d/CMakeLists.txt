add_benchmark(bm4d SOURCES main.cpp LIBRARIES bench_datasets clearslice_session)
target_compile_definitions(bench-bm4d PRIVATE CLEARSLICE_PEER_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/peers.py")
