find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(TIFF REQUIRED)
find_package(BZip2 REQUIRED)
find_package(OpenEXR CONFIG REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_package(OpenJPEG CONFIG REQUIRED)
find_package(charls CONFIG REQUIRED)
find_package(Iconv REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
foreach(name blosc deflate lz4 lzf webp webpdemux zstd)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  list(APPEND codec_libraries ${${name}_LIBRARY})
endforeach()
find_path(LZF_INCLUDE_DIR lzf.h PATH_SUFFIXES liblzf REQUIRED)
# CMake's own module for HDF5 needs a C compiler.
find_path(HDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial REQUIRED)
find_library(HDF5_LIBRARY NAMES hdf5 hdf5_serial REQUIRED)

# GDCM's parser, as ITK builds it. ITK's own CMake package would look for HDF5, FFTW and Eigen as well.
find_path(GDCM_INCLUDE_DIR gdcmDataSet.h PATH_SUFFIXES ITK-5.4 REQUIRED)
foreach(name itkgdcmDSED itkgdcmCommon)
  find_library(${name}_LIBRARY NAMES ${name}-5.4 lib${name}-5.4.so.1 REQUIRED)
  list(APPEND gdcm_libraries ${${name}_LIBRARY})
endforeach()

# ITK ships an outdated openjpeg.h, so OpenJPEG's include directory must precede ITK's.
include_directories(SYSTEM ${OPENJPEG_INCLUDE_DIRS} ${GDCM_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR}
                    ${LZF_INCLUDE_DIR} ${HDF5_INCLUDE_DIR})

add_unity_library(clearslice_io
  derived_header.cpp digest.cpp output_directory.cpp read_options.cpp reader.cpp resampling_encoder.cpp writable_formats.cpp writer.cpp
  base/array_decoder.cpp base/byte_source.cpp base/codecs.cpp base/decoder.cpp base/deflate.cpp base/encoder.cpp
  base/exif.cpp base/file.cpp base/header_parsing.cpp base/inflate.cpp base/orientation.cpp base/output_file.cpp
  base/permissions.cpp base/geometry_conversion.cpp base/plane_decoder.cpp base/privacy.cpp base/samples.cpp base/staging.cpp
  base/system.cpp base/tiff_directory.cpp formats/bmp.cpp formats/detection.cpp formats/jpeg.cpp formats/metaimage.cpp
  formats/mrc.cpp formats/npy.cpp formats/raw.cpp formats/vtk.cpp formats/dicom/attributes.cpp
  formats/dicom/character_set.cpp formats/dicom/derived_attributes.cpp formats/dicom/encoder.cpp
  formats/dicom/frame_keys.cpp formats/dicom/frame_order.cpp formats/dicom/frame_values.cpp formats/dicom/frames.cpp
  formats/dicom/mosaic.cpp formats/dicom/pixels.cpp formats/dicom/scan.cpp formats/dicom/series.cpp
  formats/exr/decoder.cpp formats/exr/encoder.cpp formats/image_sequence/decoder.cpp formats/image_sequence/encoder.cpp
  formats/image_sequence/slice_names.cpp formats/nifti/decoder.cpp formats/nifti/encoder.cpp formats/nifti/sidecars.cpp
  formats/nrrd/decoder.cpp formats/nrrd/encoder.cpp formats/nrrd/header.cpp formats/png/decoder.cpp
  formats/png/encoder.cpp formats/tiff/decoder.cpp formats/tiff/descriptions.cpp formats/tiff/encoder.cpp
  formats/tiff/file.cpp formats/tiff/imagej_metadata.cpp formats/tiff/ome.cpp formats/tiff/pixels.cpp formats/tiff/tiles.cpp
  output_store.cpp base/array_conventions.cpp chunked/codecs.cpp chunked/decoder.cpp chunked/downsampling.cpp
  chunked/encoder.cpp formats/mgh.cpp formats/unsupported_formats.cpp formats/vti.cpp formats/webp.cpp
  formats/hdf5/dataset.cpp formats/hdf5/decoder.cpp formats/hdf5/encoder.cpp formats/hdf5/imaris.cpp
  formats/hdf5/library.cpp formats/zarr/decoder.cpp formats/zarr/encoder.cpp formats/zarr/json.cpp formats/zarr/node.cpp)
target_link_libraries(clearslice_io PUBLIC clearslice_image
                      PRIVATE PNG::PNG JPEG::JPEG TIFF::TIFF BZip2::BZip2 OpenEXR::OpenEXR pugixml::pugixml
                              openjp2 charls ${gdcm_libraries} Iconv::Iconv nlohmann_json::nlohmann_json ${ISAL_LIBRARY}
                              ${XXHASH_LIBRARY} ${HDF5_LIBRARY} ${codec_libraries})

# Only a few files have hot loops, which need auto-vectorisation. The remaining run time is spent in the libraries.
reduce_optimization(clearslice_io)
set_source_files_properties(base/samples.cpp formats/png/encoder.cpp formats/dicom/pixels.cpp
                            chunked/codecs.cpp chunked/downsampling.cpp
                            PROPERTIES COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU,Clang>:-O3>")

# A separate library, because loading GDCM's dictionary would slow the start of every command.
find_library(GDCM_DICTIONARY_LIBRARY NAMES itkgdcmDICT-5.4 libitkgdcmDICT-5.4.so.1 REQUIRED)
add_unity_library(clearslice_metadata metadata.cpp)
target_link_libraries(clearslice_metadata PUBLIC clearslice_io PRIVATE ${GDCM_DICTIONARY_LIBRARY} ${gdcm_libraries})
reduce_optimization(clearslice_metadata)
