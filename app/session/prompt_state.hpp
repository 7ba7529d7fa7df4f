#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/io/reader.hpp"

// Pending requests for user input. The window shows each one as a modal dialog until it is accepted or cancelled.
namespace clearslice {

struct Confirmation {
  std::string title;
  std::string text;
  std::string accept_label;
  std::function<void()> accept;
  std::function<void()> discard;  // if set, a "Discard" button calls it
};

struct FilePrompt {
  enum class Kind { open, open_directory, save };

  Kind kind = Kind::open;
  std::string title;
  std::string suggested_name;
  std::vector<std::string> extensions;  // allowed for a saved file, without the dot
  std::function<void(const std::filesystem::path&)> accept;
};

// Asks for the options needed to read a file: the series, or the axes, voxel size and raw layout.
struct ReadPrompt {
  std::filesystem::path path;
  ReadOptions options;
  std::vector<Series> series;  // if not empty, the user chooses one of these
  bool is_raw = false;
  std::string error_message;  // why the previous options were rejected
  std::function<void(const ReadOptions&)> accept;
};

// A request for an image of the whole window, which is laid out and rendered again at `size`.
struct WindowCapture {
  glm::ivec2 size{0};
  bool shows_names = false;  // whether the names of the open files are visible
  std::function<void(std::shared_ptr<const Image>)> accept;
};

enum class Dialog { none, keys, devices, preferences, export_figure, contact_sheet, metadata, quit_while_saving };

struct PromptState {
  std::deque<Confirmation> confirmations;
  std::optional<FilePrompt> file;
  std::deque<ReadPrompt> read_prompts;
  Dialog dialog = Dialog::none;
  std::optional<WindowCapture> capture;

  bool has_modal() const { return !confirmations.empty() || file || !read_prompts.empty() || dialog != Dialog::none; }
};

}  // namespace clearslice
