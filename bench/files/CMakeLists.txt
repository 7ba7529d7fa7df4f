find_package(ZLIB REQUIRED)
add_benchmark(files SOURCES itk_peer.cpp main.cpp LIBRARIES clearslice_export ZLIB::ZLIB)
link_itk(bench-files ITKIOImageBase ITKIOGDCM ITKIOJPEG ITKIOMeta ITKIOMRC ITKIONIFTI ITKIONRRD ITKIOPNG ITKIOTIFF)
