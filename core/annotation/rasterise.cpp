#include "core/annotation/rasterise.hpp"

#include <freetype/freetype.h>
#include <freetype/ftoutln.h>
#include <freetype/ftstroke.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "core/annotation/font.hpp"

namespace clearslice {
namespace {

FT_Vector to_fixed_point(glm::vec2 point) { return {std::lround(point.x * 64), std::lround(point.y * 64)}; }

// Clips the segment from `a` to `b` to the rectangle [low, high]. Returns false if they do not intersect.
bool clip_segment(glm::vec2& a, glm::vec2& b, glm::vec2 low, glm::vec2 high) {
  const glm::dvec2 start = a;
  const glm::dvec2 step = glm::dvec2(b) - start + 1e-9;
  const glm::dvec2 to_low = (glm::dvec2(low) - start) / step;
  const glm::dvec2 to_high = (glm::dvec2(high) - start) / step;
  const double first = std::max({0.0, std::min(to_low.x, to_high.x), std::min(to_low.y, to_high.y)});
  const double last = std::min({1.0, std::max(to_low.x, to_high.x), std::max(to_low.y, to_high.y)});
  a = start + step * first;
  b = start + step * last;
  return first < last;
}

class Canvas {
 public:
  explicit Canvas(const RenderTarget& target) : target_(target) {
    FT_Stroker stroker = nullptr;
    check_freetype(FT_Stroker_New(font_.get_library(), &stroker));
    stroker_.reset(stroker);
  }

  void draw_overlay(const Overlay& overlay) {
    clip_ = overlay.clip.clip_to({{0, 0}, target_.size});
    for (const Stroke& stroke : overlay.strokes) draw_stroke(stroke);
    for (const FilledRect& rect : overlay.filled_rects) draw_rect(rect);
    for (const Text& text : overlay.texts) draw_text(text);
  }

 private:
  void draw_rect(const FilledRect& rect) {
    const Rect pixels = Rect{glm::floor(rect.begin), glm::ceil(rect.end)}.clip_to(clip_);
    const auto compute_coverage = [&](int axis, int index) {
      return std::min(rect.end[axis], static_cast<float>(index + 1)) -
             std::max(rect.begin[axis], static_cast<float>(index));
    };
    colour_ = rect.colour;
    for (int y = pixels.begin.y; y < pixels.end.y; ++y) {
      for (int x = pixels.begin.x; x < pixels.end.x; ++x)
        blend_pixel(x, y, compute_coverage(0, x) * compute_coverage(1, y));
    }
  }

  void draw_stroke(const Stroke& stroke) {
    FT_Stroker stroker = stroker_.get();
    FT_Stroker_Set(stroker, std::lround(stroke.width * 32), FT_STROKER_LINECAP_ROUND, FT_STROKER_LINEJOIN_ROUND, 0);
    // Segments are clipped separately, because FreeType's coordinates are limited to 32767. Round caps form the joins.
    for (std::size_t i = stroke.is_closed ? 0 : 1; i < stroke.points.size(); ++i) {
      glm::vec2 a = stroke.points[(i == 0 ? stroke.points.size() : i) - 1];
      glm::vec2 b = stroke.points[i];
      if (!clip_segment(a, b, glm::vec2(clip_.begin) - stroke.width, glm::vec2(clip_.end) + stroke.width)) continue;
      FT_Vector from = to_fixed_point(a);
      FT_Vector to = to_fixed_point(b);
      if (from.x == to.x && from.y == to.y) continue;
      check_freetype(FT_Stroker_BeginSubPath(stroker, &from, 1));
      check_freetype(FT_Stroker_LineTo(stroker, &to));
      check_freetype(FT_Stroker_EndSubPath(stroker));
    }
    FT_UInt points = 0;
    FT_UInt contours = 0;
    check_freetype(FT_Stroker_GetCounts(stroker, &points, &contours));
    std::vector<FT_Vector> vectors(points);
    std::vector<std::remove_pointer_t<decltype(FT_Outline::tags)>> tags(points);
    std::vector<std::remove_pointer_t<decltype(FT_Outline::contours)>> ends(contours);
    FT_Outline outline{.points = vectors.data(), .tags = tags.data(), .contours = ends.data()};
    FT_Stroker_Export(stroker, &outline);
    if (points > 0) fill_outline(outline, stroke.colour);
  }

