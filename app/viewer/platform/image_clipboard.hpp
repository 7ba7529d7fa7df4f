#pragma once

#include <string>
#include <thread>

namespace clearslice::viewer {

// Puts images on the X11 clipboard, which GLFW supports only for text.
class ImageClipboard {
 public:
  // A thread offers `png` until another program takes the clipboard. Throws Error if there is no X server.
  void set_png(std::string png);

 private:
  std::jthread thread_;
};

}  // namespace clearslice::viewer
