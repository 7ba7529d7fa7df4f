#include "tests/viewer/window_test.hpp"

#include <cstdlib>
#include <format>
#include <glm/geometric.hpp>
#include <print>
#include <random>

#include "core/base/text.hpp"
#include "core/io/writer.hpp"
#include "tests/support/images.hpp"
#include "tests/support/program.hpp"

namespace clearslice::test {

void WindowTest::SetUp() {
  const char* const external_display = std::getenv("CLEARSLICE_TEST_DISPLAY");
  if (run_program({"sh", "-c", external_display ? "command -v xdotool" : "command -v Xvfb && command -v xdotool"})
          .exit_code != 0) {
    ASSERT_FALSE(std::getenv("CI")) << "the window tests need Xvfb and xdotool";
    GTEST_SKIP() << "the window tests need Xvfb and xdotool";
  }
  std::string name = external_display ? external_display : "";
  if (!external_display) {
    display.emplace(
        std::vector<std::string>{"sh", "-c",
                                 "exec Xvfb -displayfd 1 -screen 0 1700x1100x24 -nolisten tcp -noreset 2>/dev/null"},
        state_directory / "display");
    wait_until("Xvfb", [&] { return (name = read_file(state_directory / "display")).ends_with('\n'); });
    name = ":" + name.substr(0, name.size() - 1);
  }
  setenv("DISPLAY", name.c_str(), 1);
  unsetenv("WAYLAND_DISPLAY");
  std::filesystem::create_directories(state_directory / "clearslice");
  write_file(state_directory / "clearslice/preferences.json", R"({"desktop_dialogs": false})");
}

void WindowTest::TearDown() {
  if (HasFailure() && viewer)
    std::println("The viewer printed:\n{}\nStart of its state file:\n{:.600}", read_file(state_directory / "log"),
                 read_file(state_directory / "state"));
  screen.reset();
  viewer.reset();
}

void WindowTest::start_viewer(std::vector<std::string> arguments, const std::vector<std::string>& environment) {
  screen.reset();
  const bool was_running = viewer && !viewer->poll_exit_code();
  viewer.reset();
  if (was_running) std::filesystem::remove_all(state_directory / "clearslice/recovery");
  write_file(state_directory / "state", "");
  pause_count_ = 0;
  std::vector<std::string> command{"env", "-C", directory.get_path(),
                                   "XDG_CONFIG_HOME=" + state_directory.get_path().string(),
                                   "CLEARSLICE_TEST_STATE=" + (state_directory / "state").string()};
  command.append_range(environment);
  command.push_back(get_program_path("clearslice"));
  if (!std::ranges::contains(arguments, "--window")) arguments.insert(arguments.end(), {"--window", "1280x720"});
  command.append_range(arguments);
  viewer.emplace(command, state_directory / "log");
  wait_until("the first frame", [&] { return !get_state("turns").empty() || viewer->poll_exit_code(); });
  if (viewer->poll_exit_code()) throw Error("the viewer exited at startup: {}", read_file(state_directory / "log"));
  screen.emplace();
  run_xdotool({"windowmove", std::to_string(screen->get_window_id()), "0", "0"});
  move_mouse({640, 715});
}

void WindowTest::open_ball(const std::string& options, int frame_count) {
  std::vector<std::string> arguments{write_ball(directory / "ball.nii", frame_count)};
  for (const std::string_view option : split(options, ' ')) arguments.emplace_back(option);
  start_viewer(arguments);
}

int WindowTest::quit_viewer() {
  run_xdotool({"key", "ctrl+q"});
  wait_until("the viewer to quit", [&] { return viewer->poll_exit_code().has_value(); });
  return *viewer->poll_exit_code();
}

void WindowTest::wait_until_idle() { synchronize_state("settled=true\n"); }

void WindowTest::wait_for_input_processed() { synchronize_state(""); }

void WindowTest::synchronize_state(const std::string& expected_line) {
  run_xdotool({"key", "Pause"});
  const std::string expected_text = std::format("{}pauses={}\n", expected_line, ++pause_count_);
  wait_until(std::format("the acknowledgement of Pause key {}", pause_count_),
             [&] { return read_file(state_directory / "state").contains(expected_text) || viewer->poll_exit_code(); });
  if (viewer->poll_exit_code()) throw Error("the viewer exited with code {}", *viewer->poll_exit_code());
}

void WindowTest::run_xdotool(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "xdotool");
  const ProcessResult result = run_program(arguments);
  if (result.exit_code != 0) throw Error("xdotool exited with code {}: {}", result.exit_code, result.err);
}

