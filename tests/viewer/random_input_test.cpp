#include <chrono>
#include <cstdlib>
#include <format>
#include <print>
#include <random>

#include "app/workspace/workspace.hpp"
#include "core/base/text.hpp"
#include "core/io/writer.hpp"
#include "tests/support/images.hpp"
#include "tests/viewer/window_test.hpp"

namespace clearslice::test {
namespace {

int read_integer_variable(const char* variable, int default_value) {
  const char* const text = std::getenv(variable);
  return text ? parse_integer(text) : default_value;
}

// Sends pseudo-random input without waiting for background work. CLEARSLICE_STORM_SEED sets the seed, and
// CLEARSLICE_STORM_SECONDS sets the minimum duration.
class RandomInput : public WindowTest {
 protected:
  int pick_index(int count) { return static_cast<int>(random() % count); }

  void send_random_input() {
    const glm::ivec2 canvas(window_size.x - 332, window_size.y - 28);
    const auto make_canvas_move = [&] {
      return std::format("mousemove {} {}", pick_index(canvas.x), 76 + pick_index(canvas.y - 76));
    };
    const auto make_side_bar_move = [&](int y) {
      return std::format("mousemove {} {}", canvas.x + 110 + pick_index(130), y);
    };
    const std::vector<std::string_view> keys = split(
        "1 2 3 4 a shift+a b c e f h i l m n o p r t u v w x shift+b shift+e shift+l space Delete Up Next "
        "Right plus minus ctrl+z ctrl+y ctrl+Tab ctrl+shift+c 0 d k z shift+t shift+r ctrl+b ctrl+c",
        ' ');
    const std::vector<std::string_view> dialogs = split("g ctrl+e ctrl+i ctrl+o ctrl+s question", ' ');
    std::string script;
    for (int step = 0; step < 12; ++step) {
      const int action = pick_index(20);
      const std::string from = make_canvas_move();
      const std::string to = make_canvas_move();
      const int y = 104 + pick_index(canvas.y - 104);
      if (action < 6) {
        script += std::format("key {} ", keys[pick_index(static_cast<int>(keys.size()))]);
      } else if (action < 10) {
        script += std::format("{0} mousedown {2} {1} mouseup {2} ", from, to, 1 + pick_index(3));
      } else if (action < 12) {
        script += std::format("{} click --repeat 2 --delay 1 {} ", from, std::array{1, 4, 5}[pick_index(3)]);
      } else if (action < 17) {
        const std::string first = make_side_bar_move(action < 15 ? 104 + y % 150 : y);
        script += std::format("{} mousedown 1 {} mouseup 1 key Escape ", first, make_side_bar_move(y));
      } else if (action < 18) {
        script += std::format("key {} sleep 0.05 key Escape key Escape ",
                              dialogs[pick_index(static_cast<int>(dialogs.size()))]);
      } else if (action < 19) {
        window_size = {800 + pick_index(400), 500 + pick_index(250)};
        // Without a window manager, keyboard focus follows the cursor, so keep the cursor inside the window.
        script += std::format("mousemove 400 300 windowsize {} {} {} ", screen->get_window_id(), window_size.x,
                              window_size.y);
        break;
      } else {
        script += pick_index(4) == 0 ? "key F12 " : "key ctrl+w ";
      }
    }
    const std::vector<std::string_view> arguments = split(script += "sleep 0", ' ');
    run_xdotool({arguments.begin(), arguments.end()});

    const int window_action = pick_index(8);
    if (window_action < 3) screen->drop_file(directory / files[pick_index(files.size())]);
    if (window_action == 3) screen->minimise_and_restore();
    wait_for_input_processed();  // bounds the input backlog in slow builds
  }

  // Restores the initial state with one document, and returns the viewer's resident memory in MB.
  double reset_viewer() {
    run_xdotool({"key", "Escape", "key", "Escape", "key", "Escape"});
    for (int attempt = 0; attempt < 3 || get_state("documents") != "0"; ++attempt) {
      run_xdotool({"key", "Escape", "key", "ctrl+w"});
      wait_for_input_processed();
      wait_for_input_processed();  // a dialog is laid out in its second frame
      if (const std::vector<double> rect = get_numbers("at Discard"); !rect.empty())
        run_xdotool({"mousemove", to_text(rect[0] + 8), to_text(rect[1] + 8), "click", "1"});
      wait_for_input_processed();
      if (attempt > 500) throw Error("{} documents are still open", get_state("documents"));
    }
    // Cancel pending jobs: a screenshot with the most expensive filter settings takes minutes under a sanitizer.
    for (std::vector<double> rect; !(rect = get_numbers("at Cancel job")).empty(); wait_for_input_processed()) {
      run_xdotool({"mousemove", to_text(rect[0] + 8), to_text(rect[1] + 8), "click", "1"});
    }
    wait_until_idle();
    press_keys("Escape");
    resize_window(window_size = {1280, 720});
    screen->drop_file(directory / "initial.json");
    wait_until_idle();
    const std::string status = read_file(std::format("/proc/{}/status", viewer->get_pid()));
    return std::stod(status.substr(status.find("VmRSS:") + 6)) / 1000;
  }

  static constexpr std::array files{"ball.nii",  "series.nii",   "large.nii",
                                    "photo.png", "channels.tif", "truncated.nii"};
  std::mt19937 random{static_cast<unsigned>(read_integer_variable("CLEARSLICE_STORM_SEED", 1))};
  glm::ivec2 window_size{1280, 720};
};

TEST_F(RandomInput, ViewerRemainsFunctional) {
  const auto compute_value = [](glm::ivec3 index, int channel) {
    return (index.x * 7 + index.y * 13 + index.z * 29 + channel * 50) % 97;
  };
  Header header = make_image_header({40, 30, 6}, VoxelType::uint16, 2);
  header.kind = ChannelKind::separate;
  write_image(directory / "channels.tif", make_image(header, compute_value));
  header = make_image_header({90, 60, 1}, VoxelType::uint8, 3);
  header.kind = ChannelKind::colour;
  write_image(directory / "photo.png", make_image(header, compute_value));
  write_image(directory / "large.nii", make_image(make_image_header({160, 160, 170}, VoxelType::int16), compute_value));
  write_ball(directory / "series.nii", 3);
  write_file(directory / "truncated.nii", read_file(write_ball(directory / "ball.nii")).substr(0, 2000));
  save_workspace({.data = directory / "ball.nii", .filter = FilterSettings{{{1}}, {30}}}, directory / "initial.json",
                 {});
  start_viewer({"initial.json", "series.nii", "--memory", "16M", "--sigma-space", "1", "--sigma-range", "30"});
  const std::string flags = get_state("flags");

  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::seconds(read_integer_variable("CLEARSLICE_STORM_SECONDS", 0));
  do {
    for (int count = 0; count < 25; ++count) send_random_input();
    std::println("{:.0f} MB resident after {} iterations of the frame loop", reset_viewer(), get_state("turns"));
    std::fflush(stdout);
    ASSERT_EQ(get_state("flags"), flags);
    ASSERT_EQ(get_state("shown-flags"), flags);
    EXPECT_GT(compute_roughness(capture_widget("pane 0")), 0.1);
  } while (std::chrono::steady_clock::now() < deadline);

  EXPECT_EQ(quit_viewer(), 0);
  const std::string log = read_file(state_directory / "log");
  EXPECT_THAT(log, testing::Not(testing::ContainsRegex("Sanitizer|runtime error")));
}

}  // namespace
}  // namespace clearslice::test
