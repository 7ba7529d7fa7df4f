#include <algorithm>
#include <format>
#include <ranges>

#include "app/session/number_format.hpp"
#include "app/viewer/panels/action_controls.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/panels/setting_controls.hpp"
#include "app/viewer/panels/table_buttons.hpp"
#include "core/base/text.hpp"

namespace clearslice::viewer {
namespace {

const LayerField& get_layer_field(std::string_view key) { return find_field(get_layer_fields(), key); }

void draw_layer_list(Document& document, bool hides_names) {
  std::vector<LayerView>& layers = document.get_view().layers;
  std::optional<std::size_t> removed;
  for (const std::size_t i : std::views::iota(0UZ, layers.size()) | std::views::reverse) {
    ImGui::PushID(static_cast<int>(i));
    draw_toggle("", get_layer_field("visible").help, layers[i].is_visible);
    record_widget_rect(std::format("Show layer {}", i));
    ImGui::SameLine(0, 0);
    if (draw_icon_button(Icon::close, "Remove layer", "Remove the layer")) removed = i;
    ImGui::SameLine(0, scale_size(6));
    const std::string name = hides_names ? "" : std::filesystem::path(layers[i].path).filename().string();
    if (draw_list_item(std::format("{}  {}", i + 1, name), i == document.selected_layer)) document.selected_layer = i;
    ImGui::PopID();
  }
  if (removed) {
    const std::string path = layers[*removed].path;
    layers.erase(layers.begin() + static_cast<std::ptrdiff_t>(*removed));
    if (!std::ranges::contains(layers, path, &LayerView::path)) document.source->get_layers().close_layer(path);
  }
  if (!layers.empty()) document.selected_layer = std::min(document.selected_layer, layers.size() - 1);
}

void draw_layer_colours(LayerView& layer) {
  const LayerField& field = get_layer_field("colormap");
  begin_row(field.label, field.help);
  if (!begin_dropdown("Layer colours", to_display_name(field.print(layer)))) return;
  std::vector<std::string_view> names{"labels", "outlines"};
  names.append_range(get_names(ColourMap{}));
  for (const std::string_view name : names) {
    if (draw_list_item(to_display_name(name), name == field.print(layer))) field.parse(layer, name);
  }
  ImGui::EndCombo();
}

void draw_layer_values(LayerView& layer, const LayerSource& source) {
  begin_row(get_layer_field("range").label, get_layer_field("range").help);
  draw_range_fields("Layer window", layer.range);
  const LayerField& field = get_layer_field("threshold");
  const ValueRange& range = layer.range;
  const SliderInput input =
      draw_slider_input({field.label, field.help, range.low, range.high}, layer.threshold.value_or(range.low),
                        layer.threshold ? format_quantity(*layer.threshold) : "off");
  if (input.dragged_value || input.reset) layer.threshold = input.dragged_value;
  if (input.typed_text) field.parse(layer, *input.typed_text);
  if (source.header.kind != ChannelKind::separate) return;
  begin_row(get_layer_field("channel").label, get_layer_field("channel").help);
  draw_channel_dropdown("Layer channel", source.header, source.header.count_signal_channels(), layer.channel);
}

void draw_label_table(Session& session) {
  Document& document = session.get_document();
  draw_toggle("Measure labels", "The volume, mean and deviation of the data in each label", document.measures_labels);
  if (!document.measures_labels) return;
  const auto& summaries = document.label_summaries.value;
  draw_table_buttons(session, Table::labels, summaries != nullptr);
  if (!summaries) return;
  const LabelSummaries& labels = summaries->after ? *summaries->after : summaries->before;
  if (!ImGui::BeginTable("labels", 4, ImGuiTableFlags_SizingStretchSame)) return;
  const auto draw_row = [](std::initializer_list<std::string> cells, ImU32 colour) {
    for (const std::string& cell : cells) {
      ImGui::TableNextColumn();
      draw_plain_text(cell, colour);
    }
  };
  const Header& header = document.get_header();
  draw_row({"Label", get_world_unit_name(header.geometry) + (header.is_volume() ? "³" : "²"), "Mean", "SD"},
           colours::muted);
  constexpr std::size_t max_row_count = 50;
  for (const auto& [label, summary] : labels | std::views::take(max_row_count)) {
    const Summary& values = summary.channels[document.selected_channel];
    draw_row({to_text(label), format_quantity(summary.volume), format_quantity(values.mean),
              format_quantity(values.standard_deviation)},
             colours::text);
  }
  ImGui::EndTable();
  if (labels.size() > max_row_count) draw_paragraph(std::format("The CSV has all {} labels.", labels.size()));
}

}  // namespace

void draw_layers_panel(Session& session, bool hides_names) {
  Document& document = session.get_document();
  draw_action_button(session, "add-layer", "Add layer…");
  ImGui::SameLine();
  draw_plain_text("or drop a file here", colours::muted);
  draw_layer_list(document, hides_names);
  LayerView* const layer = document.get_selected_layer();
  const auto source = layer ? document.source->get_layers().find_layer(layer->path) : nullptr;
  if (!source) return;

  const LayerField& opacity = get_layer_field("opacity");
  draw_slider({opacity.label, opacity.help}, layer->opacity, source->defaults.opacity);
  draw_layer_colours(*layer);
  if (layer->style == LayerStyle::values) session.services.notices.try_run([&] { draw_layer_values(*layer, *source); });
  draw_view_choice("compare-layer", document.get_view().layer_comparison);
  if (layer->style != LayerStyle::values) draw_label_table(session);
}

}  // namespace clearslice::viewer
