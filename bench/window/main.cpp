// Benchmarks the viewer's frame loop, up to glFinish. Without a display, it re-executes itself under xvfb-run.
// With a path argument, it measures only the startup on that file. With --rounds=N, it opens, resizes and closes a
// document N times and reports the memory use.
#include <unistd.h>

#include <cstdlib>
#include <format>
#include <fstream>
#include <print>

#include "app/export/contact_sheet.hpp"
#include "app/session/figure_export.hpp"
#include "app/session/process.hpp"
#include "bench/support/bench.hpp"
#include "bench/window/viewer.hpp"
#include "core/base/text.hpp"
#include "core/io/writer.hpp"
#include "core/render/navigation.hpp"

namespace clearslice::bench {
namespace {

namespace fs = std::filesystem;

void measure_startup(const fs::path& path, const std::string& label) {
  const Clock::time_point start = Clock::now();
  Viewer viewer({path});
  const double window = get_elapsed_ms(start);
  viewer.run_until([&] { return viewer.get_session().documents.get_active() != nullptr; });
  const double opened = get_elapsed_ms(start);
  viewer.wait_for_frame();
  const double first = get_elapsed_ms(start);
  viewer.run_until([&] { return viewer.get_document().settings.filter.has_value(); });
  viewer.wait_for_frame();
  const double filtered = get_elapsed_ms(start);
  viewer.wait_until_idle();
  std::println(
      "{}, {}\n  start to the window: {:.0f} ms; to the open file: {:.0f} ms; to the first picture: {:.0f} ms; to the "
      "picture filtered by Auto: {:.0f} ms\n",
      viewer.get_session().services.preview.get_device()->name, label, window, opened, first, filtered);
}

OpenRequest write_test_volume(const fs::path& path, glm::ivec3 size, const char* layout) {
  write_image(path, make_noisy_steps(size, VoxelType::int16), {.rules = {.overwrite = true}});
  return {.path = path,
          .filter = make_benchmark_settings(3, WindowShape::ball),
          .view = {{{"layout", layout}, {"compare", "after"}}}};
}

void set_guide_sigma(Document& document, double pixels) {
  FilterSettings filter = *document.settings.filter;
  filter.sigma_guide = {{pixels}};
  document.set_filter(filter);
}

void set_method(Document& document, MethodKind method) {
  FilterSettings filter = *document.settings.filter;
  filter.method = method;
  filter.strength = 1;
  document.set_filter(filter);
}

void move_slider(Document& document) {
  FilterSettings filter = *document.settings.filter;
  filter.method == MethodKind::bm4d ? filter.strength += 0.005 : filter.sigma_range[0] += 1;
  document.set_filter(filter);
}

void rotate_view(Document& document) {
  View& view = document.get_view();
  set_plane_angles(view, document.get_header(),
                   glm::max(get_plane_angles(view, document.get_header()), {20, 25, 30}) + 0.25);
  orbit_camera(view, 1, 0);
}

void measure_frame_times(const fs::path& path) {
  Viewer viewer(write_test_volume(path, glm::ivec3(512), "row"));
  viewer.wait_until_idle();
  const glm::ivec2 size = viewer.is_on_gpu() ? glm::ivec2(3840, 2160) : glm::ivec2(1920, 1080);
  viewer.resize_canvas(size);
  std::println("{:<58} {:>9} {:>9}", std::format("512^3 int16, panes of {}x{} in all; ms until", size.x, size.y),
               "buffer", "screen");
  const auto print_row = [&](const char* label, void (*change)(Document&), int cpu_run_count = 15) {
    viewer.wait_until_idle();
    const Viewer::Latencies latencies =
        viewer.measure_latency(viewer.is_on_gpu() ? 41 : cpu_run_count, [&] { change(viewer.get_document()); }, true);
    std::println("{:<58} {:>9.2f} {:>9.2f}", label, latencies.buffer_ms, latencies.screen_ms);
  };
  print_row("slider to exact pixels in three planes, radius 3", move_slider);
  Settings& settings = viewer.get_document().settings;
  settings.pinned = settings.filter;
  print_row("the same, split with a pinned result", move_slider);
  settings.pinned.reset();
  set_guide_sigma(viewer.get_document(), 0.7);
  print_row("the same with a guide", move_slider);
  set_guide_sigma(viewer.get_document(), 0);
  const auto print_bm4d_row = [&](const char* label) {
    if (!viewer.is_on_gpu()) return;  // the CPU takes seconds, and shows the result in parts
    set_method(viewer.get_document(), MethodKind::bm4d);
    print_row(label, move_slider);
    set_method(viewer.get_document(), MethodKind::bilateral);
  };
  print_bm4d_row("BM4D's Strength to exact pixels in three planes");
  print_row("three stored planes", [](Document& document) { document.get_view().range.high += 1; });
  print_row("three oblique planes", rotate_view);
  print_row("slider to exact pixels in three oblique planes", move_slider, 7);
  print_bm4d_row("the same for BM4D");
  View& view = viewer.get_document().get_view();
  view.layout = Layout::grid;
  print_row("three oblique planes and the finished, shaded 3D pane", rotate_view, 3);

  view.curve = {{100, 100, 200}, {250, 300, 260}, {420, 350, 300}};
  print_row("drag a point of a curve", [](Document& document) { document.get_view().curve[1].x += 1; });
  view.curve.clear();
  view.layout = Layout::row;
  view.threshold = view.range.low;
  print_row("drag the threshold in three oblique planes",
            [](Document& document) { *document.get_view().threshold += 1; });
  view.threshold.reset();
  const Document& document = viewer.get_document();
  std::println("{:<58} {:>9.2f}", "the threshold's statistics, for each of original and result",
               measure_median_ms(3, [&] { compute_full_histogram(*document.source, {}, 0, {}, {}); }));
  add_layers(viewer.get_session().services, viewer.get_session().documents.get_active(), {path, path, path});
  viewer.run_until([&] { return view.layers.size() == 3; });
  print_row("three oblique planes with three layers", rotate_view);
}

using Column = std::vector<std::pair<const char*, double>>;

Column measure_features(const fs::path& path, glm::ivec3 size) {
  const OpenRequest request = write_test_volume(path, size, "2x2");
  Column column;
  Clock::time_point start = Clock::now();
  const auto record_lap = [&](const char* label) {
    column.emplace_back(label, get_elapsed_ms(std::exchange(start, Clock::now())));
  };
  Viewer viewer(request);
  viewer.wait_for_frame();
  record_lap("open, to filtered planes");
  viewer.wait_until_idle();
  record_lap("the rest of the volume, histogram and 3D pane");

  Session& session = viewer.get_session();
  Document& document = viewer.get_document();
  View& view = document.get_view();
  const Header& header = document.get_header();
  const auto measure_change = [&](const char* label, const std::function<void()>& change) {
    viewer.wait_until_idle();
    column.emplace_back(label, viewer.measure_latency(5, change).buffer_ms);
  };
  measure_change("next slice", [&] { step_slices(view, header, PaneId::axial, 1); });
  measure_change("window and level", [&] { view.range.high += 1; });
  measure_change("turn the 3D pane (its first draft)", [&] { orbit_camera(view, 1, 0); });
  session.interaction.shows_measurements = true;
  view.measurements = {{MeasurementKind::box, {0, 0, size.z / 2}, {size.x - 1, size.y - 1, size.z / 2}}};
  measure_change("drag a box over a whole slice", [&] { view.measurements[0].from.x += 1; });
  view.measurements[0].kind = MeasurementKind::line;
  document.selected_measurement = 0;
  measure_change("drag a profile across it", [&] { view.measurements[0].from.x += 1; });

  start = Clock::now();
  draw_contact_sheet(*make_figure_source(session.get_document(), session.services.preview), view,
                     *document.settings.filter, lay_out_request(session.make_render_request())[0], {1360, 900}, {});
  record_lap("contact sheet");
  session.interaction.last_directory = path.parent_path();
  save_screenshot(session);
  viewer.wait_until_idle();
  record_lap("F12, with the 3D pane");
  measure_change("move a slider", [&] { move_slider(document); });
  return column;
}

void measure_features(const fs::path& path) {
  std::vector<Column> columns;
  std::print("\n{:<48}", "int16, 2x2 in a 1600x1000 window, radius 3; ms");
  for (const glm::ivec3 size : {glm::ivec3(48, 40, 32), {256, 240, 180}, {560, 520, 380}}) {
    std::print(" {:>12}", std::format("{}x{}x{}", size.x, size.y, size.z));
    columns.push_back(measure_features(path, size));
  }
  for (std::size_t row = 0; row < columns[0].size(); ++row) {
    std::print("\n{:<48}", columns[0][row].first);
    for (const Column& column : columns) std::print(" {:>12.1f}", column[row].second);
  }
  std::println("");
}

double get_resident_megabytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize() / 1e6;
}

void measure_memory_growth(const fs::path& path, int round_count) {
  const OpenRequest request = write_test_volume(path, {96, 80, 64}, "row");
  Viewer viewer(request);
  viewer.wait_until_idle();

  std::println("\nRounds of opening, resizing and closing");
  for (int round = 1; round <= round_count; ++round) {
    viewer.get_session().close_document(viewer.get_document());
    open_documents(viewer.get_session(), {request});
    viewer.wait_for_frame();
    const glm::ivec2 before = viewer.get_session().interaction.canvas_size;
    viewer.get_window().resize({900 + round % 10 * 40, 600 + round % 5 * 30});
    viewer.run_until([&] { return viewer.get_session().interaction.canvas_size != before; });
    viewer.wait_for_frame();
    if (round == 10 || round == round_count / 2 || round == round_count) {
      const auto gpu = run_process({"nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader"}, {});
      std::print("  after {:>4}: {:.0f} MB on the host{}", round, get_resident_megabytes(),
                 gpu ? ", and on the GPU " + gpu->output : "\n");
    }
  }
}

}  // namespace
}  // namespace clearslice::bench

int main(int argc, char** argv) {
  using namespace clearslice;
  if (!std::getenv("DISPLAY") && !std::getenv("WAYLAND_DISPLAY")) {
    execlp("xvfb-run", "xvfb-run", "-a", "-s", "-screen 0 2400x1400x24", argv[0], argv[1], nullptr);
    std::println("skipped: there is no display and no xvfb-run");
    return 0;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const auto directory = std::filesystem::temp_directory_path() / std::format("clearslice-bench-{}", getpid());
  std::filesystem::create_directory(directory);
  if (const std::string_view argument = argc > 1 ? argv[1] : ""; argument.starts_with("--rounds=")) {
    bench::measure_memory_growth(directory / "cube.nii", parse_integer(argument.substr(argument.find('=') + 1)));
  } else if (!argument.empty()) {
    bench::measure_startup(argument, argv[1]);
  } else {
    write_image(directory / "scan.nii.gz", bench::make_noisy_steps({512, 512, 300}, VoxelType::int16));
    bench::measure_startup(directory / "scan.nii.gz", "512x512x300 int16 .nii.gz");
    bench::measure_frame_times(directory / "cube.nii");
    bench::measure_features(directory / "cube.nii");
  }
  std::filesystem::remove_all(directory);
}
