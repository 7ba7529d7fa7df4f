#include <implot.h>

#include <algorithm>
#include <format>

#include "app/session/number_format.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/panels/table_buttons.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {
namespace {

constexpr ImPlotFlags plot_flags = ImPlotFlags_NoTitle | ImPlotFlags_NoMenus | ImPlotFlags_NoBoxSelect;

void plot_lines(const std::vector<double>& x, const std::vector<double>& before, const std::vector<double>* after) {
  ImPlot::SetupLegend(ImPlotLocation_NorthEast);
  const int count = static_cast<int>(x.size());
  ImPlot::SetNextLineStyle(ImColor(colours::muted), scale_size(1));
  ImPlot::PlotLine("Original", x.data(), before.data(), count);
  ImPlot::SetNextLineStyle(ImColor(colours::accent));
  if (after) ImPlot::PlotLine("Filtered", x.data(), after->data(), count);
}

void plot_profile(const BeforeAfter<Profile>& profile, const Document& document) {
  const std::string unit = "%g " + get_world_unit_name(document.get_header().geometry);
  ImPlot::SetupAxes(nullptr, nullptr, ImPlotAxisFlags_AutoFit, ImPlotAxisFlags_AutoFit);
  ImPlot::SetupAxisFormat(ImAxis_X1, unit.c_str());
  const std::size_t channel = document.get_measured_channel();
  plot_lines(profile.before.distances, profile.before.values[channel],
             profile.after ? &profile.after->values[channel] : nullptr);
}

void plot_histogram(const Histograms& histograms, bool logarithmic) {
  const auto& [range, counts] = histograms;
  std::vector<double> centres(counts.before.size());
  for (std::size_t i = 0; i < centres.size(); ++i)
    centres[i] = std::lerp(range.low, range.high, (i + 0.5) / centres.size());
  std::vector<double> before = counts.before;
  std::vector<double> after = counts.after.value_or(before);
  // Set the limits explicitly, because ImPlot's auto-fit would pad a logarithmic axis below zero.
  const double max_count = std::max({1.0, std::ranges::max(before), std::ranges::max(after)});
  const double min_count = logarithmic ? std::max(0.5, max_count / 1e4) : 0;
  for (std::vector<double>* values : {&before, &after}) {
    for (double& count : *values) count = std::max(count, min_count);
  }
  ImPlot::SetupAxisScale(ImAxis_Y1, logarithmic ? ImPlotScale_Log10 : ImPlotScale_Linear);
  ImPlot::SetupAxesLimits(range.low, range.high, min_count, max_count * (logarithmic ? 2 : 1.1), ImPlotCond_Always);
  plot_lines(centres, before, counts.after ? &after : nullptr);
}

void plot_time_course(const BeforeAfter<std::vector<double>>& means, const Header& header) {
  std::vector<double> times(means.before.size());
  for (std::size_t i = 0; i < times.size(); ++i)
    times[i] = i * (header.seconds_per_frame > 0 ? header.seconds_per_frame : 1);
  ImPlot::SetupAxes(nullptr, nullptr, ImPlotAxisFlags_AutoFit, ImPlotAxisFlags_AutoFit);
  if (header.seconds_per_frame > 0) ImPlot::SetupAxisFormat(ImAxis_X1, "%g s");
  plot_lines(times, means.before, means.after ? &*means.after : nullptr);
}

// Offers the plots that `selected` has, and returns the table of the chosen one.
Table draw_plot_choice(Plot& plot, const Measurement* selected, const Header& header) {
  if (!selected || selected->kind == MeasurementKind::angle) {
    ImGui::AlignTextToFramePadding();
    draw_bold_text("Histogram of values");
    return Table::histogram;
  }
  std::vector<std::string> names{selected->is_region() ? "Region" : "Profile", "All values"};
  if (selected->is_region() && header.frame_count > 1) names.emplace_back("Over time");
  int index = std::to_underlying(plot) % static_cast<int>(names.size());
  draw_segmented_control("Plot", names, index, 0);
  plot = static_cast<Plot>(index);
  return std::array{selected->is_region() ? Table::region_histogram : Table::profile, Table::histogram,
                    Table::time_course}[index];
}

// The FWHM of the selected line, or the SNR of the selected region and its CNR against the first region.
void draw_derived_figures(const Document& document, const MeasurementResults& results) {
  const std::vector<Measurement>& measurements = document.get_view().measurements;
  if (results.summaries.size() != measurements.size()) return;
  const std::size_t index = *document.selected_measurement;
  const std::size_t first = std::ranges::find_if(measurements, &Measurement::is_region) - measurements.begin();
  const auto format_stages = [&](std::size_t other, const auto& compute) {
    const auto format_stage = [&](const std::vector<Summary>& own, const std::vector<Summary>& others) -> std::string {
      if (own.empty() || others.empty()) return "…";
      const double value = compute(own[document.get_measured_channel()], others[document.get_measured_channel()]);
      return std::isnan(value) ? "–" : format_short_number(value, 3);
    };
    const auto& own = results.summaries[index];
    const auto& others = results.summaries[other];
    return format_stage(own.before, others.before) +
           (document.settings.filter ? " to " + format_stage(own.after.value_or({}), others.after.value_or({})) : "");
  };
  if (!measurements[index].is_region()) {
    return draw_plain_text(
        std::format("FWHM {} {}", format_stages(index, [](const Summary& line, const Summary&) { return line.fwhm; }),
                    get_world_unit_name(document.get_header().geometry)),
        colours::label);
  }
  std::string text =
      "SNR " + format_stages(index, [](const Summary& region, const Summary&) { return compute_snr(region); });
  if (first != index)
    text += std::format("  ·  CNR {} against {}", format_stages(first, compute_cnr), measurements[first].name);
  draw_plain_text(text, colours::label);
  show_tooltip(
      "SNR is the mean over the deviation. CNR is the difference from the first region's mean over that region's "
      "deviation.");
}

}  // namespace

