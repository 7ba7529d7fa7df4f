add_unity_library(clearslice_session
  actions.cpp analyses.cpp auto_tuning.cpp device_list.cpp document.cpp document_list.cpp figure_export.cpp file_chooser.cpp
  file_saver.cpp gestures.cpp number_format.cpp document_loader.cpp preferences.cpp recovery.cpp session.cpp process.cpp
  workspace_actions.cpp)
target_link_libraries(clearslice_session PUBLIC clearslice_export clearslice_preview
                      PRIVATE nlohmann_json::nlohmann_json reproc++)
reduce_optimization(clearslice_session)
