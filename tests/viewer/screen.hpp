#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "core/image/image.hpp"
#include "core/render/rect.hpp"

namespace clearslice::test {

// An X11 client that inspects the viewer's window through the X server, independently of the viewer's state report.
class Screen {
 public:
  Screen();  // connects to $DISPLAY and waits for the viewer's window
  ~Screen();

  unsigned long get_window_id() const;
  std::string get_title() const;
  Image capture_region(const Rect& rect) const;  // returns 8-bit RGB
  // Drops `path` on the window, acting as the source of an XDND drag-and-drop operation.
  void drop_file(const std::filesystem::path& path) const;
  std::string read_clipboard(const char* target = "UTF8_STRING") const;
  // Unmaps and remaps the window and updates WM_STATE, as a window manager does.
  void minimise_and_restore() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace clearslice::test
