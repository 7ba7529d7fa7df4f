#include "app/viewer/widgets/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>

#include "app/session/number_format.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {
namespace {

// An ImGui item that captures the mouse and displays a histogram.
struct HistogramPlot {
  ValueRange range;
  bool is_logarithmic;  // `range` and the bins are base-2 logarithms
  glm::vec2 begin;      // the plot area, excluding the margin
  glm::vec2 end;
  ImDrawList& draw_list = *ImGui::GetWindowDrawList();

  HistogramPlot(const char* name, const Histograms& histograms, float height, bool has_logarithms = false)
      : range(histograms.range), is_logarithmic(has_logarithms) {
    ImGui::InvisibleButton(name, {ImGui::GetContentRegionAvail().x, scale_size(height)});
    record_widget_rect(name);
    draw_list.AddRectFilled(ImGui::GetItemRectMin(), ImGui::GetItemRectMax(), colours::bar, scale_size(4));
    begin = glm::vec2(ImGui::GetItemRectMin()) + scale_size(6, 6);
    end = glm::vec2(ImGui::GetItemRectMax()) - scale_size(6, 6);
    draw_counts(histograms.counts);
  }

  double get_span() const { return range.high - range.low; }
  float value_to_x(double value) const {
    if (is_logarithmic) value = std::log2(std::max(value, 1e-300));
    return std::lerp(begin.x, end.x, static_cast<float>(std::clamp((value - range.low) / get_span(), 0.0, 1.0)));
  }
  float fraction_to_y(double fraction) const { return std::lerp(end.y, begin.y, static_cast<float>(fraction)); }
  double x_to_value(float x) const {
    const double value = range.low + get_span() * std::clamp((x - begin.x) / (end.x - begin.x), 0.0F, 1.0F);
    return is_logarithmic ? round_for_span(std::exp2(value), std::exp2(value)) : round_for_span(value, get_span() / 10);
  }

  // Bar heights are proportional to count^0.3, so that a large background peak does not hide the other bins.
  void draw_counts(const BeforeAfter<std::vector<double>>& counts) const {
    const std::vector<double>& after = counts.after ? *counts.after : counts.before;
    const double max_count = std::max({1.0, std::ranges::max(counts.before), std::ranges::max(after)});
    const auto count_to_y = [&](double count) { return fraction_to_y(std::pow(count / max_count, 0.3)); };
    const float width = (end.x - begin.x) / static_cast<float>(counts.before.size());
    for (std::size_t i = 0; i < counts.before.size(); ++i) {
      const float left = begin.x + width * static_cast<float>(i);
      draw_list.AddRectFilled({left, count_to_y(counts.before[i])}, {left + width, end.y}, colours::pressed);
      if (counts.after) draw_list.PathLineTo({left + width / 2, count_to_y(after[i])});
    }
    draw_list.PathStroke(colours::accent, 0, scale_size(1));
  }

  // Returns `hovered_handle`, except during a drag, when it returns the handle that was hovered at the mouse press.
  static int latch_handle(int hovered_handle) {
    ImGuiStorage& storage = *ImGui::GetStateStorage();
    if (!ImGui::IsItemActive() || ImGui::IsItemActivated()) storage.SetInt(ImGui::GetItemID(), hovered_handle);
    return storage.GetInt(ImGui::GetItemID());
  }
};

}  // namespace

void draw_levels_editor(const Histograms& histograms, ValueRange& range, const ValueRange& default_range,
                        bool is_logarithmic) {
  enum Handle { low, high, both };
  const HistogramPlot plot("Histogram", histograms, 72, is_logarithmic);
  const ImGuiIO& io = ImGui::GetIO();
  const float left = plot.value_to_x(range.low);
  const float right = plot.value_to_x(range.high);
  const bool is_between = io.MousePos.x > left + scale_size(8) && io.MousePos.x < right - scale_size(8);
  const int handle = HistogramPlot::latch_handle(is_between ? both : io.MousePos.x < (left + right) / 2 ? low : high);

  if (ImGui::IsItemActive() && ImGui::IsMouseDragging(0, 1) && io.MouseDelta.x != 0) {
    const double value = plot.x_to_value(io.MousePos.x);
    const double previous = plot.x_to_value(io.MousePos.x - io.MouseDelta.x);
    if (handle == low && value < range.high) range.low = value;
    if (handle == high && value > range.low) range.high = value;
    const auto move_bound = [&](double bound) {
      return is_logarithmic ? bound * value / previous : bound + value - previous;
    };
    if (handle == both) range = {move_bound(range.low), move_bound(range.high)};
  }
  if (ImGui::IsItemHovered() && ImGui::IsMouseDoubleClicked(0)) range = default_range;
  const bool is_highlighted = ImGui::IsItemHovered() || ImGui::IsItemActive();
  if (is_highlighted) ImGui::SetMouseCursor(handle == both ? ImGuiMouseCursor_Hand : ImGuiMouseCursor_ResizeEW);

  plot.draw_list.AddRectFilled({plot.value_to_x(range.low), plot.begin.y}, {plot.value_to_x(range.high), plot.end.y},
                               replace_alpha(colours::text, 14));
  for (const auto& [value, side] : {std::pair{range.low, low}, {range.high, high}}) {
    const float x = std::round(plot.value_to_x(value));
    const ImU32 colour = is_highlighted && (handle == side || handle == both) ? colours::text : colours::label;
    plot.draw_list.AddRectFilled({x, plot.begin.y}, {x + scale_size(1), plot.end.y}, colour);
    const glm::vec2 middle(x, std::round(plot.fraction_to_y(0.5)));
    plot.draw_list.AddRectFilled(middle - scale_size(2, 8), middle + scale_size(3, 8), colour, scale_size(2));
  }
  if (is_logarithmic) draw_text_at({plot.end.x, plot.begin.y}, {1, 0}, "log", colours::muted);
  show_tooltip(
      "The original's values in grey, and the result's as a line. Drag either end of the window, or its middle.");
}

