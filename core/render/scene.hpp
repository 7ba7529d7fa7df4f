#pragma once

#include "core/render/panes.hpp"
#include "core/render/renderer.hpp"

namespace clearslice {

// A downsampled copy of a frame that does not fit in memory.
struct Overview {
  const Header& header;
  Renderer& renderer;
};

// The voxels of one of View::layers. Its header has the geometry in the world coordinates of the scene.
struct SceneLayer {
  const Header& header;
  Renderer& renderer;
  const Overview* overview = nullptr;
};

// Non-owning references to an image and its view settings; construct one where it is needed. The threading rule of
// Renderer applies to every function that takes a Scene.
struct Scene {
  const Header& header;
  const View& view;
  Renderer& renderer;      // renders view.frame
  double noise_sigma = 0;  // scales the display range of the residual; 0 if unknown
  const Overview* overview = nullptr;
  std::span<const SceneLayer> layers;  // one for each of view.layers
  bool is_result_unchanged = false;    // the filter returns its input
  bool has_pinned_result = false;      // `renderer` supports Pane::uses_pinned
  std::span<const Overview> levels;    // of a pyramid, in descending order of size; they read the file as they render
  bool is_chunked = false;             // the file is read equally fast in any plane
  bool is_result_unrounded = false;    // it is floating-point, whatever the header's type

  // A ray may traverse the whole volume, so 3D panes use the overview if there is one.
  Pane resolve_pane(const Pane& pane) const { return overview && pane.casts_rays() ? make_overview_pane(pane) : pane; }
  // The scene that supplies the voxels of `pane`.
  Scene get_source_scene(const Pane& pane) const {
    if (!pane.uses_overview) return *this;
    const Overview& reduced = pane.level ? levels[*pane.level] : *overview;
    return {reduced.header, view, reduced.renderer, noise_sigma};
  }
};

}  // namespace clearslice
