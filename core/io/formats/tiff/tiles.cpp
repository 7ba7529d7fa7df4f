#include <algorithm>
#include <ranges>

#include "core/io/chunked/decoder.hpp"
#include "core/io/formats/tiff/stack.hpp"

namespace clearslice::io {
namespace {

// Whether the tiles of `page` have the samples of `first`.
bool has_matching_tiles(const TiffPage& page, const TiffPage& first) {
  TiffShape shape = page.shape;
  shape.width = first.shape.width;
  shape.height = first.shape.height;
  return page.tile_size.x > 0 && !page.needs_rgba_conversion && shape == first.shape;
}

// One level of a stack, with the stack's axes and then y, x and the samples of a pixel.
class TiledLevel : public ChunkedArray {
 public:
  // `find_page` returns this level's page for a plane of the stack.
  TiledLevel(std::shared_ptr<const TiffStack> stack, std::function<TiffPage(const TiffPage&)> find_page)
      : stack_(std::move(stack)), find_page_(std::move(find_page)), first_(find_page_(stack_->planes[0].page)) {
    for (const Axis& axis : std::views::reverse(stack_->axes)) shape.push_back(axis.size);
    chunk_shape.assign(shape.size(), 1);
    const Header& header = stack_->info.header;
    shape.append_range(Shape{first_.shape.height, first_.shape.width, header.channel_count});
    chunk_shape.append_range(Shape{first_.tile_size.y, first_.tile_size.x, header.channel_count});
    type = header.encoding.type;
  }

  void read_chunk(const Shape& index, std::span<std::byte> destination) override {
    const std::size_t y_axis = stack_->axes.size();
    std::int64_t plane = 0;
    for (std::size_t axis = 0; axis < y_axis; ++axis) plane = plane * shape[axis] + index[axis];
    const TiffPage page = plane == 0 ? first_ : find_page_(stack_->planes[plane].page);
    if (page.shape != first_.shape || page.tile_size != first_.tile_size)
      throw Error("the size or the tiles of TIFF plane {} differ from those of the first", plane);
    const Header& header = stack_->info.header;
    stack_->files[0]->read(page, glm::ivec2(index[y_axis + 1], index[y_axis]) * page.tile_size,
                           {destination.data(), {page.tile_size, 1}, header.channel_count, header.encoding});
  }

 private:
  std::shared_ptr<const TiffStack> stack_;
  std::function<TiffPage(const TiffPage&)> find_page_;
  TiffPage first_;
};

}  // namespace

bool is_reduced_page(const TiffPage& page, const TiffPage& first) {
  const double scale = 1.0 * page.shape.width / first.shape.width;
  return has_matching_tiles(page, first) && first.tile_size.x > 0 && scale < 1 &&
         std::abs(scale * first.shape.height - page.shape.height) < 2 + 1.0 * first.shape.height / first.shape.width;
}

bool has_uniform_tiles(const TiffStack& stack) {
  const TiffPage& first = stack.planes[0].page;
  return stack.files.size() == 1 && std::ranges::all_of(stack.planes, [&](const TiffStack::Plane& plane) {
           return plane.file && has_matching_tiles(plane.page, first) && plane.page.tile_size == first.tile_size;
         });
}

std::unique_ptr<Decoder> make_tile_decoder(const std::shared_ptr<const TiffStack>& stack, DatasetInfo info,
                                           const ReadOptions& options) {
  TiffFile* const file = stack->files[0].get();
  const TiffPage& first = stack->planes[0].page;
  std::vector<ChunkedLevel> levels{{std::make_shared<TiledLevel>(stack, std::identity())}};
  for (std::size_t index = 0; index < first.child_offsets.size(); ++index) {
    const auto find_page = [file, index](const TiffPage& page) {
      if (index >= page.child_offsets.size()) throw Error("a TIFF plane lacks pyramid level {}", index + 1);
      return file->read_page(page.child_offsets[index]);
    };
    try {
      if (is_reduced_page(find_page(first), first)) levels.push_back({std::make_shared<TiledLevel>(stack, find_page)});
    } catch (const Error& error) {
      info.notices.emplace_back(std::format("pyramid level {} is not used: {}", index + 1, error.what()));
    }
  }
  // A single image may have its levels as further pages. In OME-TIFF, those are other images.
  for (const TiffPage& page : file->pages) {
    if (stack->planes.size() == 1 && stack->details.ome_xml.empty() && is_reduced_page(page, first))
      levels.push_back({std::make_shared<TiledLevel>(stack, [page](const TiffPage&) { return page; })});
  }
  std::string roles;
  for (const Axis& axis : std::views::reverse(stack->axes)) roles += axis.role;
  info.buffer_bytes = 0;
  return make_chunked_decoder(std::move(info), roles + "yxc", options.axes, levels);
}

}  // namespace clearslice::io
