#include "core/annotation/font.hpp"

#include <freetype/freetype.h>
#include <utf8.h>

#include "core/base/error.hpp"

namespace clearslice {

Font::Font() {
  FT_Library library = nullptr;
  check_freetype(FT_Init_FreeType(&library));
  library_.reset(library, FT_Done_FreeType);
  check_freetype(FT_New_Memory_Face(library, get_font_bytes().data(), std::ssize(get_font_bytes()), 0, &face_));
}

float Font::get_pixels_per_unit(float height) const {
  return height / static_cast<float>(face_->ascender - face_->descender);
}

float Font::get_units_per_em() const { return face_->units_per_EM; }

unsigned Font::get_glyph_index(char32_t character) const { return FT_Get_Char_Index(face_, character); }

float Font::get_advance(char32_t character) { return static_cast<float>(load_glyph(character).metrics.horiAdvance); }

glm::vec2 Font::get_origin(const Text& text) {
  const glm::vec2 corner = text.position - text.anchor * glm::vec2(get_width(text.text, text.height), text.height);
  return {corner.x, std::round(corner.y + static_cast<float>(face_->ascender) * get_pixels_per_unit(text.height))};
}

float Font::get_width(std::string_view utf8, float height) {
  float units = 0;
  for (const char32_t character : decode_utf8(utf8)) units += get_advance(character);
  return units * get_pixels_per_unit(height);
}

FT_GlyphSlotRec& Font::load_glyph(char32_t character) {
  check_freetype(FT_Load_Char(face_, character, FT_LOAD_NO_SCALE));
  return *face_->glyph;
}

std::string replace_invalid_utf8(std::string_view text) { return utf8::replace_invalid(text); }

std::u32string decode_utf8(std::string_view text) { return utf8::utf8to32(replace_invalid_utf8(text)); }

void check_freetype(int error) {
  if (error != 0) throw Error("cannot draw overlays: FreeType error {}", error);
}

}  // namespace clearslice
