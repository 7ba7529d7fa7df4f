find_package(pugixml CONFIG REQUIRED)
add_unity_library(clearslice_export
  animated_png.cpp contact_sheet.cpp figure.cpp figure_source.cpp movie_writer.cpp pdf.cpp plane_values.cpp svg.cpp sweep.cpp)
target_link_libraries(clearslice_export PUBLIC clearslice_workspace PRIVATE reproc++ pugixml::pugixml ${itkgdcmCommon_LIBRARY})
target_include_directories(clearslice_export SYSTEM PRIVATE ${GDCM_INCLUDE_DIR})
