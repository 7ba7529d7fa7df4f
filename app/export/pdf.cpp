// A one-page PDF 1.4 file (ISO 32000-1). PDF libraries compress on one thread, which takes several times as long as
// rendering a large figure.

#include <iterator>
#include <map>
#include <ranges>
#include <set>

#include "app/export/vector_formats.hpp"
#include "core/annotation/font.hpp"
#include "core/io/base/deflate.hpp"

namespace clearslice {
namespace {

// Objects are numbered from 1, in the order in which they are added.
class PdfFile {
 public:
  // These two functions return a reference to the new object.
  std::string add_object(std::string_view text) {
    begin_object();
    bytes_.append(text).append("\nendobj\n");
    return make_reference(0);
  }

  std::string add_stream(std::string_view entries, std::span<const std::byte> data) {
    begin_object();
    bytes_ += std::format("<<{}/Filter/FlateDecode/Length {}>>stream\n", entries, make_reference(1));
    const std::size_t start = bytes_.size();
    io::Deflater deflater(io::Deflater::Wrapper::zlib, [this](std::span<const std::byte> part) {
      bytes_.append(reinterpret_cast<const char*>(part.data()), part.size());
    });
    deflater.write(data);
    deflater.finish();
    const std::size_t length = bytes_.size() - start;
    bytes_ += "\nendstream\nendobj\n";
    add_object(std::to_string(length));
    return make_reference(-1);
  }

  // `offset` is relative to the last object.
  std::string make_reference(int offset) const { return std::format("{} 0 R", std::ssize(offsets_) + offset); }

  std::string finish(std::string_view catalogue) {
    const std::size_t start = bytes_.size();
    bytes_ += std::format("xref\n0 {}\n0000000000 65535 f \n", offsets_.size() + 1);
    for (const std::size_t offset : offsets_) bytes_ += std::format("{:010} 00000 n \n", offset);
    bytes_ += std::format("trailer<</Size {}/Root {}>>\nstartxref\n{}\n%%EOF\n", offsets_.size() + 1, catalogue, start);
    return std::move(bytes_);
  }

 private:
  void begin_object() {
    offsets_.push_back(bytes_.size());
    bytes_ += std::format("{} 0 obj\n", offsets_.size());
  }

  std::string bytes_ = "%PDF-1.4\n%\xe2\xe3\xcf\xd3\n";
  std::vector<std::size_t> offsets_;
};

// The page's content stream, in the image's pixel coordinates, and the resources that it uses.
struct PdfContent {
  std::string operators;
  std::set<int> alphas;
  std::map<unsigned, char32_t> characters;  // by glyph index
  Font font;

  template <class... Arguments>
  void append(std::format_string<Arguments...> format, Arguments&&... arguments) {
    std::format_to(std::back_inserter(operators), format, std::forward<Arguments>(arguments)...);
    operators += '\n';
  }

  void set_colour(Rgba colour) {
    alphas.insert(colour.a);
    const glm::vec3 rgb = to_float_rgb(colour);
    append("/A{0} gs {1:.4f} {2:.4f} {3:.4f} rg {1:.4f} {2:.4f} {3:.4f} RG", colour.a, rgb.r, rgb.g, rgb.b);
  }

  void add_text(const Text& text) {
    std::string glyphs;
    for (const char32_t character : decode_utf8(text.text)) {
      const unsigned index = font.get_glyph_index(character);
      characters.emplace(index, character);
      glyphs += std::format("{:04x}", index);
    }
    const glm::vec2 origin = font.get_origin(text);
    set_colour(text.colour);
    append("BT /F {:.3f} Tf 1 0 0 -1 {:.2f} {:.2f} Tm <{}> Tj ET",
           font.get_pixels_per_unit(text.height) * font.get_units_per_em(), origin.x, origin.y, glyphs);
  }

