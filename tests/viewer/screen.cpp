#include "tests/viewer/screen.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <span>
#include <thread>

#include "core/base/error.hpp"
#include "tests/viewer/child_process.hpp"

// Xlib is included last, with its Screen type renamed, because it defines many unprefixed names.
#define Screen XlibScreen
#include <X11/Xatom.h>
#include <X11/Xlib.h>
#include <X11/Xutil.h>
#undef Screen

namespace clearslice::test {

struct Screen::State {
  Display* display = XOpenDisplay(nullptr);
  Window viewer_window = 0;
  Window helper_window = 0;

  Atom get_atom(const char* name) const { return XInternAtom(display, name, False); }

  std::string read_property(Window window, Atom name) const {
    Atom type = 0;
    int format = 0;
    unsigned long count = 0;
    unsigned long remaining_bytes = 0;
    unsigned char* bytes = nullptr;
    XGetWindowProperty(display, window, name, 0, 1 << 20, False, AnyPropertyType, &type, &format, &count,
                       &remaining_bytes, &bytes);
    std::string text(bytes, bytes + count);
    XFree(bytes);
    return text;
  }

  bool find_viewer_window() {
    Window ignored = 0;
    Window* children = nullptr;
    unsigned count = 0;
    XQueryTree(display, DefaultRootWindow(display), &ignored, &ignored, &children, &count);
    for (const Window child : std::span(children, count)) {
      if (read_property(child, XA_WM_CLASS).starts_with("clearslice")) viewer_window = child;
    }
    XFree(children);
    return viewer_window != 0;
  }

  void send_message(const char* message, std::array<unsigned long, 4> data) const {
    XEvent event{
        .xclient = {.type = ClientMessage, .window = viewer_window, .message_type = get_atom(message), .format = 32}};
    event.xclient.data.l[0] = static_cast<long>(helper_window);
    std::ranges::copy(data, event.xclient.data.l + 1);
    XSendEvent(display, viewer_window, False, NoEventMask, &event);
  }

  XEvent wait_for_event(int type) const {
    XEvent event{};
    wait_until(std::format("X event type {}", type), [&] { return XCheckTypedEvent(display, type, &event); });
    return event;
  }
};

Screen::Screen() : state_(std::make_unique<State>()) {
  if (!state_->display) throw Error("cannot open X display '{}'", XDisplayName(nullptr));
  state_->helper_window = XCreateSimpleWindow(state_->display, DefaultRootWindow(state_->display), 0, 0, 1, 1, 0, 0, 0);
  wait_until("the viewer's window", [this] { return state_->find_viewer_window(); });
}

Screen::~Screen() { XCloseDisplay(state_->display); }

unsigned long Screen::get_window_id() const { return state_->viewer_window; }

std::string Screen::get_title() const {
  return state_->read_property(state_->viewer_window, state_->get_atom("_NET_WM_NAME"));
}

Image Screen::capture_region(const Rect& rect) const {
  const glm::ivec2 size = rect.size();
  XImage* const x_image =
      XGetImage(state_->display, state_->viewer_window, rect.begin.x, rect.begin.y, size.x, size.y, AllPlanes, ZPixmap);
  Image image({.size = {size, 1}, .channel_count = 3, .encoding = {VoxelType::uint8}, .kind = ChannelKind::colour});
  auto* sample = image.get_frame().get_data<std::uint8_t>();
  for (int y = 0; y < size.y; ++y) {
    for (int x = 0; x < size.x; ++x) {
      for (const int shift : {16, 8, 0}) *sample++ = static_cast<std::uint8_t>(XGetPixel(x_image, x, y) >> shift);
    }
  }
  XDestroyImage(x_image);
  return image;
}

void Screen::drop_file(const std::filesystem::path& path) const {
  const State& x11 = *state_;
  constexpr unsigned long version = 5UL << 24;
  XSetSelectionOwner(x11.display, x11.get_atom("XdndSelection"), x11.helper_window, CurrentTime);
  x11.send_message("XdndEnter", {version, x11.get_atom("text/uri-list")});
  x11.send_message("XdndDrop", {});
  const XSelectionRequestEvent request = x11.wait_for_event(SelectionRequest).xselectionrequest;
  const std::string uri_list = "file://" + path.string() + "\r\n";
  XChangeProperty(x11.display, request.requestor, request.property, request.target, 8, PropModeReplace,
                  reinterpret_cast<const unsigned char*>(uri_list.data()), static_cast<int>(uri_list.size()));
  XEvent reply{.xselection = {.type = SelectionNotify,
                              .requestor = request.requestor,
                              .selection = request.selection,
                              .target = request.target,
                              .property = request.property,
                              .time = request.time}};
  XSendEvent(x11.display, request.requestor, False, NoEventMask, &reply);
  x11.wait_for_event(ClientMessage);  // XdndFinished
}

void Screen::minimise_and_restore() const {
  const State& x11 = *state_;
  for (const long state : {IconicState, NormalState}) {
    const std::array<long, 2> data{state, 0};
    XChangeProperty(x11.display, x11.viewer_window, x11.get_atom("WM_STATE"), x11.get_atom("WM_STATE"), 32,
                    PropModeReplace, reinterpret_cast<const unsigned char*>(data.data()), data.size());
    (state == IconicState ? XUnmapWindow : XMapWindow)(x11.display, x11.viewer_window);
    XSync(x11.display, False);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

std::string Screen::read_clipboard(const char* target) const {
  const State& x11 = *state_;
  XConvertSelection(x11.display, x11.get_atom("CLIPBOARD"), x11.get_atom(target), x11.get_atom("PASTED"),
                    x11.helper_window, CurrentTime);
  x11.wait_for_event(SelectionNotify);
  return x11.read_property(x11.helper_window, x11.get_atom("PASTED"));
}

}  // namespace clearslice::test
