add_library(clearslice_cuda STATIC)
target_link_libraries(clearslice_cuda PUBLIC clearslice_denoise clearslice_render)
if(CLEARSLICE_CUDA)
  target_sources(clearslice_cuda PRIVATE
    backend.cpp denoise/arrays.cu denoise/bilateral_columns.cu denoise/bilateral_paired.cu denoise/bilateral_tiled.cu
    denoise/bilateral_untiled.cu denoise/blur.cu
    denoise/bm4d_filtering.cu denoise/bm4d_matching.cu denoise/engine.cpp denoise/group_layout.cpp
    denoise/pair_layout.cpp denoise/point_steps.cu
    denoise/tile_layout.cpp interop/pixel_buffer.cpp render/kernels.cu
    render/renderer.cpp render/volume_texture.cpp runtime/device.cpp runtime/handles.cpp runtime/report.cpp)
  target_link_libraries(clearslice_cuda PRIVATE CUDA::cudart_static)
else()
  target_sources(clearslice_cuda PRIVATE unavailable.cpp)
endif()
