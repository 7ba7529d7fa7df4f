# Compiles the sources in each directory of `target` as one translation unit, which parses the headers once and takes a
# third of the time. A source with its own compile options stays a separate translation unit.
function(enable_unity_build target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# The remaining arguments are the sources.
function(add_unity_library target)
  add_library(${target} STATIC ${ARGN})
  enable_unity_build(${target})
endfunction()

# For a target without loops over voxels, where compile time matters more than run time.
function(reduce_optimization target)
  target_compile_options(${target} PRIVATE "$<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU,Clang>>:-O1>")
endfunction()
