#include <format>

#include "core/base/text.hpp"
#include "core/io/base/array_conventions.hpp"
#include "core/io/base/header_parsing.hpp"
#include "core/io/base/samples.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

using namespace std::string_view_literals;

// Returns the text after "`key`:" in the header, which is a Python dictionary literal.
std::string_view find_dictionary_value(std::string_view dictionary, std::string_view key) {
  const std::size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == dictionary.npos) throw Error("the .npy header has no key '{}'", key);
  return trim(dictionary.substr(colon + 1));
}

void parse_dtype(std::string_view descr, Header& header, ArrayLayout& layout) {
  if (descr.starts_with('[')) throw Error("the structured dtype '{:.40}' is not supported", to_single_line(descr));
  const SampleFormat format =
      parse_numpy_type(descr.substr(0, descr.find_first_of("'\"", 1)).substr(descr.empty() ? 0 : 1));
  layout.is_big_endian = format.is_big_endian;
  layout.is_float16 = format.is_float16;
  header.encoding.type = format.type;
}

}  // namespace

std::unique_ptr<Decoder> open_npy(const fs::path& path, const ReadOptions& options) {
  const File file = File::open(path);
  const std::string preamble = file.read_string(0, 12);
  if (preamble.size() < 12 || !preamble.starts_with("\x93NUMPY"))
    throw Error("invalid .npy file: expected a header of at least 12 bytes with the signature 'NUMPY'");
  const std::size_t text_offset = preamble[6] == 1 ? 10 : 12;
  const std::size_t text_bytes =
      preamble[6] == 1 ? load_scalar<std::uint16_t>(preamble, 8) : load_scalar<std::uint32_t>(preamble, 8);
  if (text_offset + text_bytes > file.size()) throw make_truncation_error(file.size(), text_offset + text_bytes);
  const std::string dictionary = file.read_string(text_offset, std::min<std::size_t>(text_bytes, 1 << 16));

  DatasetInfo info{.format = "NumPy"};
  ArrayLayout layout;
  parse_dtype(find_dictionary_value(dictionary, "descr"), info.header, layout);
  const std::vector<std::int64_t> shape = parse_shape(find_dictionary_value(dictionary, "shape"));
  const std::string roles = guess_axis_roles(shape);
  for (std::size_t axis = shape.size(); axis-- > 0;) layout.axes.push_back({roles[axis], shape[axis]});
  apply_axes(info.header, layout.axes, options.axes, true);
  if (find_dictionary_value(dictionary, "fortran_order").starts_with("True")) std::ranges::reverse(layout.axes);
  guess_array_channel_kind(info.header, (options.axes.empty() ? roles : options.axes).ends_with('c'));
  return make_array_decoder(std::move(info), layout, open_source({.path = path, .offset = text_offset + text_bytes}));
}

std::unique_ptr<Encoder> make_npy_encoder(const Target& target) {
  const Header& header = target.header;
  std::string roles;
  std::vector<std::int64_t> shape;
  for (const auto [role, size] : {Axis{'t', header.frame_count},
                                  {'z', header.size.z},
                                  {'y', header.size.y},
                                  {'x', header.size.x},
                                  {'c', header.channel_count}}) {
    if (size == 1 && role != 'x' && role != 'y' && (role != 'z' || header.frame_count == 1)) continue;
    roles += role;
    shape.push_back(size);
  }
  if (roles != guess_axis_roles(shape))
    target.progress.report_notice(std::format("the file does not store its axis order {}, and is read as {} by default",
                                              roles, guess_axis_roles(shape)),
                                  {Remedy::Kind::set_axes, roles});

  std::string text = std::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}",
                                 format_numpy_type(header.encoding.type), join(shape, ", "));
  text.append(63 - (text.size() + 10) % 64, ' ') += '\n';
  std::string preamble("\x93NUMPY\x01\0"sv);
  append_scalar<std::uint16_t>(preamble, text.size());
  return std::make_unique<ArrayEncoder>(target.path, header, ArrayEncoder::Layout{preamble + text});
}

}  // namespace clearslice::io
