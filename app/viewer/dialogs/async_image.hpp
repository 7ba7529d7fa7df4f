#pragma once

#include <functional>
#include <optional>
#include <string>

#include "app/session/prompt_state.hpp"
#include "app/tasks/jobs.hpp"
#include "app/viewer/platform/gl_objects.hpp"
#include "app/viewer/widgets/containers.hpp"

namespace clearslice::viewer {

// A dialog image that a background job renders. The previous image is shown dimmed until the next one is ready.
class AsyncImage {
 public:
  AsyncImage(Jobs& jobs, PromptState& prompts) : jobs_(jobs), prompts_(prompts) {}
  AsyncImage(const AsyncImage&) = delete;
  AsyncImage& operator=(const AsyncImage&) = delete;
  ~AsyncImage();

  // `render` runs on a job's thread, one call at a time, and returns 8-bit RGBA. If it throws, the error message is
  // shown instead of the image.
  void request_render(std::function<Image(const ProgressCallbacks&)> render);
  void request_window_capture(glm::ivec2 size, bool shows_names);
  bool is_current() const { return is_current_; }

  // Draws an ImGui item of `size`, and returns the area that the image occupies within it.
  Area draw(glm::vec2 size) const;

 private:
  void cancel();
  void set_image(const Image& image);

  Jobs& jobs_;
  PromptState& prompts_;
  std::optional<Texture> texture_;
  std::string error_message_;
  bool is_current_ = false;
  bool is_capture_pending_ = false;
};

}  // namespace clearslice::viewer