  void add_overlay(const Overlay& overlay) {
    const Rect& clip = overlay.clip;
    append("q {} {} {} {} re W n", clip.begin.x, clip.begin.y, clip.size().x, clip.size().y);
    for (const Stroke& stroke : overlay.strokes) {
      set_colour(stroke.colour);
      append("{:.2f} w", stroke.width);
      for (const glm::vec2& point : stroke.points)
        append("{:.2f} {:.2f} {}", point.x, point.y, &point == stroke.points.data() ? 'm' : 'l');
      append("{}", stroke.is_closed ? 's' : 'S');
    }
    for (const auto& [begin, end, colour] : overlay.filled_rects) {
      set_colour(colour);
      append("{:.2f} {:.2f} {:.2f} {:.2f} re f", begin.x, begin.y, end.x - begin.x, end.y - begin.y);
    }
    for (const Text& text : overlay.texts) add_text(text);
    append("Q");
  }
};

std::string add_pdf_image(PdfFile& file, const Image& image) {
  const auto add_samples = [&](std::string_view entries, std::span<const std::byte> samples) {
    const glm::ivec3 size = image.get_header().size;
    return file.add_stream(
        std::format("/Type/XObject/Subtype/Image/Width {}/Height {}/BitsPerComponent 8{}", size.x, size.y, entries),
        samples);
  };
  const auto get_bytes = [](const Image& samples) {
    return std::span(samples.get_frame().data, samples.get_frame().get_byte_size());
  };
  if (image.get_header().channel_count == 3) return add_samples("/ColorSpace/DeviceRGB", get_bytes(image));
  const std::vector alpha(std::from_range, get_bytes(image) | std::views::drop(3) | std::views::stride(4));
  return add_samples("/ColorSpace/DeviceRGB/SMask " + add_samples("/ColorSpace/DeviceGray", alpha),
                     get_bytes(remove_alpha(image)));
}

// Embeds the font, with the map from glyphs to characters that makes the text searchable.
std::string add_pdf_font(PdfFile& file, PdfContent& content) {
  Font& font = content.font;
  std::string widths;
  std::string map =
      "/CIDInit/ProcSet findresource begin 12 dict begin begincmap/CMapName/Characters def/CMapType 2 def\n"
      "1 begincodespacerange<0000><ffff>endcodespacerange\n";
  for (const auto& [index, character] : content.characters) {
    widths += std::format("{}[{:.2f}]", index, 1000 * font.get_advance(character) / font.get_units_per_em());
    map += std::format("1 beginbfchar<{:04x}><{:04x}>endbfchar\n", index,
                       index == 0 || character > 0xffff ? 0xfffd : std::uint32_t{character});
  }
  map += "endcmap CMapName currentdict/CMap defineresource pop end end";
  const std::string descriptor = file.add_object(std::format(
      "<</Type/FontDescriptor/FontName/Roboto-Regular/Flags 4/FontBBox[-737 -271 1148 1056]/ItalicAngle 0/Ascent 928"
      "/Descent -244/CapHeight 711/StemV 80/FontFile2 {}>>",
      file.add_stream(std::format("/Length1 {}", get_font_bytes().size()), std::as_bytes(get_font_bytes()))));
  return file.add_object(std::format(
      "<</Type/Font/Subtype/Type0/BaseFont/Roboto-Regular/Encoding/Identity-H/ToUnicode {}/DescendantFonts["
      "<</Type/Font/Subtype/CIDFontType2/BaseFont/Roboto-Regular/CIDToGIDMap/Identity/FontDescriptor {}/W[{}]"
      "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>>>]>>",
      file.add_stream("", std::as_bytes(std::span(map))), descriptor, widths));
}

}  // namespace

std::string encode_pdf(const Image& image, std::span<const Overlay> overlays, double dpi) {
  const glm::ivec3 size = image.get_header().size;
  const double points_per_pixel = 72 / dpi;
  const glm::dvec2 page_size = glm::dvec2(size) * points_per_pixel;
  PdfContent content;
  content.append("{0:.8f} 0 0 -{0:.8f} 0 {1:.4f} cm 1 J 1 j", points_per_pixel, page_size.y);
  content.append("q {0} 0 0 -{1} 0 {1} cm /I Do Q", size.x, size.y);
  for (const Overlay& overlay : overlays) content.add_overlay(overlay);

  PdfFile file;
  std::string resources = std::format("/XObject<</I {}>>/ExtGState<<", add_pdf_image(file, image));
  for (const int alpha : content.alphas)
    resources += std::format("/A{0}<</CA {1:.4f}/ca {1:.4f}>>", alpha, alpha / 255.0);
  resources += ">>";
  if (!content.characters.empty()) resources += std::format("/Font<</F {}>>", add_pdf_font(file, content));
  const std::string stream = file.add_stream("", std::as_bytes(std::span(content.operators)));
  const std::string page =
      file.add_object(std::format("<</Type/Page/Parent {}/MediaBox[0 0 {:.4f} {:.4f}]/Resources<<{}>>/Contents {}>>",
                                  file.make_reference(2), page_size.x, page_size.y, resources, stream));
  const std::string pages = file.add_object(std::format("<</Type/Pages/Kids[{}]/Count 1>>", page));
  return file.finish(file.add_object(std::format("<</Type/Catalog/Pages {}>>", pages)));
}

}  // namespace clearslice
