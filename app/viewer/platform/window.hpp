#pragma once

#include <filesystem>
#include <glm/vec2.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"

struct GLFWwindow;

namespace clearslice::viewer {

class NoDisplayError : public Error {
 public:
  using Error::Error;
};

// The connection to the display server. It must outlive every Window.
class DisplayConnection {
 public:
  DisplayConnection();  // throws NoDisplayError
  DisplayConnection(const DisplayConnection&) = delete;
  DisplayConnection& operator=(const DisplayConnection&) = delete;
  ~DisplayConnection();

  // Processes pending events. If there are none, blocks until one arrives or `timeout_seconds` elapse.
  static void wait_for_events(std::optional<double> timeout_seconds);
  static void wake();  // interrupts wait_for_events(); thread-safe
};

// The window and its OpenGL 3.3 context. Main thread only.
class Window {
 public:
  // Without `size`, the size is derived from the primary monitor's work area. Throws NoDisplayError.
  explicit Window(std::optional<glm::ivec2> size, bool is_visible = true);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  GLFWwindow* get_handle() const { return window_; }
  void set_title(const std::string& title);
  void resize(glm::ivec2 size);

  glm::ivec2 size() const;                  // in screen coordinates
  glm::ivec2 get_framebuffer_size() const;  // in pixels; zero while minimised
  float get_content_scale() const;          // the DPI scale factor for sizes in screen coordinates
  std::string get_renderer_name() const;

  bool take_redraw_request();  // whether the window system requested a redraw since the last call
  bool take_close_request();
  std::vector<std::filesystem::path> take_dropped_paths();
  glm::dvec2 get_cursor_position() const;

  static void finish_drawing();
  void present();

 private:
  GLFWwindow* window_ = nullptr;
  std::string title_;
  bool needs_redraw_ = false;
  std::vector<std::filesystem::path> dropped_paths_;
};

}  // namespace clearslice::viewer
