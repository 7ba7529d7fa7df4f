#include "cuda/backend.hpp"

#include "cuda/denoise/engine.cuh"
#include "cuda/render/renderer.cuh"
#include "cuda/runtime/device.hpp"

namespace clearslice::cuda {
namespace {

cudaPitchedPtr make_pitched_pointer(const MutableVolumeView& voxels) {
  const std::size_t row_bytes = get_type_size(voxels.encoding.type) * voxels.channel_count * voxels.size.x;
  return {voxels.data, row_bytes, row_bytes, static_cast<std::size_t>(voxels.size.y)};
}

class CudaVolume final : public DeviceVolume {
 public:
  CudaVolume(int device, const VolumeView& source, const Encoding& result_encoding)
      : device_(device), source_(source), result_{nullptr, source.size, source.channel_count, result_encoding} {
    source_.data = source_memory_.upload<std::byte>({source.data, source.get_byte_size()}, stream_.get());
    result_.data = result_memory_.reserve(result_.get_byte_size());
    check_status(cudaStreamSynchronize(stream_.get()), "uploading");
    renderer_.emplace(device, source_, result_);
  }

  VolumeView get_source() const override { return source_; }
  MutableVolumeView get_result() const override { return result_; }

  void download(const Box& box, const MutableVolumeView& destination) override {
    check_status(cudaSetDevice(device_), "downloading");
    const std::size_t voxel_bytes = get_type_size(result_.encoding.type) * result_.channel_count;
    const glm::vec<3, std::size_t> begin = box.begin;
    const glm::vec<3, std::size_t> size = box.size();
    const cudaMemcpy3DParms copy{.srcPos = {begin.x * voxel_bytes, begin.y, begin.z},
                                 .srcPtr = make_pitched_pointer(result_),
                                 .dstPtr = make_pitched_pointer(destination),
                                 .extent = {size.x * voxel_bytes, size.y, size.z},
                                 .kind = cudaMemcpyDeviceToHost};
    check_status(cudaMemcpy3DAsync(&copy, stream_.get()), "downloading");
    check_status(cudaStreamSynchronize(stream_.get()), "downloading");
  }

  Renderer& get_renderer() override { return *renderer_; }
  std::unique_ptr<Renderer> make_comparing_renderer(const DeviceVolume& other) const override {
    check_status(cudaSetDevice(device_), "drawing");
    return std::make_unique<DeviceRenderer>(device_, other.get_result(), result_);
  }
  void invalidate_result(std::span<const Box> boxes) override { renderer_->mark_result_changed(boxes); }

 private:
  int device_;
  Stream stream_ = make_stream();
  DeviceBuffer source_memory_;
  DeviceBuffer result_memory_;
  VolumeView source_;
  MutableVolumeView result_;
  std::optional<DeviceRenderer> renderer_;
};

class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, const DeviceLimits& limits)
      : device_(device), limits_(limits), name_(initialise_device(device)) {}

  std::string get_name() const override { return name_; }

  std::unique_ptr<FilterEngine> make_engine(void* stream) override {
    check_status(cudaSetDevice(device_), "starting");
    return std::make_unique<Engine>(static_cast<cudaStream_t>(stream), limits_);
  }

  std::unique_ptr<DeviceVolume> load(const VolumeView& source, const Encoding& result_encoding) override {
    check_status(cudaSetDevice(device_), "starting");
    return std::make_unique<CudaVolume>(device_, source, result_encoding);
  }

  std::shared_ptr<const VolumeView> upload(const VolumeView& voxels) override {
    check_status(cudaSetDevice(device_), "starting");
    const auto copy = std::make_shared<std::pair<DeviceBuffer, VolumeView>>(DeviceBuffer(), voxels);
    const Stream stream = make_stream();
    copy->second.data = copy->first.upload<std::byte>({voxels.data, voxels.get_byte_size()}, stream.get());
    check_status(cudaStreamSynchronize(stream.get()), "uploading");
    return {copy, &copy->second};
  }

  std::shared_ptr<void> pin_memory(std::span<std::byte> memory) override {
    check_status(cudaSetDevice(device_), "starting");
    if (cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterPortable) == cudaSuccess) {
      return {memory.data(), cudaHostUnregister};
    }
    cudaGetLastError();  // clears the error: the system limits pinned memory, and transfers work without it
    return {};
  }

 private:
  int device_;
  DeviceLimits limits_;
  std::string name_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int device, const DeviceLimits& limits) {
  return std::make_unique<CudaBackend>(device, limits);
}

}  // namespace clearslice::cuda
