#include "app/session/number_format.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/panels/setting_controls.hpp"
#include "app/viewer/panels/table_buttons.hpp"

namespace clearslice::viewer {
namespace {

void draw_summary_cells(const Summary* summary, ImU32 colour) {
  for (const auto member : {&Summary::mean, &Summary::standard_deviation, &Summary::min, &Summary::max}) {
    ImGui::TableNextColumn();
    draw_plain_text(summary ? summary->count > 0 ? format_quantity(summary->*member) : "–" : "…", colour);
  }
}

// Draws two table rows: the name with the original's statistics, then the extent with the result's statistics. Returns
// whether the delete button was clicked.
bool draw_measurement_rows(Document& document, std::size_t index, const BeforeAfter<std::vector<Summary>>* summaries) {
  Measurement& measurement = document.get_view().measurements[index];
  const std::size_t channel = document.get_measured_channel();
  const bool is_selected = index == document.selected_measurement;
  const auto start_row = [&] {
    ImGui::TableNextRow();
    if (is_selected) ImGui::TableSetBgColor(ImGuiTableBgTarget_RowBg0, colours::field);
    ImGui::TableNextColumn();
  };

  start_row();
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, scale_size(4, 0));
  ImGui::PushStyleColor(ImGuiCol_FrameBg, 0);
  ImGui::SetNextItemWidth(-FLT_MIN);
  if (const auto name = draw_text_field("Name", measurement.name)) measurement.name = *name;
  if (ImGui::IsItemActivated()) document.selected_measurement = index;
  show_tooltip("Click to select it, and type to rename it");
  ImGui::TableNextColumn();
  draw_plain_text("Original", colours::muted);
  draw_summary_cells(summaries && !summaries->before.empty() ? &summaries->before[channel] : nullptr, colours::label);
  ImGui::TableNextColumn();
  const bool deleted = draw_icon_button(Icon::close, "Delete", "Delete");
  ImGui::PopStyleColor();
  ImGui::PopStyleVar();

  start_row();
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() + scale_size(4));
  draw_plain_text(format_measurement_size(measurement, document.get_header().geometry), colours::muted);
  if (document.settings.filter) {
    ImGui::TableNextColumn();
    draw_plain_text("Filtered", colours::accent);
    draw_summary_cells(summaries && summaries->after ? &(*summaries->after)[channel] : nullptr, colours::text);
  }
  return deleted;
}

void draw_measurement_table(Session& session) {
  Document& document = session.get_document();
  std::vector<Measurement>& measurements = document.get_view().measurements;
  ImGui::AlignTextToFramePadding();
  draw_bold_text("Measurements");
  if (const Header& header = document.get_header(); header.count_signal_channels() > 1) {
    ImGui::SameLine();
    ImGui::SetNextItemWidth(scale_size(120));
    int channel = document.get_measured_channel();
    if (draw_channel_dropdown(
            "Measured channel", header,
            header.kind == ChannelKind::vector ? get_measured_channel_count(header) : header.count_signal_channels(),
            channel)) {
      document.measures_magnitude = channel == header.channel_count;
      if (channel < header.count_signal_channels()) document.selected_channel = channel;
    }
  }
  draw_table_buttons(session, Table::measurements, !measurements.empty());
  if (measurements.empty())
    return draw_paragraph("Choose the line, box or ellipse tool above, and drag in a slice. The Tools menu has more.");

  if (!ImGui::BeginTable("table", 7, ImGuiTableFlags_ScrollY | ImGuiTableFlags_SizingStretchSame)) return;
  ImGui::TableSetupScrollFreeze(0, 1);
  ImGui::TableSetupColumn("", 0, 1.7F);
  for (int column = 1; column < 6; ++column) ImGui::TableSetupColumn("", 0, 1);
  ImGui::TableSetupColumn("", ImGuiTableColumnFlags_WidthFixed, scale_size(20));
  for (const char* heading : {"", "", "Mean", "SD", "Min", "Max", ""}) {
    ImGui::TableNextColumn();
    draw_plain_text(heading, colours::muted);
  }
  const PreviewFrame& shown = session.services.preview.get_frame();
  const bool has_summaries =
      shown.request.source == document.source && shown.measurements.summaries.size() == measurements.size();
  std::optional<std::size_t> deleted;
  for (std::size_t i = 0; i < measurements.size(); ++i) {
    ImGui::PushID(static_cast<int>(i));
    if (draw_measurement_rows(document, i, has_summaries ? &shown.measurements.summaries[i] : nullptr)) deleted = i;
    ImGui::PopID();
  }
  ImGui::EndTable();
  if (deleted) measurements.erase(measurements.begin() + static_cast<std::ptrdiff_t>(*deleted));
}

}  // namespace

void draw_measure_panel(Session& session, const Area& area) {
  Area left = area;
  const Area right = left.cut_right(std::floor(area.size().x * 0.48F));
  {
    const FixedWindow surface("measurements", left, colours::panel, scale_size(12, 8));
    draw_measurement_table(session);
  }
  const FixedWindow surface("plots", right, colours::panel, scale_size(12, 8));
  draw_plots_panel(session);
}

}  // namespace clearslice::viewer
