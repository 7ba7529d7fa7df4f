#pragma once

#include "core/render/draw.hpp"
#include "core/render/render_job.hpp"

namespace clearslice {

// The job that draws `stage` of the scene's own voxels in `rect` of `source_pane`. `full_header` describes the
// full-resolution data, to which the slab and the crop refer. It differs from scene.header for an overview or a layer.
RenderJob make_render_job(const Scene& scene, const Pane& source_pane, Stage stage, const Rect& rect,
                          const RenderQuality& quality, const Header& full_header);

}  // namespace clearslice
