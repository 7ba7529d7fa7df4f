add_custom_target(benchmarks)

# add_benchmark(NAME SOURCES ... LIBRARIES ...) defines the executable bench-NAME.
function(add_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(bench-${name} ${arg_SOURCES})
  target_link_libraries(bench-${name} PRIVATE bench_support ${arg_LIBRARIES})
  add_dependencies(benchmarks bench-${name})
endfunction()

# Links the named libraries of a third-party implementation by absolute path, and adds only its `headers` directory.
function(link_peer target headers)
  target_include_directories(${target} SYSTEM PRIVATE ${CLEARSLICE_BENCH_PREFIX}/${headers})
  foreach(name ${ARGN})
    target_link_options(${target} PRIVATE LINKER:--no-as-needed ${CLEARSLICE_BENCH_PREFIX}/lib/lib${name}.so)
  endforeach()
  target_link_options(${target} PRIVATE LINKER:--allow-shlib-undefined)
  set_property(TARGET ${target} APPEND PROPERTY BUILD_RPATH ${CLEARSLICE_BENCH_PREFIX}/lib)
endfunction()

# Links ITK's core libraries from the build environment. Further arguments name additional ITK libraries.
function(link_itk target)
  find_path(ITK_INCLUDE_DIR itkBilateralImageFilter.h PATH_SUFFIXES ITK-5.4 REQUIRED)
  find_path(EIGEN_INCLUDE_DIR Eigen/Eigenvalues PATH_SUFFIXES eigen3 REQUIRED)
  target_include_directories(${target} SYSTEM PRIVATE ${ITK_INCLUDE_DIR} ${EIGEN_INCLUDE_DIR})
  foreach(name ITKCommon itksys itkvnl itkvnl_algo itkv3p_netlib ${ARGN})
    find_library(${name}_LIBRARY NAMES ${name}-5.4 lib${name}-5.4.so.1 REQUIRED)
    target_link_libraries(${target} PRIVATE ${${name}_LIBRARY})
  endforeach()
endfunction()

foreach(directory support auto bm4d cpu files gpu views window)
  add_subdirectory(${directory})
endforeach()
