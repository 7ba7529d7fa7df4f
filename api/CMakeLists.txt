# The public API of include/clearslice. It exports nothing else.
add_library(clearslice_api SHARED call.cpp denoise.cpp engine_lease.cpp files.cpp strided_image.cpp)
add_library(Clearslice::Clearslice ALIAS clearslice_api)
enable_unity_build(clearslice_api)
target_sources(clearslice_api PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include
               FILES ${PROJECT_SOURCE_DIR}/include/clearslice/clearslice.hpp)
target_compile_features(clearslice_api INTERFACE cxx_std_17)
target_link_libraries(clearslice_api PRIVATE clearslice_pipeline clearslice_metadata)
target_link_options(clearslice_api PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>")
set_target_properties(clearslice_api PROPERTIES OUTPUT_NAME clearslice EXPORT_NAME Clearslice SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib WINDOWS_EXPORT_ALL_SYMBOLS ON)
add_dependencies(programs clearslice_api)
