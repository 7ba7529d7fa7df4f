#include "app/viewer/dialogs/async_image.hpp"

#include <algorithm>

#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {
namespace {

constexpr const char* image_slot = "dialog picture";

}  // namespace

AsyncImage::~AsyncImage() { cancel(); }

void AsyncImage::cancel() {
  jobs_.cancel_slot(image_slot);
  if (std::exchange(is_capture_pending_, false)) prompts_.capture.reset();
  is_current_ = false;
  error_message_.clear();
}

void AsyncImage::set_image(const Image& image) {
  texture_.emplace(image.get_frame());
  is_current_ = true;
  is_capture_pending_ = false;
}

void AsyncImage::request_render(std::function<Image(const ProgressCallbacks&)> render) {
  cancel();
  jobs_.start({.slot = image_slot,
               .work = [this, render = std::move(render)](const ProgressCallbacks& progress) -> Job::Completion {
                 try {
                   return [this, image = std::make_shared<Image>(render(progress))] { set_image(*image); };
                 } catch (const std::exception&) {
                   return [this, message = describe_error(std::current_exception())] { error_message_ = message; };
                 }
               }});
}

void AsyncImage::request_window_capture(glm::ivec2 size, bool shows_names) {
  cancel();
  is_capture_pending_ = true;
  prompts_.capture = {size, shows_names, [this](const std::shared_ptr<const Image>& image) { set_image(*image); }};
}

Area AsyncImage::draw(glm::vec2 size) const {
  const glm::vec2 corner = ImGui::GetCursorScreenPos();
  ImGui::Dummy(size);
  record_widget_rect("Preview");
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddRectFilled(corner, corner + size, colours::bar, scale_size(4));
  if (!texture_ || !error_message_.empty()) {
    draw_text_at(corner + size / 2.0F, {0.5F, 0.5F},
                 error_message_.empty() ? "Drawing…" : elide_text(error_message_, size.x - scale_size(24)),
                 error_message_.empty() ? colours::muted : colours::error);
    return {};
  }

  const glm::vec2 natural = glm::vec2(texture_->size()) / ImGui::GetIO().DisplayFramebufferScale.x;
  const glm::vec2 fitted = glm::round(natural * std::min({1.0F, size.x / natural.x, size.y / natural.y}));
  const glm::vec2 begin = glm::round(corner + (size - fitted) / 2.0F);
  list.AddRectFilled(begin, begin + fitted, colours::muted);  // visible through transparent pixels
  list.AddImage(static_cast<ImTextureID>(texture_->get_id()), begin, begin + fitted, {0, 0}, {1, 1},
                is_current_ ? IM_COL32_WHITE : IM_COL32(170, 170, 170, 255));
  return {begin, begin + fitted};
}

}  // namespace clearslice::viewer
