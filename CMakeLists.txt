cmake_minimum_required(VERSION 4.4)
project(Clearslice VERSION 0.2.0 LANGUAGES C CXX)

option(CLEARSLICE_CUDA "Build the CUDA back end" ON)
option(CLEARSLICE_TESTS "Build the tests" OFF)
set(CLEARSLICE_PYTHON "" CACHE FILEPATH "A Python interpreter with nanobind; empty builds no Python package")
set(CLEARSLICE_BENCH_PREFIX "" CACHE PATH "Where the benchmarks' peers are installed; empty builds no benchmarks")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "GCC 16 or later is required, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The static libraries are also linked into shared ones. Hidden symbols keep their code as fast as in an executable.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(CLEARSLICE_CUDA)
  include(third_party/cuda.cmake)
endif()
include(third_party/packages.cmake)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>")
if(MSVC)
  # /EHc-: errors are thrown through libpng and libjpeg.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:/EHc-;/utf-8;/bigobj;/Zc:preprocessor>" "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=/utf-8>")
  add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN _CRT_SECURE_NO_WARNINGS)
endif()

include(tools/targets.cmake)
include(tools/embed.cmake)

add_custom_target(programs)
foreach(directory core/base core/image core/io core/noise core/denoise core/render core/analysis core/annotation core/cpu
                  core/denoise/tuning cuda pipeline api app/workspace app/export app/tasks app/preview app/session app/cli
                  app/viewer)
  add_subdirectory(${directory})
endforeach()
if(CLEARSLICE_PYTHON)
  add_subdirectory(python)
endif()
include(tools/install.cmake)

if(CLEARSLICE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(CLEARSLICE_BENCH_PREFIX)
  add_subdirectory(bench)
endif()
