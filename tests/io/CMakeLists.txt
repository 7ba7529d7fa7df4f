find_package(BZip2 REQUIRED)
find_package(TIFF REQUIRED)
find_package(OpenEXR CONFIG REQUIRED)
add_suite(io SOURCES
  bad_input_test.cpp chunked_test.cpp dicom_dimensions_test.cpp dicom_test.cpp metadata_test.cpp output_test.cpp
  reading_test.cpp round_trip_test.cpp
  LIBRARIES BZip2::BZip2 TIFF::TIFF OpenEXR::OpenEXR)