  void draw_text(const Text& text) {
    const float scale = font_.get_pixels_per_unit(text.height);
    glm::vec2 cursor = font_.get_origin(text);
    for (const char32_t character : decode_utf8(text.text)) {
      FT_GlyphSlotRec& glyph = font_.load_glyph(character);
      const glm::vec2 nearest = glm::clamp(cursor, glm::vec2(clip_.begin), glm::vec2(clip_.end));
      if (glm::all(glm::lessThan(glm::abs(cursor - nearest), glm::vec2(2 * text.height)))) {
        for (FT_Vector& point : std::span(glyph.outline.points, glyph.outline.n_points)) {
          point = to_fixed_point(cursor + glm::vec2(point.x, -point.y) * scale);
        }
        fill_outline(glyph.outline, text.colour);
      }
      cursor.x += static_cast<float>(glyph.metrics.horiAdvance) * scale;
    }
  }

  void fill_outline(FT_Outline& outline, Rgba colour) {
    colour_ = colour;
    FT_Raster_Params parameters{.flags = FT_RASTER_FLAG_AA | FT_RASTER_FLAG_DIRECT | FT_RASTER_FLAG_CLIP,
                                .gray_spans = blend_spans,
                                .user = this,
                                .clip_box = {clip_.begin.x, clip_.begin.y, clip_.end.x, clip_.end.y}};
    check_freetype(FT_Outline_Render(font_.get_library(), &outline, &parameters));
  }

  static void blend_spans(int y, int count, const FT_Span* spans, void* canvas) {
    for (const FT_Span& span : std::span(spans, count)) {
      for (int x = span.x; x < span.x + span.len; ++x)
        static_cast<Canvas*>(canvas)->blend_pixel(x, y, span.coverage / 255.0f);
    }
  }

  void blend_pixel(int x, int y, float coverage) {
    const std::int64_t first = 4 * (std::int64_t{y} * target_.size.x + x);
    if (target_.format == PixelFormat::rgba8)
      return blend_pixel(reinterpret_cast<std::uint8_t*>(target_.pixels) + first, coverage);
    blend_pixel(reinterpret_cast<std::uint16_t*>(target_.pixels) + first, coverage);
  }

  template <class T>
  void blend_pixel(T* pixel, float coverage) const {
    constexpr float max_value = std::numeric_limits<T>::max();
    const float source_alpha = coverage * colour_.a / 255;
    const float destination_alpha = (1 - source_alpha) * pixel[3] / max_value;
    if (source_alpha <= 0) return;
    const std::array rgb{colour_.r, colour_.g, colour_.b};
    for (int c = 0; c < 3; ++c)
      pixel[c] = to_stored<T>((rgb[c] * max_value / 255 * source_alpha + pixel[c] * destination_alpha) /
                              (source_alpha + destination_alpha));
    pixel[3] = to_stored<T>((source_alpha + destination_alpha) * max_value);
  }

  RenderTarget target_;
  Rect clip_;
  Font font_;
  std::unique_ptr<FT_StrokerRec_, decltype(&FT_Stroker_Done)> stroker_{nullptr, FT_Stroker_Done};
  Rgba colour_;
};

}  // namespace

void rasterise_overlays(std::span<const Overlay> overlays, const RenderTarget& target) {
  Canvas canvas(target);
  for (const Overlay& overlay : overlays) canvas.draw_overlay(overlay);
}

}  // namespace clearslice
