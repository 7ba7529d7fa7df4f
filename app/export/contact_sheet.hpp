#pragma once

#include "app/export/figure.hpp"

namespace clearslice {

struct ContactSheet {
  struct Cell {
    Rect rect;
    FilterSettings settings;
  };
  Image image;  // RGBA8; each cell is captioned with its settings
  std::vector<Cell> cells;
};

// Draws a 3 x 3 grid centred on `settings`: sigma_range increases to the right and sigma_space downwards, or, for BM4D,
// strength in reading order. Each cell shows the region of the slice pane `pane`, or as much of its centre as fits
// with one pixel for each voxel.
ContactSheet draw_contact_sheet(FigureSource& source, const View& view, const FilterSettings& settings,
                                const Pane& pane, glm::ivec2 size, const ProgressCallbacks& progress);

}  // namespace clearslice