void WindowTest::move_mouse(glm::ivec2 to) {
  run_xdotool({"mousemove", std::to_string(to.x), std::to_string(to.y)});
  wait_until_idle();
}

void WindowTest::press_keys(const std::string& keys) {
  run_xdotool({"key", keys});
  wait_until_idle();
}

void WindowTest::click(glm::ivec2 position, int button, int repeat_count) {
  move_mouse(position);
  run_xdotool({"click", "--repeat", std::to_string(repeat_count), "--delay", "1", std::to_string(button)});
  wait_until_idle();
}

void WindowTest::drag_mouse(glm::ivec2 from, glm::ivec2 to, int button) {
  move_mouse(from);
  run_xdotool({"mousedown", std::to_string(button)});
  wait_until_idle();
  move_mouse(to);
  run_xdotool({"mouseup", std::to_string(button)});
  wait_until_idle();
}

void WindowTest::type_text(const std::string& text) {
  run_xdotool({"type", "--delay", "0", "--", text});
  press_keys("Return");
}

void WindowTest::fill_field(const std::string& field, const std::string& text) {
  click(field);
  type_text(text);
}

void WindowTest::resize_window(glm::ivec2 size) {
  run_xdotool({"windowsize", "--sync", std::to_string(screen->get_window_id()), std::to_string(size.x),
               std::to_string(size.y)});
  wait_until_idle();
}

std::string WindowTest::get_state(const std::string& key) const {
  const std::string text = "\n" + read_file(state_directory / "state");
  const std::size_t line = text.find("\n" + key + "=");
  if (line == std::string::npos) return "";
  const std::size_t begin = line + key.size() + 2;
  return text.substr(begin, text.find('\n', begin) - begin);
}

std::vector<double> WindowTest::get_numbers(const std::string& key) const { return parse_numbers(get_state(key)); }

Rect WindowTest::get_widget_rect(const std::string& widget) const {
  const std::vector<double> corners = get_numbers("at " + widget);
  if (corners.empty()) throw Error("widget '{}' is not visible", widget);
  return {{corners[0], corners[1]}, {corners[2], corners[3]}};
}

glm::ivec3 WindowTest::get_pixel_colour(glm::ivec2 position) const {
  const Image pixel = screen->capture_region({position, position + 1});
  return {pixel.get_frame().at({}, 0), pixel.get_frame().at({}, 1), pixel.get_frame().at({}, 2)};
}

std::filesystem::path write_ball(const std::filesystem::path& path, int frame_count) {
  Header header = make_image_header({48, 40, 32}, VoxelType::int16);
  header.frame_count = frame_count;
  header.geometry.unit = LengthUnit::mm;
  header.geometry.is_patient_space = true;
  std::mt19937 random(1);
  std::normal_distribution<double> noise(0, 10);
  write_image(path,
              make_image(header,
                         [&](glm::ivec3 index, int frame) {
                           const bool is_in_ball = glm::distance(glm::dvec3(index), glm::dvec3(12, 20, 16)) < 8;
                           return std::round((is_in_ball ? 200 : 100) + 50 * frame + noise(random));
                         }),
              {.rules = {.overwrite = true}});
  return path;
}

int compute_max_difference(const Image& a, const Image& b) {
  const glm::ivec3 size = a.get_header().size;
  if (size != b.get_header().size) return 255;
  double max_difference = 0;
  for (int y = 0; y < size.y; ++y) {
    for (int sample = 0; sample < 3 * size.x; ++sample) {
      const glm::ivec3 pixel(sample / 3, y, 0);
      max_difference =
          std::max(max_difference, std::abs(a.get_frame().at(pixel, sample % 3) - b.get_frame().at(pixel, sample % 3)));
    }
  }
  return static_cast<int>(max_difference);
}

double compute_roughness(const Image& image) {
  const glm::ivec3 size = image.get_header().size;
  double sum = 0;
  for (int y = 0; y < size.y; ++y) {
    for (int x = 1; x < size.x; ++x)
      sum += std::abs(image.get_frame().at({x, y, 0}) - image.get_frame().at({x - 1, y, 0}));
  }
  return sum / static_cast<double>(count_voxels(size));
}

}  // namespace clearslice::test
