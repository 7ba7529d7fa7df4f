#include <implot.h>

#include <glm/trigonometric.hpp>

#include "app/viewer/panels/panels.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {
namespace {

void plot_curve(const char* title, const char* help, const std::vector<glm::dvec2>& points) {
  draw_plain_text(title, colours::label);
  show_tooltip(help);
  if (!ImPlot::BeginPlot(title, {-1, scale_size(104)}, ImPlotFlags_CanvasOnly | ImPlotFlags_NoInputs)) return;
  const double max_y = std::ranges::max(points, {}, [](glm::dvec2 point) { return point.y; }).y;
  ImPlot::SetupAxesLimits(points.front().x, points.back().x, 0, max_y > 0 ? 1.2 * max_y : 1, ImPlotCond_Always);
  ImPlot::SetNextLineStyle(ImColor(colours::accent));
  ImPlot::PlotLine(title, &points[0].x, &points[0].y, static_cast<int>(points.size()), 0, 0, sizeof(glm::dvec2));
  ImPlot::EndPlot();
  record_widget_rect(title);
}

}  // namespace

void draw_noise_plots(const ChannelNoise& noise, const ValueRange& range) {
  constexpr int step_count = 64;
  std::vector<glm::dvec2> deviations;
  std::vector<glm::dvec2> powers;
  for (int i = 0; i <= step_count; ++i) {
    const double value = std::lerp(range.low, range.high, 1.0 * i / step_count);
    deviations.emplace_back(value, noise.sigma_curve.evaluate(value));
    const double frequency = 0.5 * i / step_count;
    double power = 0;
    for (const double angle : {0.0, 22.5, 45.0, 67.5, 90.0}) {
      power += interpolate_spectrum(noise.spectrum, frequency * std::cos(glm::radians(angle)),
                                    frequency * std::sin(glm::radians(angle))) /
               5;
    }
    powers.emplace_back(frequency, power);
  }
  plot_curve("Deviation by value", "The noise's standard deviation at each value of the data", deviations);
  plot_curve("Power by cycles per pixel", "Averaged over the directions in a slice. White noise is flat at 1", powers);
}

}  // namespace clearslice::viewer
