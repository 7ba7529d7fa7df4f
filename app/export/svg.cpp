#include <gdcmBase64.h>

#include <pugixml.hpp>
#include <ranges>
#include <sstream>

#include "app/export/vector_formats.hpp"
#include "core/annotation/font.hpp"
#include "core/base/text.hpp"
#include "core/io/formats/png/encoder.hpp"

namespace clearslice {
namespace {

using SvgAttributes = std::initializer_list<std::pair<const char*, std::string>>;

pugi::xml_node append_element(pugi::xml_node parent, const char* name, SvgAttributes attributes) {
  pugi::xml_node element = parent.append_child(name);
  for (const auto& [key, value] : attributes) element.append_attribute(key) = value.c_str();
  return element;
}

std::string format_svg_number(double value) { return to_text(std::round(value * 1000) / 1000); }

pugi::xml_node append_rect(pugi::xml_node parent, glm::vec2 begin, glm::vec2 end) {
  return append_element(parent, "rect",
                        {{"x", format_svg_number(begin.x)},
                         {"y", format_svg_number(begin.y)},
                         {"width", format_svg_number(end.x - begin.x)},
                         {"height", format_svg_number(end.y - begin.y)}});
}

// `paint` is "fill" or "stroke".
void set_paint(pugi::xml_node element, const char* paint, Rgba colour) {
  element.append_attribute(paint) = std::format("#{:02x}{:02x}{:02x}", colour.r, colour.g, colour.b).c_str();
  if (colour.a < 255) element.append_attribute("opacity") = format_svg_number(colour.a / 255.0).c_str();
}

void append_overlay(pugi::xml_node group, const Overlay& overlay, Font& font) {
  for (const Stroke& stroke : overlay.strokes) {
    std::string points;
    for (const glm::vec2 point : stroke.points) points += std::format("{:.2f},{:.2f} ", point.x, point.y);
    set_paint(append_element(group, stroke.is_closed ? "polygon" : "polyline",
                             {{"points", points}, {"fill", "none"}, {"stroke-width", format_svg_number(stroke.width)}}),
              "stroke", stroke.colour);
  }
  for (const FilledRect& rect : overlay.filled_rects)
    set_paint(append_rect(group, rect.begin, rect.end), "fill", rect.colour);
  for (const Text& text : overlay.texts) {
    // The anchor keeps the text in position if the reader substitutes the font, or the user edits it.
    const float anchor = std::round(2 * text.anchor.x) / 2;
    const glm::vec2 origin = font.get_origin(text);
    const pugi::xml_node element = append_element(
        group, "text",
        {{"x", format_svg_number(origin.x + anchor * font.get_width(text.text, text.height))},
         {"y", format_svg_number(origin.y)},
         {"text-anchor", std::array{"start", "middle", "end"}.at(static_cast<std::size_t>(2 * anchor))},
         {"font-size", format_svg_number(font.get_pixels_per_unit(text.height) * font.get_units_per_em())}});
    set_paint(element, "fill", text.colour);
    element.text() = to_single_line(replace_invalid_utf8(text.text)).c_str();
  }
}

std::string make_data_url(const std::string& png) {
  std::string url = "data:image/png;base64,";
  const std::size_t start = url.size();
  url.resize(start + (png.size() + 2) / 3 * 4 + 1);
  gdcm::Base64::Encode(&url[start], url.size() - start, png.data(), png.size());
  url.pop_back();  // the terminating NUL
  return url;
}

}  // namespace

std::string encode_svg(const Image& image, std::span<const Overlay> overlays, double dpi) {
  const glm::ivec3 size = image.get_header().size;
  pugi::xml_document document;
  const pugi::xml_node root = append_element(document, "svg",
                                             {{"xmlns", "http://www.w3.org/2000/svg"},
                                              {"xmlns:xlink", "http://www.w3.org/1999/xlink"},
                                              {"width", format_svg_number(size.x * 25.4 / dpi) + "mm"},
                                              {"height", format_svg_number(size.y * 25.4 / dpi) + "mm"},
                                              {"viewBox", std::format("0 0 {} {}", size.x, size.y)},
                                              {"font-family", "Roboto, Helvetica, Arial, sans-serif"},
                                              {"stroke-linecap", "round"},
                                              {"stroke-linejoin", "round"},
                                              {"xml:space", "preserve"}});
  append_element(root, "image", {{"width", to_text(size.x)}, {"height", to_text(size.y)}})
      .append_attribute("xlink:href") = make_data_url(io::encode_png(image)).c_str();
  Font font;
  for (const auto& [index, overlay] : std::views::enumerate(overlays)) {
    const std::string id = std::format("pane-{}", index);
    append_rect(append_element(root, "clipPath", {{"id", id}}), overlay.clip.begin, overlay.clip.end);
    append_overlay(append_element(root, "g", {{"clip-path", std::format("url(#{})", id)}}), overlay, font);
  }
  std::ostringstream stream;
  document.save(stream, "", pugi::format_default, pugi::encoding_utf8);
  return std::move(stream).str();
}

}  // namespace clearslice
