#include "app/export/contact_sheet.hpp"

#include <algorithm>
#include <format>

#include "core/base/text.hpp"
#include "core/render/extent.hpp"

namespace clearslice {
namespace {

constexpr std::array space_factors{0.65, 1.0, 1.5};
constexpr std::array range_factors{0.5, 1.0, 2.0};
constexpr std::array strength_factors{0.4, 0.55, 0.7, 0.85, 1.0, 1.2, 1.5, 2.0, 3.0};

// Rounds the product to the three significant digits that the caption shows.
double scale_setting(double value, double factor) {
  return factor == 1 ? value : parse_number(std::format("{:.3g}", value * factor));
}

FilterSettings make_cell_settings(FilterSettings settings, int cell) {
  if (settings.method == MethodKind::bm4d) {
    settings.strength = std::min(scale_setting(settings.strength, strength_factors[cell]), max_strength);
    return settings;
  }
  for (Length& sigma : settings.sigma_space) sigma.value = scale_setting(sigma.value, space_factors[cell / 3]);
  for (double& sigma : settings.sigma_range) sigma = scale_setting(sigma, range_factors[cell % 3]);
  return settings;
}

std::string format_caption(const FilterSettings& settings) {
  if (settings.method == MethodKind::bm4d) return std::format("strength {:.3g}", settings.strength);
  const Length& space = settings.sigma_space.at(0);
  return std::format("space {:.3g}{}, range {:.4g}{}", space.value, to_name(space.unit), settings.sigma_range.at(0),
                     settings.is_range_relative ? "σ" : "");
}

}  // namespace

ContactSheet draw_contact_sheet(FigureSource& source, const View& view, const FilterSettings& settings,
                                const Pane& pane, glm::ivec2 size, const ProgressCallbacks& progress) {
  const int gap = std::max(2, size.y / 300);
  const glm::ivec2 cell_size = glm::max((size + gap) / 3 - gap, 1);
  Figure figure{.view = view, .image_options = {.size = cell_size}};
  View& cell_view = figure.view;
  cell_view.layout = Layout::single;
  cell_view.main_pane = pane.id;
  if (cell_view.compare != CompareMode::removed) cell_view.compare = CompareMode::after;
  set_overlays_visible(cell_view, false);
  // The data visible in `pane`, without its empty margins, fills the cell, but is cropped instead of reduced.
  const glm::dvec2 region = glm::min(glm::dvec2(pane.rect.size()) * pane.plane.pixel_size,
                                     compute_fitted_extent(source.get_header(), pane.id));
  const glm::dvec2 pixel_size = region / glm::dvec2(cell_size);
  cell_view.splits_channels = false;
  if (!pane.rows) cell_view.get_pane_view(pane.id).centre = pane.plane.centre;
  cell_view.get_pane_view(pane.id).zoom *=
      get_pane_plane(cell_view, source.get_header(), pane.id, cell_size).pixel_size /
      std::min(std::max(pixel_size.x, pixel_size.y), get_min_spacing_in_plane(source.get_header(), pane.plane));

  figure.image_options.text_scale = std::clamp(std::min(cell_size.x, cell_size.y) / 300.0, 1.0, 1.8);
  ContactSheet sheet{
      make_blank_image(glm::max(size, 3 * (cell_size + gap) - gap), PixelFormat::rgba8, get_gap_colour(view, false))};
  source.set_request_count(9);
  for (int i = 0; i < 9; ++i) {
    const FilterSettings cell_settings = make_cell_settings(settings, i);
    figure.filter = cell_settings;
    figure.image_options.caption = format_caption(cell_settings);
    const glm::ivec2 corner = glm::ivec2(i % 3, i / 3) * (cell_size + gap);
    paste_image(draw_figure(source, figure, progress.make_subrange(i / 9.0, (i + 1) / 9.0)), sheet.image, corner);
    sheet.cells.push_back({{corner, corner + cell_size}, cell_settings});
  }
  return sheet;
}

}  // namespace clearslice
