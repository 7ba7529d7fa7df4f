#include <algorithm>

#include "app/viewer/panels/panels.hpp"
#include "app/viewer/panels/setting_controls.hpp"
#include "app/viewer/widgets/histogram.hpp"
#include "core/analysis/default_view.hpp"

namespace clearslice::viewer {
namespace {

// Selects either a single channel or one of the combined modes that the channel kind supports.
void draw_channel_choice(Document& document) {
  const Header& header = document.get_header();
  View& view = document.get_view();
  std::vector<std::string> options{header.kind == ChannelKind::colour ? "Colour" : "All, blended"};
  if (header.kind == ChannelKind::vector) options = {"Magnitude", "Direction as colour"};
  const int combined_count = static_cast<int>(options.size());
  for (int channel = 0; channel < header.count_signal_channels(); ++channel)
    options.push_back(get_channel_name(header, channel));

  int index =
      view.channel ? combined_count + *view.channel : std::min(static_cast<int>(view.vector_mode), combined_count - 1);
  begin_row("Show", "All channels together, or one alone through the colour map");
  if (!draw_dropdown("Show", options, index)) return;
  view.channel = index < combined_count ? std::nullopt : std::optional(index - combined_count);
  if (!view.channel) view.vector_mode = static_cast<VectorMode>(index);
  if (view.channel) document.selected_channel = *view.channel;
  document.measures_magnitude = !view.channel;
  view.range =
      view.channel ? compute_automatic_range(header, document.get_frame(), view.channel) : document.defaults.view.range;
}

void draw_channel_list(Document& document) {
  std::vector<ChannelView>& channels = document.get_view().channels;
  const float height = ImGui::GetFrameHeightWithSpacing() * std::min<float>(channels.size(), 4.5F);
  if (ImGui::BeginChild("channels", {0, height - ImGui::GetStyle().ItemSpacing.y})) {
    for (int i = 0; i < std::ssize(channels); ++i) {
      ImGui::PushID(i);
      draw_toggle("", "Shows or hides this channel", channels[i].is_visible);
      record_widget_rect("Show channel " + std::to_string(i));
      ImGui::SameLine(0, 0);
      draw_colour_picker("colour", channels[i].colour);
      ImGui::SameLine(0, scale_size(12));

      if (draw_list_item(get_channel_name(document.get_header(), i), i == document.selected_channel))
        document.selected_channel = i;
      ImGui::PopID();
    }
  }
  ImGui::EndChild();
}

void draw_level_presets(Document& document, const ValueRange& default_range) {
  const Header& header = document.get_header();
  ValueRange& range = document.get_levels();
  std::vector<RangePreset> presets{{"Full range", {document.statistics.min, document.statistics.max}}};
  if (header.display_range) presets.push_back({"From the file", *header.display_range});
  // Most formats have no modality field, so treat a minimum near -1000 HU (air) as CT.
  if (header.is_hounsfield ||
      (header.channel_count == 1 && header.geometry.is_patient_space && document.statistics.min < -900)) {
    presets.append_range(get_ct_presets());
  }
  const auto current = std::ranges::find(presets, range, &RangePreset::range);
  begin_row("Preset", "Automatic takes the window from percentiles of the values");
  if (!begin_dropdown("Preset", current != presets.end() ? to_display_name(current->name)
                                : range == default_range ? "Automatic"
                                                         : "Custom"))
    return;
  if (draw_list_item("Automatic", false))
    range = compute_automatic_range(header, document.get_frame(), document.get_levels_channel());
  for (const RangePreset& preset : presets) {
    if (preset.range.low < preset.range.high &&
        draw_list_item(to_display_name(preset.name), &preset == std::to_address(current)))
      range = preset.range;
  }
  ImGui::EndCombo();
}

void draw_levels(Document& document, const PreviewFrame& shown) {
  const View& defaults = document.defaults.view;
  ValueRange& range = document.get_levels();
  const ValueRange& default_range =
      document.is_blending_channels() ? defaults.channels[document.selected_channel].range : defaults.range;
  const Histograms empty_histograms{range, {{0}}};
  const MeasurementResults& results = shown.measurements;
  const bool is_current = results.histograms && shown.request.source == document.source;
  const bool is_logarithmic = is_current && results.log_histograms;
  draw_levels_editor(is_logarithmic ? *results.log_histograms
                     : is_current   ? *results.histograms
                                    : empty_histograms,
                     range, default_range, is_logarithmic);
  begin_row("Window", get_view_field("range").help);
  draw_range_fields("Window", range);
  draw_level_presets(document, default_range);
}

void draw_ramp(ImDrawList& list, ColourMap map, glm::vec2 right_middle) {
  constexpr int bands = 14;
  const glm::vec2 band = scale_size(4, 10);
  for (int i = 0; i < bands; ++i) {
    const glm::vec2 begin = glm::round(right_middle) - band * glm::vec2(bands - i, 0.5F);
    const ImU32 from = pack_colour(to_rgba(map_colour(map, 1.0 * i / bands)));
    const ImU32 to = pack_colour(to_rgba(map_colour(map, (i + 1.0) / bands)));
    list.AddRectFilledMultiColor(begin, begin + band, from, to, to, from);
  }
}

void draw_colour_map_choice(View& view) {
  begin_row(get_view_field("colormap").label, get_view_field("colormap").help);
  ImDrawList& panel = *ImGui::GetWindowDrawList();
  const glm::vec2 ramp_end = glm::vec2(ImGui::GetCursorScreenPos()) +
                             glm::vec2(ImGui::GetContentRegionAvail().x - scale_size(28), ImGui::GetFrameHeight() / 2);
  if (begin_dropdown("Colour map", to_display_name(to_name(view.colour_map)))) {
    for (const std::string_view name : get_names(ColourMap{})) {
      const auto map = parse_name<ColourMap>(name);
      if (draw_list_item(to_display_name(name), map == view.colour_map)) view.colour_map = map;
      const glm::vec2 end = ImGui::GetItemRectMax();
      draw_ramp(*ImGui::GetWindowDrawList(), map, {end.x - scale_size(8), (ImGui::GetItemRectMin().y + end.y) / 2});
    }
    ImGui::EndCombo();
  }
  draw_ramp(panel, view.colour_map, ramp_end);
}

void draw_advanced_display_settings(Document& document) {
  View& view = document.get_view();
  const bool is_hdr = document.get_header().is_linear_light;
  if (!is_hdr) draw_view_slider(document, "gamma", &View::gamma, 0.2, 5, "", SliderScale::quadratic);
  if (!is_hdr) draw_view_slider(document, "exposure", &View::exposure, -10, 10, "EV");
  const ValueRange& defaults = document.defaults.view.range;
  const double max_range = std::max({(defaults.high - defaults.low) / 2, 10 * document.noise, view.removed_range});
  draw_view_slider(document, "removed-range", &View::removed_range, 0, max_range, view.removed_range == 0 ? "auto" : "",
                   SliderScale::quadratic);
  begin_row(get_view_field("nan-color").label, get_view_field("nan-color").help);
  draw_colour_picker("nan", view.nan_colour);
  begin_row(get_view_field("background").label, get_view_field("background").help);
  draw_colour_picker("background", view.background);
}

}  // namespace

void draw_display_panel(Document& document, const PreviewFrame& shown) {
  const Header& header = document.get_header();
  View& view = document.get_view();
  if (header.count_signal_channels() > 1) draw_channel_choice(document);
  if (document.is_blending_channels()) draw_channel_list(document);
  draw_levels(document, shown);

  const bool is_magnitude = header.kind == ChannelKind::vector && view.vector_mode == VectorMode::magnitude;
  if (view.channel || header.kind == ChannelKind::grey || is_magnitude) draw_colour_map_choice(view);
  if (header.is_linear_light) {
    draw_view_slider(document, "exposure", &View::exposure, -10, 10, "EV");
    draw_view_slider(document, "gamma", &View::gamma, 0.2, 5, "", SliderScale::quadratic);
  }
  begin_row("");
  draw_view_toggle("invert", view.invert);
  if (header.is_linear_light || view.maps_tones) {
    ImGui::SameLine(0, scale_size(8));
    draw_view_toggle("tone-map", view.maps_tones);
  }
  if (header.kind == ChannelKind::vector) {
    ImGui::SameLine(0, scale_size(16));
    draw_view_toggle("show-arrows", view.show_arrows);
  }
  if (draw_subsection_header("More display settings")) draw_advanced_display_settings(document);
}

}  // namespace clearslice::viewer
