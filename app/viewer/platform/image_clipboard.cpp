#include "app/viewer/platform/image_clipboard.hpp"

#include "core/base/error.hpp"

#ifdef _WIN32

void clearslice::viewer::ImageClipboard::set_png(std::string) {
  throw Error("cannot copy the picture: the clipboard supports images only on X11 and XWayland");
}

#else

#include <poll.h>
#include <xcb/xcb.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stop_token>

namespace clearslice::viewer {
namespace {

template <class T>
auto take_reply(T* reply) {
  return std::unique_ptr<T, decltype([](T* pointer) { std::free(pointer); })>(reply);
}

// The owner of the CLIPBOARD selection; see section 2 of the ICCCM.
class SelectionOwner {
 public:
  explicit SelectionOwner(std::string png) : png_(std::move(png)) {
    xcb_connection_t* const connection = connection_.get();
    if (xcb_connection_has_error(connection))
      throw Error("cannot copy the picture: there is no X11 or XWayland display; export it instead");
    const xcb_window_t window = xcb_generate_id(connection);
    xcb_create_window(connection, 0, window, xcb_setup_roots_iterator(xcb_get_setup(connection)).data->root, 0, 0, 1, 1,
                      0, XCB_WINDOW_CLASS_INPUT_ONLY, XCB_COPY_FROM_PARENT, 0, nullptr);
    xcb_set_selection_owner(connection, window, get_atom("CLIPBOARD"), XCB_CURRENT_TIME);
    targets_ = {get_atom("TARGETS"), get_atom("image/png")};
  }

  void serve_requests(const std::stop_token& stop) const {
    xcb_connection_t* const connection = connection_.get();
    while (!stop.stop_requested() && !xcb_connection_has_error(connection)) {
      const auto event = take_reply(xcb_poll_for_event(connection));
      const int type = event ? event->response_type & 0x7f : 0;
      if (type == XCB_SELECTION_CLEAR) return;
      if (type == XCB_SELECTION_REQUEST) answer_request(*reinterpret_cast<xcb_selection_request_event_t*>(event.get()));
      pollfd input{xcb_get_file_descriptor(connection), POLLIN, 0};
      if (!event) poll(&input, 1, 50);
    }
  }

 private:
  xcb_atom_t get_atom(std::string_view name) const {
    const auto reply = take_reply(xcb_intern_atom_reply(
        connection_.get(), xcb_intern_atom(connection_.get(), 0, name.size(), name.data()), nullptr));
    return reply ? reply->atom : xcb_atom_t{XCB_ATOM_NONE};
  }

  void answer_request(const xcb_selection_request_event_t& request) const {
    xcb_connection_t* const connection = connection_.get();
    xcb_selection_notify_event_t answer{.response_type = XCB_SELECTION_NOTIFY,
                                        .time = request.time,
                                        .requestor = request.requestor,
                                        .selection = request.selection,
                                        .target = request.target,
                                        .property = request.property ? request.property : request.target};
    if (request.target == targets_[0]) {
      xcb_change_property(connection, XCB_PROP_MODE_REPLACE, request.requestor, answer.property, XCB_ATOM_ATOM, 32,
                          targets_.size(), targets_.data());
    } else if (request.target == targets_[1]) {
      constexpr std::size_t part_size = 250'000;  // below the size limit of a request
      for (std::size_t offset = 0; offset < png_.size(); offset += part_size) {
        xcb_change_property(connection, offset == 0 ? XCB_PROP_MODE_REPLACE : XCB_PROP_MODE_APPEND, request.requestor,
                            answer.property, request.target, 8, std::min(part_size, png_.size() - offset),
                            &png_[offset]);
      }
    } else {
      answer.property = XCB_ATOM_NONE;
    }
    std::array<char, 32> message{};  // the size of every event in the protocol
    std::memcpy(message.data(), &answer, sizeof(answer));
    xcb_send_event(connection, 0, request.requestor, 0, message.data());
    xcb_flush(connection);
  }

  std::string png_;
  std::unique_ptr<xcb_connection_t, decltype(&xcb_disconnect)> connection_{xcb_connect(nullptr, nullptr),
                                                                           xcb_disconnect};
  std::array<xcb_atom_t, 2> targets_{};
};

}  // namespace

void ImageClipboard::set_png(std::string png) {
  thread_ = std::jthread([owner = std::make_unique<SelectionOwner>(std::move(png))](const std::stop_token& stop) {
    owner->serve_requests(stop);
  });
}

}  // namespace clearslice::viewer

#endif
