#include "bench/files/itk_peer.hpp"

#include <itkBilateralImageFilter.h>
#include <itkGDCMImageIO.h>
#include <itkImageFileReader.h>
#include <itkImageFileWriter.h>
#include <itkJPEGImageIO.h>
#include <itkMRCImageIO.h>
#include <itkMetaImageIO.h>
#include <itkNiftiImageIO.h>
#include <itkNrrdImageIO.h>
#include <itkPNGImageIO.h>
#include <itkTIFFImageIO.h>

#include <map>

#include "bench/support/bench.hpp"

namespace clearslice::bench {

namespace fs = std::filesystem;

bool read_with_itk(const fs::path& path) {
  const std::map<fs::path, itk::ImageIOBase::Pointer> readers{
      {".gz", itk::NiftiImageIO::New()}, {".nii", itk::NiftiImageIO::New()}, {".nrrd", itk::NrrdImageIO::New()},
      {".mha", itk::MetaImageIO::New()}, {".mrc", itk::MRCImageIO::New()},   {".tif", itk::TIFFImageIO::New()},
      {".png", itk::PNGImageIO::New()},  {".jpg", itk::JPEGImageIO::New()},  {".dcm", itk::GDCMImageIO::New()}};
  std::vector<fs::path> files{path};
  if (fs::is_directory(path)) files.assign(fs::directory_iterator(path), {});
  if (!readers.contains(files[0].extension())) return false;
  itk::ImageIOBase& reader = *readers.at(files[0].extension());
  std::unique_ptr<std::byte[]> voxels;
  for (std::size_t i = 0; i < files.size(); ++i) {
    reader.SetFileName(files[i]);
    reader.ReadImageInformation();
    itk::ImageIORegion region(reader.GetNumberOfDimensions());
    for (unsigned axis = 0; axis < region.GetImageDimension(); ++axis) region.SetSize(axis, reader.GetDimensions(axis));
    reader.SetIORegion(region);
    if (i == 0) voxels = std::make_unique_for_overwrite<std::byte[]>(files.size() * reader.GetImageSizeInBytes());
    reader.Read(&voxels[i * reader.GetImageSizeInBytes()]);
  }
  return true;
}

ItkTimes filter_file_with_itk(const fs::path& input, const fs::path& output, double sigma_space, double sigma_range) {
  using Volume = itk::Image<short, 3>;
  const auto reader = itk::ImageFileReader<Volume>::New();
  reader->SetImageIO(itk::NiftiImageIO::New());
  reader->SetFileName(input);
  const auto filter = itk::BilateralImageFilter<Volume, Volume>::New();
  filter->SetInput(reader->GetOutput());
  filter->SetDomainSigma(sigma_space);
  filter->SetRangeSigma(sigma_range);
  Volume* result = sigma_space > 0 ? filter->GetOutput() : reader->GetOutput();
  const auto writer = itk::ImageFileWriter<Volume>::New();
  writer->SetImageIO(itk::NiftiImageIO::New());
  writer->SetFileName(output);
  writer->SetInput(result);

  const double update_ms = measure_ms([&] { result->Update(); });
  const double write_ms = measure_ms([&] { writer->Update(); });
  return {update_ms + write_ms, write_ms};
}

}  // namespace clearslice::bench
