#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/annotation/overlay.hpp"

// NOLINTBEGIN(readability-identifier-naming): FreeType's names
struct FT_LibraryRec_;
struct FT_FaceRec_;
struct FT_GlyphSlotRec_;
// NOLINTEND(readability-identifier-naming)

namespace clearslice {

extern const unsigned char roboto_regular[];
extern const std::size_t roboto_regular_size;

// The embedded TrueType font for overlay text.
inline std::span<const unsigned char> get_font_bytes() { return {roboto_regular, roboto_regular_size}; }

// The embedded font, loaded in FreeType. Not thread-safe. `height` is measured from ascender to descender, in pixels.
class Font {
 public:
  Font();

  FT_LibraryRec_* get_library() const { return library_.get(); }
  float get_pixels_per_unit(float height) const;
  float get_units_per_em() const;
  unsigned get_glyph_index(char32_t character) const;
  float get_advance(char32_t character);   // in font units
  glm::vec2 get_origin(const Text& text);  // the left end of its baseline
  float get_width(std::string_view utf8, float height);
  // The glyph is in font units, and is valid until the next one is loaded.
  FT_GlyphSlotRec_& load_glyph(char32_t character);

 private:
  std::shared_ptr<FT_LibraryRec_> library_;
  FT_FaceRec_* face_ = nullptr;  // owned by `library_`
};

std::u32string decode_utf8(std::string_view text);
std::string replace_invalid_utf8(std::string_view text);
void check_freetype(int error);

}  // namespace clearslice
