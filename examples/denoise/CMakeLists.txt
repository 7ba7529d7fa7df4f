cmake_minimum_required(VERSION 4.4)
project(DenoiseExample LANGUAGES CXX)

if(NOT TARGET Clearslice::Clearslice)
  find_package(Clearslice 0.2 REQUIRED)
endif()
add_executable(denoise-example main.cpp)
target_link_libraries(denoise-example PRIVATE Clearslice::Clearslice)
