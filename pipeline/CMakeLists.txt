add_unity_library(clearslice_pipeline
  batch.cpp coverage.cpp device_pool.cpp device_report.cpp devices.cpp extra_inputs.cpp filter_context.cpp filter_job.cpp
  noise_model_file.cpp filtered_volume.cpp footprint.cpp layer_sources.cpp memory.cpp
  overview.cpp placed_image.cpp filtered_block.cpp progressive_filter.cpp result_stream.cpp slab_pipeline.cpp slabs.cpp
  value_jobs.cpp volume_source.cpp voxel_statistics.cpp)
target_link_libraries(clearslice_pipeline PUBLIC clearslice_io clearslice_tuning clearslice_analysis
                      PRIVATE clearslice_cpu clearslice_cuda nlohmann_json::nlohmann_json)
