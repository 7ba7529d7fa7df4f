#include <itkBilateralImageFilter.h>

#include "bench/cpu/peers.hpp"

namespace clearslice::bench {

void run_itk_bilateral(const Image& input, int radius) {
  using Volume = itk::Image<float, 3>;
  const VolumeView input_view = input.get_frame();
  const glm::vec<3, itk::SizeValueType> size = input_view.size;
  const auto source = Volume::New();
  source->SetRegions(Volume::SizeType{size.x, size.y, size.z});
  source->GetPixelContainer()->SetImportPointer(const_cast<float*>(input_view.get_data<float>()),
                                                input_view.get_sample_count());

  const auto filter = itk::BilateralImageFilter<Volume, Volume>::New();
  filter->SetInput(source);
  filter->SetDomainSigma(radius / 2.0);
  filter->SetRangeSigma(25);
  filter->AutomaticKernelSizeOff();
  filter->SetRadius(radius);
  filter->Update();
}

}  // namespace clearslice::bench
