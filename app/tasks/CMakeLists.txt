add_unity_library(clearslice_tasks
  jobs.cpp notices.cpp)
target_link_libraries(clearslice_tasks PUBLIC clearslice_base)
reduce_optimization(clearslice_tasks)
