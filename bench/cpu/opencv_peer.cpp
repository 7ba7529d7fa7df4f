#include <opencv2/imgproc.hpp>

#include "bench/cpu/peers.hpp"

namespace clearslice::bench {

void run_opencv_bilateral(const Image& input, Image& output, int radius) {
  const VolumeView input_view = input.get_frame();
  const int type = CV_MAKETYPE(input_view.encoding.type == VoxelType::uint8 ? CV_8U : CV_32F, input_view.channel_count);
  const cv::Mat source(input_view.size.y, input_view.size.x, type, const_cast<std::byte*>(input_view.data));
  cv::Mat result(input_view.size.y, input_view.size.x, type, output.get_frame().data);
  cv::bilateralFilter(source, result, 2 * radius + 1, 25, radius / 2.0, cv::BORDER_REPLICATE);
}

std::string get_opencv_version() { return cv::getVersionString(); }

}  // namespace clearslice::bench
