#include "app/viewer/platform/window.hpp"

// GLAD must be included before any header that includes OpenGL.
#include <glad/glad.h>
//
#include <GLFW/glfw3.h>

#include <glm/common.hpp>
#include <utility>

#include <cstdlib>
#include "app/viewer/platform/icon.hpp"

namespace clearslice::viewer {
namespace {

std::string get_glfw_error() {
  const char* description = nullptr;
  glfwGetError(&description);
  return description ? description : "unknown GLFW error";
}

glm::ivec2 compute_default_size(GLFWmonitor* monitor) {
  constexpr glm::vec2 preferred_size(1600, 1000);
  if (!monitor) return preferred_size;
  glm::ivec2 work_area(0);
  glfwGetMonitorWorkarea(monitor, nullptr, nullptr, &work_area.x, &work_area.y);
  if (work_area.x == 0 || work_area.y == 0) return preferred_size;  // the work area is unknown
  float scale = 1;
  glfwGetMonitorContentScale(monitor, &scale, nullptr);
  // On Wayland the work area is in pixels and includes the desktop's panels, but window sizes are in scaled units.
  if (glfwGetPlatform() == GLFW_PLATFORM_WAYLAND) work_area = 0.9F * glm::vec2(work_area) / std::exchange(scale, 1.0F);
  const glm::vec2 min_size = glm::min(glm::vec2(work_area), glm::vec2(1280, 720) * scale);
  return glm::max(min_size, glm::min(preferred_size * scale, glm::vec2(work_area) * 0.9F));
}

void set_icon(GLFWwindow* window) {
  if (glfwGetPlatform() == GLFW_PLATFORM_WAYLAND) return;  // Wayland uses the desktop entry's icon
  std::vector<std::vector<std::uint8_t>> pixels;
  std::vector<GLFWimage> images;
  for (const int size : {32, 64}) images.push_back({size, size, pixels.emplace_back(render_icon(size)).data()});
  glfwSetWindowIcon(window, static_cast<int>(images.size()), images.data());
}

}  // namespace

DisplayConnection::DisplayConnection() {
  // Wayland is skipped if only DISPLAY is set: libwayland prints an error when WAYLAND_DISPLAY is unset.
  const bool has_x11 = std::getenv("DISPLAY") != nullptr;
  if ((!has_x11 || std::getenv("WAYLAND_DISPLAY")) && glfwInit()) return;
  // GLFW tries only the platform that the environment selects, and WAYLAND_DISPLAY may be stale, so retry with X11.
  glfwInitHint(GLFW_PLATFORM, GLFW_PLATFORM_X11);
  if (!has_x11 || !glfwInit()) throw NoDisplayError("cannot open the display ({})", get_glfw_error());
}

DisplayConnection::~DisplayConnection() { glfwTerminate(); }

void DisplayConnection::wait_for_events(std::optional<double> timeout_seconds) {
  if (!timeout_seconds) {
    glfwWaitEvents();
  } else if (*timeout_seconds > 0) {
    glfwWaitEventsTimeout(*timeout_seconds);
  } else {
    glfwPollEvents();
  }
}

void DisplayConnection::wake() { glfwPostEmptyEvent(); }

Window::Window(std::optional<glm::ivec2> size, bool is_visible) {
  glfwWindowHint(GLFW_VISIBLE, is_visible);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
  glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
  glfwWindowHint(GLFW_DEPTH_BITS, 0);
  glfwWindowHint(GLFW_STENCIL_BITS, 0);
  for (const int hint : {GLFW_X11_CLASS_NAME, GLFW_X11_INSTANCE_NAME, GLFW_WAYLAND_APP_ID}) {
    glfwWindowHintString(hint, "clearslice");
  }
  const glm::ivec2 initial_size = size ? *size : compute_default_size(glfwGetPrimaryMonitor());
  window_ = glfwCreateWindow(initial_size.x, initial_size.y, "Clearslice", nullptr, nullptr);
  if (window_) glfwMakeContextCurrent(window_);
  if (!window_ || !gladLoadGLLoader(reinterpret_cast<GLADloadproc>(glfwGetProcAddress))) {
    throw NoDisplayError("the display does not support OpenGL 3.3 ({})", get_glfw_error());
  }
  glfwSwapInterval(1);
  glfwSetWindowSizeLimits(window_, 800, 500, GLFW_DONT_CARE, GLFW_DONT_CARE);
  set_icon(window_);
  glfwSetWindowUserPointer(window_, this);
  glfwSetWindowRefreshCallback(window_, [](GLFWwindow* window) {
    static_cast<Window*>(glfwGetWindowUserPointer(window))->needs_redraw_ = true;
  });
  glfwSetDropCallback(window_, [](GLFWwindow* window, int count, const char** paths) {
    auto& dropped_paths = static_cast<Window*>(glfwGetWindowUserPointer(window))->dropped_paths_;
    dropped_paths.insert(dropped_paths.end(), paths, paths + count);
  });
}

Window::~Window() { glfwDestroyWindow(window_); }

void Window::set_title(const std::string& title) {
  if (title != std::exchange(title_, title)) glfwSetWindowTitle(window_, title.c_str());
}

void Window::resize(glm::ivec2 size) { glfwSetWindowSize(window_, size.x, size.y); }

glm::ivec2 Window::size() const {
  glm::ivec2 size(0);
  glfwGetWindowSize(window_, &size.x, &size.y);
  return size;
}

glm::ivec2 Window::get_framebuffer_size() const {
  glm::ivec2 size(0);
  if (!glfwGetWindowAttrib(window_, GLFW_ICONIFIED)) glfwGetFramebufferSize(window_, &size.x, &size.y);
  return size;
}

float Window::get_content_scale() const {
  // Wayland scales the framebuffer and leaves screen coordinates unscaled, so the factor is 1.
  float scale = 1;
  if (glfwGetPlatform() != GLFW_PLATFORM_WAYLAND) glfwGetWindowContentScale(window_, &scale, nullptr);
  return scale;
}

std::string Window::get_renderer_name() const { return reinterpret_cast<const char*>(glGetString(GL_RENDERER)); }

bool Window::take_redraw_request() { return std::exchange(needs_redraw_, false); }

bool Window::take_close_request() {
  const bool requested = glfwWindowShouldClose(window_);
  glfwSetWindowShouldClose(window_, GLFW_FALSE);
  return requested;
}

std::vector<std::filesystem::path> Window::take_dropped_paths() { return std::exchange(dropped_paths_, {}); }

glm::dvec2 Window::get_cursor_position() const {
  glm::dvec2 position(0);
  glfwGetCursorPos(window_, &position.x, &position.y);
  return position;
}

void Window::finish_drawing() { glFinish(); }

void Window::present() { glfwSwapBuffers(window_); }

}  // namespace clearslice::viewer
