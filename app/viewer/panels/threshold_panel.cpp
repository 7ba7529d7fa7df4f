#include <format>

#include "app/session/file_saver.hpp"
#include "app/session/number_format.hpp"
#include "app/viewer/panels/action_controls.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/panels/setting_controls.hpp"
#include "app/viewer/widgets/histogram.hpp"

namespace clearslice::viewer {
namespace {

void draw_fraction_row(const char* label, const StreamingHistogram* histogram, const Document& document) {
  if (!histogram) return draw_labelled_value(label, "…");
  const Header& header = document.get_header();
  const double volume = histogram->compute_volume_from(*document.get_view().threshold);
  const double total = histogram->compute_volume_from(-HUGE_VAL);
  const std::string unit = get_world_unit_name(header.geometry) + (header.is_volume() ? "³" : "²");
  draw_labelled_value(
      label, std::format("{:.2f}%  ·  {}", total > 0 ? 100 * volume / total : 0, format_quantity(volume, unit)));
  show_tooltip("The part of the valid voxels that is at or above the level. Porosity is the rest.");
}

}  // namespace

void draw_threshold_panel(Session& session) {
  Document& document = session.get_document();
  View& view = document.get_view();
  const Header& header = document.get_header();
  if (bool is_on = view.threshold.has_value();
      draw_toggle("Show the threshold", get_view_field("threshold").help, is_on))
    run_action(session, find_action("threshold"));
  if (!view.threshold) return;

  if (header.count_signal_channels() > 1) {
    begin_row(get_view_field("threshold-channel").label, get_view_field("threshold-channel").help);
    if (draw_channel_dropdown("Threshold channel", header, header.count_signal_channels(), view.threshold_channel))
      document.selected_channel = view.threshold_channel;
  }
  const PreviewFrame& shown = session.services.preview.get_frame();
  const bool has_histogram =
      shown.measurements.histograms && shown.request.source == document.source &&
      (header.count_signal_channels() == 1 || shown.request.measurements.histogram_channel == view.threshold_channel);
  bool is_edited = has_histogram && draw_threshold_editor(*shown.measurements.histograms, *view.threshold);
  begin_row(get_view_field("threshold").label, get_view_field("threshold").help);
  const float width = compute_equal_width(2);
  ImGui::SetNextItemWidth(width);
  is_edited |= draw_number_field("Threshold level", *view.threshold);
  if (is_edited) document.is_otsu_pending = false;
  ImGui::SameLine();
  document.is_otsu_pending |= draw_button(document.is_otsu_pending ? "Choosing…" : "Otsu", width);
  show_tooltip("Chooses the level that best separates the denoised values into two classes");

  draw_fraction_row("Original", document.original_histogram.value.get(), document);
  if (document.settings.filter) draw_fraction_row("Filtered", document.result_histogram.value.get(), document);
  const float button_width = compute_equal_width(2);
  if (draw_button("Save mask…", button_width)) save_threshold_mask(session, false);
  ImGui::SameLine();
  if (draw_button("Use as mask…", button_width)) save_threshold_mask(session, true);
  show_tooltip("Saves the mask, and then denoises only inside it");
}

}  // namespace clearslice::viewer
