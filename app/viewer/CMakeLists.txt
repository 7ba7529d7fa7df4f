find_package(glfw3 CONFIG REQUIRED)
find_package(glad CONFIG REQUIRED)
find_package(imgui CONFIG REQUIRED)
find_package(implot CONFIG REQUIRED)

# All but main.cpp is a library, so that the benchmark runs the same frame loop.
add_unity_library(clearslice_viewer
  application.cpp state_report.cpp dialogs/contact_sheet_dialog.cpp dialogs/devices_dialog.cpp dialogs/dialogs.cpp
  dialogs/export_dialog.cpp dialogs/export_form.cpp dialogs/file_dialog.cpp dialogs/keys_dialog.cpp
  dialogs/async_image.cpp dialogs/preferences_dialog.cpp dialogs/read_dialog.cpp panels/action_controls.cpp
  panels/data_panel.cpp panels/device_panel.cpp panels/display_panel.cpp panels/filter_panel.cpp
  panels/layers_panel.cpp panels/plots_panel.cpp panels/region_panel.cpp panels/table_buttons.cpp panels/threshold_panel.cpp
  dialogs/metadata_dialog.cpp panels/markup_panels.cpp panels/noise_plots.cpp panes/pane_popups.cpp platform/image_clipboard.cpp
  panels/measure_panel.cpp panels/menu_bar.cpp panels/notice_stack.cpp panels/overlays_panel.cpp
  panels/planes_panel.cpp panels/setting_controls.cpp panels/side_bar.cpp panels/status_bar.cpp panels/time_bar.cpp
  panels/tool_bar.cpp panels/volume_panel.cpp panels/welcome_panel.cpp panes/pane_input.cpp panes/pane_overlays.cpp
  platform/frame_target.cpp platform/gl_objects.cpp platform/gui.cpp platform/icon.cpp platform/window.cpp
  widgets/controls.cpp widgets/histogram.cpp widgets/icons.cpp widgets/slider.cpp widgets/containers.cpp
  widgets/text.cpp widgets/theme.cpp)
target_link_libraries(clearslice_viewer PUBLIC clearslice_session imgui::imgui PRIVATE clearslice_cuda clearslice_metadata glfw glad::glad implot::implot)
if(NOT WIN32)
  find_package(X11 REQUIRED COMPONENTS xcb)
  target_link_libraries(clearslice_viewer PRIVATE X11::xcb)
endif()
target_compile_definitions(clearslice_viewer PUBLIC IMGUI_USER_CONFIG="app/viewer/widgets/imgui_config.hpp"
                           PRIVATE CLEARSLICE_VERSION="${PROJECT_VERSION}")
reduce_optimization(clearslice_viewer)

cmake_path(REPLACE_FILENAME CLEARSLICE_FONT Roboto-Medium.ttf OUTPUT_VARIABLE medium_font)
embed_file(clearslice_viewer roboto_medium ${medium_font})
embed_file(clearslice_viewer canvas_vert ${PROJECT_SOURCE_DIR}/shaders/canvas.vert)
embed_file(clearslice_viewer canvas_frag ${PROJECT_SOURCE_DIR}/shaders/canvas.frag)

add_executable(clearslice-view main.cpp)
target_link_libraries(clearslice-view PRIVATE clearslice_viewer clearslice_commands)
add_dependencies(programs clearslice-view)
