#include "app/tasks/notices.hpp"

#include <algorithm>

namespace clearslice {

std::string append_viewer_advice(const std::string& text, const Remedy& remedy) {
  const std::string to_value = remedy.value.empty() ? "" : " to " + remedy.value;
  using enum Remedy::Kind;
  switch (remedy.kind) {
    case allow_overwrite: return text + "; choose another name";
    case describe_raw_layout: return text + "; use File > Open to enter its raw layout";
    case increase_memory_limit: return text + "; restart with a larger --memory";
    case reduce_radius: return text + "; lower Sigma space or Radius";
    case select_channel: return text + "; show a single channel";
    case separate_channels: return text + "; set Channels to Separate under More filter settings";
    case set_axes: return text + "; set the axes" + to_value + " under File > Axes and voxel size";
    case set_output_directory: return text + "; open its files individually";
    case set_output_format: return text + "; choose another format, or Slices, in the save dialog";
    case set_output_type: return text + "; choose another format in the save dialog";
    case set_series: return text + "; use File > Open folder to choose a series";
    case set_spacing: return text + "; set the voxel size under File > Axes and voxel size";
    case none: break;
  }
  return text;
}

std::string describe_error(const std::exception_ptr& error) {
  return append_viewer_advice(get_error_message(error), get_remedy(error));
}

void Notices::add_info(std::string text) {
  const auto reading_time = std::chrono::milliseconds(3000 + 40 * text.size());
  add({.text = std::move(text), .expires = Clock::now() + reading_time});
}

void Notices::add_error(const std::exception_ptr& error) {
  add({.text = describe_error(error), .is_error = true});
  if (on_error) on_error(visible_.back().text);
}

void Notices::add_offer(std::string text, std::string button_label, std::function<void()> accept) {
  add({.text = std::move(text), .button_label = std::move(button_label), .accept = std::move(accept)});
}

bool Notices::try_run(const std::function<void()>& task) {
  try {
    task();
    return true;
  } catch (const std::exception&) {
    add_error(std::current_exception());
    return false;
  }
}

void Notices::dismiss(std::size_t index) { visible_.erase(visible_.begin() + static_cast<std::ptrdiff_t>(index)); }

void Notices::dismiss_all() {
  std::erase_if(visible_, [](const Notice& notice) { return !notice.accept; });
}

std::optional<Clock::time_point> Notices::remove_expired(Clock::time_point now) {
  std::erase_if(visible_, [now](const Notice& notice) { return notice.expires && *notice.expires <= now; });
  std::optional<Clock::time_point> next;
  for (const Notice& notice : visible_) {
    if (notice.expires && (!next || *notice.expires < *next)) next = notice.expires;
  }
  return next;
}

void Notices::add(Notice notice) {
  constexpr std::size_t max_visible_count = 5;
  std::erase_if(visible_, [&](const Notice& other) { return other.text == notice.text; });
  if (visible_.size() == max_visible_count) {
    const auto transient =
        std::ranges::find_if(visible_, [](const Notice& other) { return other.expires.has_value(); });
    visible_.erase(transient == visible_.end() ? visible_.begin() : transient);
  }
  ++total_count_;
  visible_.push_back(std::move(notice));
}

}  // namespace clearslice
