# Everything except main.cpp is a library, so that clearslice-view accepts the same options.
add_unity_library(clearslice_commands
  command.cpp convert_command.cpp devices_command.cpp figure_request.cpp file_options.cpp filter_command.cpp filter_options.cpp
  info_command.cpp noise_command.cpp remedies.cpp render_command.cpp reports.cpp slice_command.cpp terminal.cpp
  threshold_command.cpp view_options.cpp viewer_command.cpp)
target_link_libraries(clearslice_commands PUBLIC clearslice_session
                      PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json indicators::indicators)
target_compile_definitions(clearslice_commands PRIVATE CLEARSLICE_VERSION="${PROJECT_VERSION}")
reduce_optimization(clearslice_commands)

add_executable(clearslice main.cpp)
target_link_libraries(clearslice PRIVATE clearslice_commands)
add_dependencies(programs clearslice)
