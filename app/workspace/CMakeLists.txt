add_unity_library(clearslice_workspace
  command_text.cpp image_fields.cpp view_request.cpp workspace.cpp)
target_link_libraries(clearslice_workspace PUBLIC clearslice_pipeline clearslice_annotation
                      PRIVATE nlohmann_json::nlohmann_json)
reduce_optimization(clearslice_workspace)
