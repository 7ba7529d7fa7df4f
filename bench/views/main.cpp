// Benchmarks rendering each view into a pixel buffer, and the exports, for three data sizes.
#include <unistd.h>

#include <algorithm>
#include <format>
#include <print>

#include "app/export/figure.hpp"
#include "app/export/plane_values.hpp"
#include "bench/support/bench.hpp"
#include "core/analysis/default_view.hpp"
#include "core/base/parallel.hpp"
#include "core/image/samples.hpp"
#include "core/render/draw.hpp"
#include "core/render/navigation.hpp"
#include "cuda/runtime/handles.cuh"

namespace clearslice::bench {
namespace {

namespace fs = std::filesystem;
using Images = std::vector<std::shared_ptr<const Image>>;

// Resamples the head sample to `side`^3 voxels. As in a real scan, half of it is air that rays must traverse.
std::shared_ptr<const Image> make_head_volume(int side) {
  const Image head = make_sample("head");
  Header header = head.get_header();
  header.geometry.spacing *= glm::dvec3(header.size) / static_cast<double>(side);
  header.size = glm::ivec3(side);
  const auto image = std::make_shared<Image>(header);
  const VolumeView source = head.get_frame();
  parallel_for(std::int64_t{side} * side, [&](std::int64_t row) {
    const std::int16_t* const values =
        source.get_data<std::int16_t>() + source.get_offset(glm::ivec3(0, row % side, row / side) * source.size / side);
    std::int16_t* const destination = image->get_frame().get_data<std::int16_t>() + row * side;
    for (int x = 0; x < side; ++x) destination[x] = values[x * source.size.x / side];
  });
  return image;
}

std::shared_ptr<const Image> make_photograph(glm::ivec2 size) {
  const Image tile = make_noisy_steps({size.x, 64, 1}, VoxelType::uint8, 3);
  const auto image = std::make_shared<Image>(
      Header{.size = {size, 1}, .channel_count = 3, .encoding = {VoxelType::uint8}, .kind = ChannelKind::colour});
  for (int y = 0; y < size.y; y += 64) paste_image(tile, *image, {0, std::min(y, size.y - 64)});
  return image;
}

struct Case {
  const char* name;
  void (*configure_view)(View&, const Header&);
  int coarseness = 1;
};

void set_oblique_planes(View& view, const Header& header) { set_plane_angles(view, header, {20, 30, 40}); }

void enable_3d_pane(View& view, const Header& header) {
  set_oblique_planes(view, header);
  view.layout = Layout::grid;
}

const auto volume_cases = std::to_array<Case>({
    {"three stored planes", [](View&, const Header&) {}},
    {"three oblique planes", set_oblique_planes},
    {"  nearest", [](View& v, const Header& h) { set_oblique_planes(v, h), v.interpolation = Interpolation::nearest; }},
    {"  cubic", [](View& v, const Header& h) { set_oblique_planes(v, h), v.interpolation = Interpolation::cubic; }},
    {"  5 mm slabs", [](View& v, const Header& h) { set_oblique_planes(v, h), v.slab = {5, LengthUnit::mm}; }},
    {"  removed part", [](View& v, const Header& h) { set_oblique_planes(v, h), v.compare = CompareMode::removed; }},
    {"  and the shaded 3D pane", enable_3d_pane},
    {"  and its draft", enable_3d_pane, 4},
    {"  and maximum intensity",
     [](View& v, const Header& h) { enable_3d_pane(v, h), v.volume_mode = VolumeMode::mip; }},
});

const auto image_cases = std::to_array<Case>({
    {"fitted", [](View&, const Header&) {}},
    {"zoomed 8 times", [](View& v, const Header&) { v.get_pane_view(PaneId::axial).zoom = 8; }},
});

View make_row_view(const Image& image) {
  View view = make_default_view(image.get_header(), image.get_frame());
  view.layout = Layout::row;
  return view;
}

void print_heading(const std::string& title, const Images& images) {
  std::print("\n{:<44}", title + ", ms");
  for (const auto& image : images) {
    const glm::ivec3 size = image->get_header().size;
    std::print("{:>13}", size.z > 1 ? std::format("{}^3", size.x) : std::format("{}x{}", size.x, size.y));
  }
  std::println("");
}

void print_row(std::string_view name, const std::vector<double>& times) {
  std::print("{:<44}", name);
  for (const double time : times) std::print("{:>13.{}f}", time, time < 10 ? 2 : time < 100 ? 1 : 0);
  std::println("");
  std::fflush(stdout);
}

// Returns the duration of `function` in milliseconds, with fewer repetitions for slower functions.
double measure_adaptive_ms(const std::function<void()>& function) {
  const double first_ms = measure_ms(function);
  return first_ms > 500 ? first_ms : measure_median_ms(first_ms > 50 ? 3 : 15, function);
}

void time_views(const OpenedBackend& opened, const Images& images, std::span<const Case> cases) {
  const glm::ivec2 size = opened.cuda_index ? glm::ivec2(3840, 2160) : glm::ivec2(1920, 1080);
  Image host_image = make_blank_image(size, PixelFormat::rgba8, {});
  cuda::DeviceBuffer device_buffer;
  const RenderTarget target =
      opened.cuda_index
          ? RenderTarget{device_buffer.reserve(host_image.get_frame().get_byte_size()), size, PixelFormat::rgba8, true}
          : make_render_target(host_image);
  std::vector<std::vector<double>> times(cases.size());
  for (const auto& image : images) {
    const Header& header = image->get_header();
    FilteredBlock block({make_box(header.size), image->get_frame()}, opened.backend, header.encoding);
    block.denoise(*make_method({.sigma_space = {{}}, .sigma_range = {0}}, header), std::array{make_box(header.size)},
                  {});
    for (std::size_t i = 0; i < cases.size(); ++i) {
      View view = make_row_view(*image);
      cases[i].configure_view(view, header);
      const std::vector<Pane> panes = lay_out_panes(view, header, true, size, 2);
      times[i].push_back(
          measure_adaptive_ms([&] { draw_panes({header, view, block}, panes, target, {cases[i].coarseness}); }));
    }
  }
  print_heading(std::format("{} at {}x{}", opened.cuda_index ? "GPU" : "CPU", size.x, size.y), images);
  for (std::size_t i = 0; i < cases.size(); ++i) print_row(cases[i].name, times[i]);
}

void time_exports(const Images& images, const fs::path& directory) {
  const DeviceChoice cpu{DeviceChoice::Kind::cpu};
  const OutputRules rules{.overwrite = true};
  const auto time_export = [&](const char* name, const std::function<void(std::size_t, Figure&)>& function) {
    std::vector<double> times;
    for (std::size_t i = 0; i < images.size(); ++i) {
      Figure figure{make_row_view(*images[i])};
      times.push_back(measure_adaptive_ms([&] { function(i, figure); }));
    }
    print_row(name, times);
  };
  const auto make_figure_export = [&](Layout layout, const char* name = "figure.png") {
    return [&, layout, name](std::size_t i, Figure& figure) {
      figure.view.layout = layout;
      figure.image_options.size = {3840, 2160};
      FigureSource source(std::make_shared<VolumeSource>(images[i]), cpu);
      save_figure(source, figure, directory / name, rules, {});
    };
  };
  const auto get_input_path = [&](std::size_t i) { return directory / std::format("{}.nii", i); };
  const auto make_values_export = [&](PaneId id, glm::dvec3 angles, const std::optional<FilterSettings>& filter) {
    return [&, id, angles, filter](std::size_t i, Figure& figure) {
      FigureSource source(std::make_shared<VolumeSource>(open_reader(get_input_path(i))), cpu);
      figure.filter = filter;
      set_plane_angles(figure.view, source.get_header(), angles);
      save_plane_values(source, figure, make_full_plane_grid(figure.view, source.get_header(), id),
                        directory / "plane.npy", {rules}, {});
    };
  };
  for (std::size_t i = 0; i < images.size(); ++i) write_image(get_input_path(i), *images[i]);

  print_heading("Exports on the CPU", images);
  time_export("4K PNG of one plane", make_figure_export(Layout::single));
  time_export("4K PNG of three planes", make_figure_export(Layout::row));
  for (const char* name : {"figure.jpg", "figure.tif", "figure.svg", "figure.pdf"})
    time_export(std::format("the same as {}", name).c_str(), make_figure_export(Layout::row, name));
  time_export("4K PNG with the shaded 3D pane", make_figure_export(Layout::grid));
  time_export("axial values, from .nii to .npy", make_values_export(PaneId::axial, {}, {}));
  time_export("  filtered, radius 3",
              make_values_export(PaneId::axial, {}, make_benchmark_settings(3, WindowShape::ball)));
  time_export("sagittal values", make_values_export(PaneId::sagittal, {}, {}));
  time_export("oblique values", make_values_export(PaneId::axial, {20, 30, 40}, {}));
}

void run_benchmarks() {
  const Images volumes{make_head_volume(64), make_head_volume(512), make_head_volume(1100)};
  const Images photographs{make_photograph({320, 240}), make_photograph({6000, 4000}), make_photograph({19000, 12600})};
  const OpenedBackend opened = open_backend({});
  std::println("Views on {}: a 16-bit head, and an 8-bit colour image", opened.backend->get_name());
  time_views(opened, volumes, volume_cases);
  time_views(opened, photographs, image_cases);
  if (opened.cuda_index) return;

  const fs::path directory = fs::temp_directory_path() / std::format("clearslice-bench-views-{}", getpid());
  fs::create_directory(directory);
  time_exports(volumes, directory);
  fs::remove_all(directory);
}

}  // namespace
}  // namespace clearslice::bench

int main() { clearslice::bench::run_benchmarks(); }
