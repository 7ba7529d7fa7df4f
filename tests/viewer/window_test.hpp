#pragma once

#include <gmock/gmock.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/temporary_directory.hpp"
#include "tests/viewer/child_process.hpp"
#include "tests/viewer/screen.hpp"

namespace clearslice::test {

// Runs the `clearslice` executable in `directory` on a virtual display, and sends it input with xdotool. If
// CLEARSLICE_TEST_DISPLAY is set, that display is used instead, as GPU tests require. Input methods return when the
// viewer has processed the input and is idle. Positions are in window pixels.
class WindowTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Each element of `environment` has the form "NAME=value".
  void start_viewer(std::vector<std::string> arguments, const std::vector<std::string>& environment = {});
  // Starts the viewer on the volume from write_ball, as ball.nii. `options` is split at spaces.
  void open_ball(const std::string& options, int frame_count = 1);
  int quit_viewer();  // sends Ctrl+Q and returns the exit code
  void wait_until_idle();
  void wait_for_input_processed();  // waits until all sent input is processed; background work may continue

  void run_xdotool(std::vector<std::string> arguments);  // does not wait for the viewer
  void move_mouse(glm::ivec2 to);
  void press_keys(const std::string& keys);
  void click(glm::ivec2 position, int button = 1, int repeat_count = 1);
  void click(const std::string& widget) { click(get_widget_centre(widget)); }
  void drag_mouse(glm::ivec2 from, glm::ivec2 to, int button = 1);
  void type_text(const std::string& text);  // also presses Enter
  void fill_field(const std::string& field, const std::string& text);
  void resize_window(glm::ivec2 size);

  // Returns the value of `key` in the viewer's state file, or an empty string if the key is missing.
  std::string get_state(const std::string& key) const;
  std::vector<double> get_numbers(const std::string& key) const;
  double get_number(const std::string& key) const { return get_numbers(key).at(0); }
  bool is_on_gpu() const { return get_state("device") != "cpu"; }
  Rect get_widget_rect(const std::string& widget) const;  // also accepts panes, such as "pane 0"
  glm::ivec2 get_widget_centre(const std::string& widget) const { return get_widget_rect(widget).get_centre(); }
  Image capture_widget(const std::string& widget) const { return screen->capture_region(get_widget_rect(widget)); }
  glm::ivec3 get_pixel_colour(glm::ivec2 position) const;

  TemporaryDirectory directory;
  TemporaryDirectory state_directory;  // holds the viewer's preferences, state file and log
  std::optional<ChildProcess> display;
  std::optional<ChildProcess> viewer;
  std::optional<Screen> screen;

 private:
  // Sends the Pause key and waits until the state file acknowledges it, with `expected_line` before the count.
  void synchronize_state(const std::string& expected_line);

  int pause_count_ = 0;
};

// Writes a 48 x 40 x 32 volume with patient geometry. Values are 200 in a ball on the patient's right and 100
// elsewhere, plus 50 per frame index and Gaussian noise with standard deviation 10.
std::filesystem::path write_ball(const std::filesystem::path& path, int frame_count = 1);

// Returns the maximum absolute difference over the first three channels of two 8-bit images, or 255 if their sizes
// differ.
int compute_max_difference(const Image& a, const Image& b);
// Returns the mean absolute difference between adjacent pixels along x, as a measure of noise.
double compute_roughness(const Image& image);

}  // namespace clearslice::test
