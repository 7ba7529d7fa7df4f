#pragma once

#include <memory>
#include <vector>

#include "core/backend.hpp"
#include "pipeline/volume_source.hpp"

namespace clearslice {

// A SourceBlock and its result on a back end, addressed by the indices of the whole frame. Results are exact where the
// block contains the method's halo. One thread may denoise while another renders other voxels.
class FilteredBlock final : public Renderer {
 public:
  // Blocks that one thread denoises can have a `shared_engine`, so that they do not each hold scratch memory.
  FilteredBlock(SourceBlock source, std::shared_ptr<Backend> backend, const Encoding& result_encoding,
                std::shared_ptr<FilterEngine> shared_engine = nullptr);

  const Box& get_box() const { return source_.box; }

  // Writes the result inside `boxes`, which are disjoint. After Cancelled, their contents are undefined.
  void denoise(const Method& method, std::span<const Box> boxes, const ProgressCallbacks& progress);

  // Like `denoise`, for a second result, which jobs with RenderJob::uses_pinned display. The rendering thread calls it.
  void denoise_pinned(const Method& method, std::span<const Box> boxes, const ProgressCallbacks& progress);
  void release_pinned();
  // See DeviceVolume::download.
  void download(const Box& box, const MutableVolumeView& destination) { volume_->download(to_local(box), destination); }

  void render(const RenderJob& job, const RenderTarget& target) override;
  void read(Stage stage, Interpolation interpolation, std::span<const glm::dvec3> indices,
            std::span<double> values) override;

 private:
  void load_extras(std::shared_ptr<const ExtraInputSource> extra_source);
  Box to_local(const Box& box) const { return {box.begin - get_box().begin, box.end - get_box().begin}; }

  const SourceBlock source_;
  std::optional<Statistics> source_statistics_ = source_.statistics;
  std::shared_ptr<Backend> backend_;
  std::unique_ptr<DeviceVolume> volume_;
  std::shared_ptr<FilterEngine> shared_engine_;
  std::shared_ptr<FilterEngine> engine_;
  std::shared_ptr<const ExtraInputSource> extra_source_;
  ExtraImages extra_images_;  // from that source
  BasicExtraInputs<std::shared_ptr<const VolumeView>> device_extras_;
  std::optional<Statistics> statistics_;   // of the source and the extra inputs
  std::vector<glm::dvec3> local_indices_;  // reused by `read`
  std::unique_ptr<FilteredBlock> pinned_;
  std::unique_ptr<Renderer> pinned_renderer_;
};

}  // namespace clearslice
