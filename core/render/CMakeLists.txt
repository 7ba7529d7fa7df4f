add_unity_library(clearslice_render
  channel_blending.cpp colour.cpp draw.cpp extent.cpp insets.cpp job_builder.cpp navigation.cpp panes.cpp render_job.cpp
  sampled_boxes.cpp spline.cpp view.cpp view_fields.cpp)
target_link_libraries(clearslice_render PUBLIC clearslice_image)