void draw_plots_panel(Session& session) {
  Document& document = session.get_document();
  const PreviewFrame& shown = session.services.preview.get_frame();
  const MeasurementResults& results = shown.measurements;
  const Table table =
      draw_plot_choice(session.interaction.plot, document.get_selected_measurement(), document.get_header());
  ImGuiStorage& storage = *ImGui::GetStateStorage();
  bool logarithmic = storage.GetBool(ImGui::GetID("logarithmic"), true);
  if (table == Table::histogram) {
    ImGui::SameLine();
    if (draw_toggle("Log", "Counts on a logarithmic axis, so that a large background hides nothing", logarithmic))
      storage.SetBool(ImGui::GetID("logarithmic"), logarithmic);
  }
  const std::optional<Histograms>& histograms =
      table == Table::region_histogram ? results.region_histograms : results.histograms;
  const bool has_data =
      shown.request.source == document.source && (table == Table::profile       ? results.profile.has_value()
                                                  : table == Table::time_course ? document.time_course.value != nullptr
                                                                                : histograms.has_value());
  draw_table_buttons(session, table, has_data);
  if (!has_data) return;
  if (table == Table::profile || table == Table::region_histogram) draw_derived_figures(document, results);
  if (!ImPlot::BeginPlot(std::format("plot {}", std::to_underlying(table)).c_str(), {-1, -1}, plot_flags)) return;
  if (table == Table::profile) {
    plot_profile(*results.profile, document);
  } else if (table == Table::time_course) {
    plot_time_course(*document.time_course.value, document.get_header());
  } else {
    plot_histogram(*histograms, logarithmic && table == Table::histogram);
  }
  ImPlot::EndPlot();
  record_widget_rect("Curves");
}

}  // namespace clearslice::viewer
