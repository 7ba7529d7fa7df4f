#include "core/cpu/backend.hpp"

#include <format>

#include "core/base/parallel.hpp"
#include "core/cpu/denoise/engine.hpp"
#include "core/cpu/denoise/simd.hpp"
#include "core/cpu/render/renderer.hpp"
#include "core/image/convert.hpp"

namespace clearslice::cpu {
namespace {

class CpuVolume final : public DeviceVolume {
 public:
  CpuVolume(const VolumeView& source, const Encoding& result_encoding)
      : source_(source),
        result_({.size = source.size, .channel_count = source.channel_count, .encoding = result_encoding}) {}

  VolumeView get_source() const override { return source_; }
  MutableVolumeView get_result() const override { return result_view_; }
  void download(const Box& box, const MutableVolumeView& destination) override {
    copy_box(result_view_, box, destination);
  }
  Renderer& get_renderer() override { return renderer_; }
  std::unique_ptr<Renderer> make_comparing_renderer(const DeviceVolume& other) const override {
    return std::make_unique<HostRenderer>(other.get_result(), result_view_);
  }
  void invalidate_result(std::span<const Box>) override { renderer_.mark_result_changed(); }

 private:
  VolumeView source_;
  Image result_;
  MutableVolumeView result_view_ = result_.get_frame();
  HostRenderer renderer_{source_, result_view_};
};

class CpuBackend final : public Backend {
 public:
  std::string get_name() const override {
    return std::format("CPU ({} threads, {})", get_thread_count(), get_instruction_set());
  }

  std::unique_ptr<FilterEngine> make_engine(void*) override { return std::make_unique<Engine>(); }

  std::unique_ptr<DeviceVolume> load(const VolumeView& source, const Encoding& result_encoding) override {
    return std::make_unique<CpuVolume>(source, result_encoding);
  }
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace clearslice::cpu
