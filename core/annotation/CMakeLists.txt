find_package(Freetype REQUIRED)
find_file(CLEARSLICE_FONT Roboto-Regular.ttf REQUIRED PATHS ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH}
          PATH_SUFFIXES fonts share/fonts/TTF share/fonts/truetype/roboto/unhinted/RobotoTTF)

add_unity_library(clearslice_annotation
  font.cpp overlay.cpp overlay_annotations.cpp overlay_builder.cpp overlay_legends.cpp overlay_measurements.cpp overlay_values.cpp scene_image.cpp rasterise.cpp)
target_link_libraries(clearslice_annotation PUBLIC clearslice_analysis PRIVATE Freetype::Freetype)
target_include_directories(clearslice_annotation SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
embed_file(clearslice_annotation roboto_regular ${CLEARSLICE_FONT})
