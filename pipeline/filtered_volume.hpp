#pragma once

#include <list>
#include <optional>

#include "core/render/scene.hpp"
#include "pipeline/filtered_block.hpp"
#include "pipeline/progressive_filter.hpp"

namespace clearslice {

// One frame of a VolumeSource and its denoised result, on a back end. It tracks which regions are finished. Data that
// fits the memory is a single block. Otherwise `render` and `read` load and denoise the blocks that they need, and keep
// the most recent ones within the source's cache size. One thread at a time may use it.
class FilteredVolume final : public Renderer {
 public:
  FilteredVolume(std::shared_ptr<VolumeSource> source, int frame, std::shared_ptr<Backend> backend,
                 const Encoding& result_encoding);

  bool matches(const std::shared_ptr<Backend>& backend, const Encoding& result_encoding) const {
    return backend == backend_ && result_encoding == result_encoding_;
  }

  // Stages other than `before` need a method. A different one, by address, invalidates all results.
  void set_method(std::shared_ptr<const Method> method);

  // The method of the result that panes with Pane::uses_pinned display, or null.
  void set_pinned_method(std::shared_ptr<const Method> method);
  // Denoises `boxes` with that method now, unless that is done on demand. It must precede rendering them.
  void prepare_pinned(std::span<const Box> boxes, const ProgressCallbacks& progress);
  // Nothing is denoised outside `crop`, apart from a margin for interpolation, and values there read as NaN.
  void set_crop(const std::optional<Box>& crop);

  // Later calls throw Cancelled if `progress` is cancelled while they read or denoise.
  void set_cancellation(const ProgressCallbacks& progress);

  // Prepares for rendering and reading that stays inside `boxes`, which are disjoint, by denoising them now if they fit
  // the memory together. With `casts_rays`, they are always denoised now unless the source is paged.
  void prepare_regions(std::span<const Box> boxes, bool casts_rays, const ProgressCallbacks& progress);

  // The alternative to prepare_regions for interactive use: unless the source is paged, a thread denoises the frame.
  void start_background_thread(ProgressiveFilter::Options options);

  // Gives `regions` priority on that thread, in order, and returns whether they were finished within `timeout`.
  bool wait_for_regions(std::vector<std::vector<Box>> regions, Clock::duration timeout);

  // The time that this thread would need for `boxes`; 0 if there is none.
  double estimate_seconds(std::span<const Box> boxes) const {
    return background_ && method_ ? background_->estimate_seconds(*method_, clip_to_bounds(boxes)) : 0;
  }

  // Whether the result may be rendered or read inside `boxes`.
  bool has_result(std::span<const Box> boxes) const;

  // The result inside the crop, all of which must be finished.
  Image download_result();

  // The subsampled frame that a paged source's 3D pane and drafts show.
  void set_overview(std::shared_ptr<const Image> image);

  // The scene is valid until the overview or the list of layers changes. It opens the layers that are not open.
  // With `has_overview`, a paged source gets a coarse one by default.
  Scene make_scene(const View& view, double noise, bool has_overview = true);

  void render(const RenderJob& job, const RenderTarget& target) override;
  void read(Stage stage, Interpolation interpolation, std::span<const glm::dvec3> indices,
            std::span<double> values) override;

 private:
  struct CachedBlock {
    FilteredBlock block;
    std::shared_ptr<const Method> method;  // that `coverage` refers to
    Coverage coverage;
    std::optional<Coverage> pinned_coverage;
  };
  struct Layer {
    std::shared_ptr<const LayerSource> source;
    std::unique_ptr<FilteredVolume> volume;
  };
  struct SamplePoint {
    glm::dvec3 index;
    std::size_t output_index;
  };

  const Header& get_header() const { return source_->get_header(); }
  std::vector<Box> clip_to_bounds(std::span<const Box> boxes) const;
  void update_layers(std::span<const LayerView> views);
  Layer load_layer(const std::string& path) const;
  std::size_t count_bytes(const Box& box) const;
  std::size_t get_max_block_bytes() const { return source_->get_cache_bytes() / 4; }
  Box add_halo(const Box& box, Stage stage) const;
  CachedBlock* find_block(const Box& box);
  CachedBlock& add_block(SourceBlock block, std::shared_ptr<FilterEngine> shared_engine = nullptr);
  CachedBlock& load_block(const Box& box);
  void fill_coverage(Coverage& coverage, const Box& block_box, std::span<const Box> boxes,
                     const std::function<void(std::span<const Box>)>& denoise) const;
  void denoise_missing(CachedBlock& cached, std::span<const Box> boxes, const ProgressCallbacks& progress);
  void denoise_pinned(CachedBlock& cached, std::span<const Box> boxes, const ProgressCallbacks& progress);
  void render_cells(const RenderJob& job, const Rect& cells, const RenderTarget& target);
  void read_points(Stage stage, Interpolation interpolation, std::span<SamplePoint> points, std::span<double> values);
  void read_from_block(FilteredBlock& block, Stage stage, Interpolation interpolation,
                       std::span<const SamplePoint> points, std::span<double> values) const;
  [[noreturn]] void throw_memory_error(std::size_t required_bytes) const;

  std::shared_ptr<VolumeSource> source_;
  int frame_;
  std::shared_ptr<Backend> backend_;
  Encoding result_encoding_;
  Box crop_ = make_box(get_header().size);
  Box bounds_ = crop_;  // with the margin
  std::vector<Layer> layers_;
  std::vector<SceneLayer> scene_layers_;
  ProgressCallbacks progress_;
  std::size_t read_count_ = 0;  // the points read since set_cancellation
  std::shared_ptr<const Method> method_;
  std::shared_ptr<const Method> pinned_method_;
  std::shared_ptr<FilterEngine> shared_engine_;  // of the blocks that are loaded on demand
  std::list<CachedBlock> blocks_;                // the most recently used first
  bool is_single_block_ = false;                 // the first block has all that will be rendered or read
  std::shared_ptr<const Image> overview_image_;
  std::unique_ptr<FilteredBlock> overview_block_;
  std::optional<Overview> overview_;
  std::vector<std::unique_ptr<FilteredVolume>> levels_;
  std::vector<Overview> level_overviews_;
  std::optional<ProgressiveFilter> background_;
};

}  // namespace clearslice