bool draw_threshold_editor(const Histograms& histograms, double& level) {
  const HistogramPlot plot("Threshold histogram", histograms, 72);
  if (ImGui::IsItemActive()) level = plot.x_to_value(ImGui::GetIO().MousePos.x);
  if (ImGui::IsItemHovered()) ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeEW);
  const float x = std::round(plot.value_to_x(level));
  plot.draw_list.AddRectFilled({x, plot.begin.y}, plot.end, replace_alpha(colours::warning, 36));
  plot.draw_list.AddRectFilled({x, plot.begin.y}, {x + scale_size(2), plot.end.y}, colours::warning);
  show_tooltip("Click or drag to set the level");
  return ImGui::IsItemActive();
}

void draw_opacity_editor(const Histograms& histograms, std::vector<OpacityPoint>& points) {
  const HistogramPlot plot("Opacity", histograms, 104);
  const glm::vec2 mouse = ImGui::GetIO().MousePos;
  // The y axis shows the square root of the opacity, for finer control of low opacities.
  const auto to_position = [&](const OpacityPoint& point) {
    return glm::vec2(plot.value_to_x(point.value), plot.fraction_to_y(std::sqrt(point.opacity)));
  };
  const double height = std::clamp((plot.end.y - mouse.y) / (plot.end.y - plot.begin.y), 0.0F, 1.0F);
  const OpacityPoint mouse_point{plot.x_to_value(mouse.x), round_for_span(height * height, 0.1)};

  auto hovered_point = std::ranges::find_if(
      points, [&](const auto& point) { return glm::distance(to_position(point), mouse) <= scale_size(8); });
  if (ImGui::IsItemActivated() && hovered_point == points.end()) {
    hovered_point =
        points.insert(std::ranges::lower_bound(points, mouse_point.value, {}, &OpacityPoint::value), mouse_point);
  }
  const auto index =
      static_cast<std::size_t>(HistogramPlot::latch_handle(static_cast<int>(hovered_point - points.begin())));
  if (index < points.size() && ImGui::IsItemActive() && ImGui::IsMouseDragging(0, 1)) {
    points[index].opacity = mouse_point.opacity;
    const bool is_after_previous = index == 0 || mouse_point.value > points[index - 1].value;
    if (is_after_previous && (index + 1 == points.size() || mouse_point.value < points[index + 1].value)) {
      points[index].value = mouse_point.value;
    }
  } else if (hovered_point != points.end() && points.size() > 2 && ImGui::IsItemClicked(ImGuiMouseButton_Right)) {
    points.erase(hovered_point);
  }

  if (!points.empty()) {
    constexpr int segment_count = 12;
    plot.draw_list.PathLineTo({plot.begin.x, to_position(points.front()).y});
    for (std::size_t i = 0; i + 1 < points.size(); ++i) {
      for (int segment = 0; segment <= segment_count; ++segment) {
        const double fraction = std::pow(1.0 * segment / segment_count, 2);
        plot.draw_list.PathLineTo(to_position({std::lerp(points[i].value, points[i + 1].value, fraction),
                                               std::lerp(points[i].opacity, points[i + 1].opacity, fraction)}));
      }
    }
    plot.draw_list.PathLineTo({plot.end.x, to_position(points.back()).y});
    plot.draw_list.PathStroke(colours::text, 0, scale_size(3) / 2);
  }
  const bool is_highlighted = ImGui::IsItemHovered() || ImGui::IsItemActive();
  for (std::size_t i = 0; i < points.size(); ++i) {
    plot.draw_list.AddCircleFilled(to_position(points[i]), scale_size(is_highlighted && i == index ? 6 : 4),
                                   colours::text);
  }
  show_tooltip("Opacity over the values. Drag a point, click to add one, or right-click one to remove it.");
}

}  // namespace clearslice::viewer
