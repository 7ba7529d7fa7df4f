#include "app/viewer/widgets/icons.hpp"

#include <glm/common.hpp>
#include <initializer_list>
#include <numbers>

#include "app/viewer/widgets/theme.hpp"

namespace clearslice::viewer {
namespace {

// Draws shapes in icon coordinates, which span -8 to 8 on both axes.
struct Pen {
  using Points = std::initializer_list<glm::vec2>;

  ImDrawList& draw_list;
  glm::vec2 centre;
  ImU32 colour;
  float unit = scale_size(16) / 16;

  glm::vec2 to_screen(glm::vec2 point) const { return centre + point * unit; }
  void stroke_path(ImDrawFlags flags = 0) const { draw_list.PathStroke(colour, flags, 1.25F * unit); }
  void add_path_points(Points points) const {
    for (const glm::vec2 point : points) draw_list.PathLineTo(to_screen(point));
  }
  void draw_polyline(Points points, ImDrawFlags flags = 0) const { add_path_points(points), stroke_path(flags); }
  void draw_polygon(Points points) const { draw_polyline(points, ImDrawFlags_Closed); }
  void fill_polygon(Points points) const { add_path_points(points), draw_list.PathFillConvex(colour); }
  void draw_dots(Points points, float radius) const {
    for (const glm::vec2 point : points) draw_list.AddCircleFilled(to_screen(point), radius * unit, colour);
  }
  void draw_ellipse(glm::vec2 radii) const { draw_list.AddEllipse(centre, radii * unit, colour, 0, 32, 1.25F * unit); }
  void draw_frame() const {
    draw_list.PathRect(to_screen({-7, -6}), to_screen({7, 6}), 1.5F * unit), stroke_path(ImDrawFlags_Closed);
  }
  void draw_corners() const {
    for (const glm::vec2 sign : Points{{1, 1}, {1, -1}, {-1, 1}, {-1, -1}}) {
      draw_polyline({sign * glm::vec2(3, 6), sign * glm::vec2(7, 6), sign * glm::vec2(7, 2)});
    }
  }
  void fill_half_disc(float radius) const {
    constexpr float quarter_turn = std::numbers::pi_v<float> / 2;
    draw_list.PathArcTo(centre, radius * unit, -quarter_turn, quarter_turn, 16);
    draw_list.PathFillConvex(colour);
  }
};

}  // namespace

void draw_icon(ImDrawList& draw_list, Icon icon, glm::vec2 centre, ImU32 colour) {
  const Pen pen{draw_list, glm::floor(centre) + 0.5F, ImGui::GetColorU32(colour)};
  switch (icon) {
    case Icon::crosshair:
      for (const glm::vec2 arm : Pen::Points{{1, 0}, {-1, 0}, {0, 1}, {0, -1}})
        pen.draw_polyline({arm * 2.5F, arm * 8.0F});
      return;
    case Icon::contrast: return pen.draw_ellipse({7, 7}), pen.fill_half_disc(7);
    case Icon::line: return pen.draw_polyline({{-6, 5}, {6, -5}}), pen.draw_dots({{-6, 5}, {6, -5}}, 2);
    case Icon::box: return pen.draw_polygon({{-6, -5}, {6, -5}, {6, 5}, {-6, 5}}), pen.draw_dots({{-6, -5}, {6, 5}}, 2);
    case Icon::ellipse: return pen.draw_ellipse({7.5F, 5.5F});
    case Icon::layout_single: return pen.draw_frame();
    case Icon::layout_grid:
      return pen.draw_frame(), pen.draw_polyline({{-7, 0}, {7, 0}}), pen.draw_polyline({{0, -6}, {0, 6}});
    case Icon::layout_one_and_three:
      return pen.draw_frame(), pen.draw_polyline({{2, -6}, {2, 6}}), pen.draw_polyline({{2, -2}, {7, -2}}),
             pen.draw_polyline({{2, 2}, {7, 2}});
    case Icon::layout_row:
      return pen.draw_frame(), pen.draw_polyline({{-2, -6}, {-2, 6}}), pen.draw_polyline({{2, -6}, {2, 6}});
    case Icon::fit: return pen.draw_corners();
    case Icon::chart:
      return pen.draw_polyline({{-7, -6}, {-7, 6}, {7, 6}}), pen.draw_polyline({{-4, 2}, {-1, -4}, {2, 1}, {7, -4}});
    case Icon::play: return pen.fill_polygon({{-4, -6}, {6, 0}, {-4, 6}});
    case Icon::pause:
      return pen.fill_polygon({{-4.5F, -5}, {-1.5F, -5}, {-1.5F, 5}, {-4.5F, 5}}),
             pen.fill_polygon({{1.5F, -5}, {4.5F, -5}, {4.5F, 5}, {1.5F, 5}});
    case Icon::close: return pen.draw_polyline({{-4, -4}, {4, 4}}), pen.draw_polyline({{-4, 4}, {4, -4}});
    case Icon::chevron_down: return pen.draw_polyline({{-4, -2}, {0, 2}, {4, -2}});
    case Icon::chevron_right: return pen.draw_polyline({{-2, -4}, {2, 0}, {-2, 4}});
    case Icon::folder: return pen.draw_polygon({{-7, -5}, {-2, -5}, {0, -3}, {7, -3}, {7, 5}, {-7, 5}});
    case Icon::file: return pen.draw_polygon({{-5, -6}, {1, -6}, {5, -2}, {5, 6}, {-5, 6}});
    case Icon::up: return pen.draw_polyline({{-5, -1}, {0, -6}, {5, -1}}), pen.draw_polyline({{0, -6}, {0, 6}});
    case Icon::home: return pen.draw_polygon({{-6, -1}, {0, -7}, {6, -1}, {6, 6}, {-6, 6}});
    case Icon::inset: return pen.draw_frame(), pen.fill_polygon({{-0.5F, -4}, {5, -4}, {5, 1}, {-0.5F, 1}});
    case Icon::split:
      return pen.draw_polyline({{-2, -3}, {-5, 0}, {-2, 3}}), pen.draw_polyline({{2, -3}, {5, 0}, {2, 3}});
  }
}

}  // namespace clearslice::viewer
