#include <algorithm>
#include <cmath>
#include <format>

#include "app/session/auto_tuning.hpp"
#include "app/session/number_format.hpp"
#include "app/viewer/panels/action_controls.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/panels/setting_controls.hpp"
#include "app/viewer/widgets/containers.hpp"
#include "core/base/text.hpp"

namespace clearslice::viewer {
namespace {

// Edits a copy of the filter settings, which is applied to the document only if it is valid for the data.
struct FilterEditor {
  Document& document;
  FilterSettings filter = document.settings.filter.value_or(FilterSettings{.sigma_space = {{}}, .sigma_range = {0}});
  const FilterSettings& defaults = document.defaults.filter ? *document.defaults.filter : filter;
  const Header& header = document.get_header();
  bool with_z = is_filtered_along_z(filter, header);
  bool is_separate = header.count_signal_channels() > 1 && get_channel_mode(filter, header) == ChannelMode::separate;
  bool is_bilateral = filter.method == MethodKind::bilateral;
  // The index of the edited element in the per-channel sigma lists; empty if all channels share one value.
  std::optional<int> channel;
  std::optional<std::pair<const FilterField*, std::string>> typed;

  std::string_view get_value_unit() const { return header.is_hounsfield ? "HU" : ""; }

  double to_pixels(const Length& length) const { return header.geometry.to_pixels(length, with_z); }

  template <class Value>
  Value& get_entry(std::vector<Value>& values) const {
    if (values.empty()) values.emplace_back();
    if (channel) values.resize(header.count_signal_channels(), values[0]);
    return values[channel.value_or(0)];
  }

  template <class Value>
  Value get_value(std::vector<Value> values) const {
    return get_entry(values);
  }

  // `to_value` converts a slider position to a sigma.
  template <class Value, class Converter>
  SliderInput draw_sigma_slider(const char* key, std::vector<Value> FilterSettings::* member, double position,
                                double high, const std::string& value_text, const Converter& to_value) {
    const FilterField& field = get_filter_field(key);
    const SliderInput input =
        draw_slider_input({field.label, field.help, 0, high, SliderScale::quadratic}, position, value_text);
    if (input.dragged_value) get_entry(filter.*member) = to_value(*input.dragged_value);
    if (input.reset) get_entry(filter.*member) = get_value(defaults.*member);
    if (input.typed_text) typed = {&field, *input.typed_text};
    return input;
  }

  void draw_length_slider(const char* key, std::vector<Length> FilterSettings::* member, double high,
                          const char* zero) {
    const Length current = get_value(filter.*member);
    draw_sigma_slider(key, member, to_pixels(current), high, current.value == 0 ? zero : format_length_label(current),
                      [&](double dragged) {
                        const double value = dragged / to_pixels({1, current.unit});
                        return Length{round_for_span(value, value), current.unit};
                      });
  }

  void draw_sigma_range_slider() {
    const View& initial_view = document.defaults.view;
    const ValueRange range =
        channel && !initial_view.channels.empty() ? initial_view.channels[*channel].range : initial_view.range;
    const double current = get_value(filter.sigma_range);
    const bool has_default_unit = filter.is_range_relative == defaults.is_range_relative;
    const double high = std::max(filter.is_range_relative ? 10 : (range.high - range.low) / 2,
                                 has_default_unit ? 4 * get_value(defaults.sigma_range) : 0);
    const SliderInput input =
        draw_sigma_slider("sigma-range", &FilterSettings::sigma_range, current, high,
                          format_quantity(current, filter.is_range_relative ? "σ" : get_value_unit()), std::identity{});
    if (input.reset && !has_default_unit) {
      filter.sigma_range = defaults.sigma_range;
      filter.is_range_relative = defaults.is_range_relative;
    }
  }

  // Switches sigma_range between noise deviations and the data's units, by the typical deviation of `noise`.
  void convert_range_unit(const NoiseModel& noise) {
    filter.is_range_relative = !filter.is_range_relative;
    if (is_separate) filter.sigma_range.resize(noise.channels.size(), get_value(filter.sigma_range));
    for (std::size_t i = 0; i < filter.sigma_range.size(); ++i) {
      const double sigma = is_separate ? noise.channels[i].sigma : noise.compute_rms_sigma();
      double& value = filter.sigma_range[i];
      value = !filter.is_range_relative ? value * sigma : sigma > 0 ? value / sigma : 0;
      value = round_for_span(value, value);
    }
  }

  double get_noise_sigma() const {
    const NoiseModel* const noise = document.noise_model.get();
    return !noise ? 0 : is_separate ? noise->channels.at(document.selected_channel).sigma : noise->compute_rms_sigma();
  }

  void draw_noise_row() const {
    const NoiseModel* const noise = document.noise_model.get();
    begin_row("Noise", "The typical standard deviation of the noise, σ, in the data's units");
    const double sigma = get_noise_sigma();
    const char* const placeholder = document.noise_settings ? "…" : "not measured";
    draw_plain_text(!noise ? placeholder : sigma > 0 ? format_quantity(sigma, get_value_unit()) : "none found");
    if (sigma == 0) return;
    ImGui::SameLine();
    bool& is_open = *ImGui::GetStateStorage()->GetBoolRef(ImGui::GetID("shows noise plots"));
    align_right(ImGui::GetFrameHeight());
    is_open ^= draw_icon_button(Icon::chart, "Noise plots", "The noise's curve and spectrum", is_open);
    const View& initial_view = document.defaults.view;
    const int index = std::min<int>(document.selected_channel, std::ssize(noise->channels) - 1);
    if (is_open)
      draw_noise_plots(noise->channels[index],
                       initial_view.channels.empty() ? initial_view.range : initial_view.channels[index].range);
  }

  void draw_range_unit_row() {
    const std::array<std::string, 2> units{"σ", header.is_hounsfield ? "HU" : "Values"};
    begin_row("Range in");
    ImGui::BeginDisabled(get_noise_sigma() == 0 || !filter.guide.empty());
    int index = filter.is_range_relative ? 0 : 1;
    if (draw_segmented_control("Range unit", units, index, 0) && document.noise_model)
      convert_range_unit(*document.noise_model);
    show_tooltip("The unit of sigma range: the local noise deviation, or the data's values");
    ImGui::EndDisabled();
  }

  // Returns whether another method was selected.
  bool draw_method_choice() {
    const FilterField& field = get_filter_field("method");
    begin_row(field.label, field.help);
    const std::array<std::string, 2> names{"Bilateral", with_z || filter.temporal ? "BM4D" : "BM3D"};
    int index = std::to_underlying(filter.method);
    if (!draw_segmented_control(field.label, names, index, ImGui::GetContentRegionAvail().x)) return false;
    filter.method = static_cast<MethodKind>(index);
    return true;
  }

  void draw_bilateral_settings() {
    if (is_separate) {
      begin_row("Channel", "Each channel has sigmas of its own");
      draw_channel_dropdown("Filter channel", header, header.count_signal_channels(), document.selected_channel);
      channel = document.selected_channel;
    }
    draw_length_slider("sigma-space", &FilterSettings::sigma_space, with_z ? 6 : 16, "0 px");
    draw_sigma_range_slider();
    draw_range_unit_row();
    draw_length_slider("sigma-guide", &FilterSettings::sigma_guide, 3, "off");
    draw_radius_slider();
    draw_iterations_slider();
  }

  void draw_strength_slider() {
    const FilterField& field = get_filter_field("strength");
    const SliderInput input = draw_slider_input({field.label, field.help, 0, 4, SliderScale::quadratic},
                                                filter.strength, format_quantity(filter.strength));
    if (input.dragged_value || input.reset) filter.strength = input.dragged_value.value_or(1);
    if (input.typed_text) typed = {&field, *input.typed_text};
  }

  void draw_noise_sigma_field() {
    const FilterField& field = get_filter_field("noise-sigma");
    begin_row(field.label, field.help);
    const std::string text = filter.noise_sigma ? format_quantity(*filter.noise_sigma, get_value_unit()) : "";
    if (const auto input = draw_text_field(field.label, text, "estimated")) typed = {&field, *input};
  }

  static void draw_field_toggle(const char* key, bool& value) {
    draw_toggle(get_filter_field(key).label, get_filter_field(key).help, value);
  }

  void draw_radius_slider() {
    const FilterField& field = get_filter_field("radius");
    const double current =
        filter.radius ? to_pixels(*filter.radius) : compute_default_radius(to_pixels(get_value(filter.sigma_space)));
    const SliderInput input =
        draw_slider_input({field.label, field.help, 1, with_z ? 15.0 : 40.0, SliderScale::integer}, current,
                          filter.radius ? format_length_label(*filter.radius) : format_quantity(current, "auto"));
    if (input.dragged_value) filter.radius = Length{*input.dragged_value};
    const bool is_automatic = input.typed_text && normalize_keyword(*input.typed_text).ends_with("auto");
    if (input.reset || is_automatic) filter.radius.reset();
    if (input.typed_text && !is_automatic) typed = {&field, *input.typed_text};
  }

  void draw_iterations_slider() {
    const FilterField& field = get_filter_field("iterations");
    const SliderInput input = draw_slider_input({field.label, field.help, 1, 10, SliderScale::integer},
                                                filter.iterations, format_quantity(filter.iterations));
    if (input.dragged_value || input.reset) filter.iterations = static_cast<int>(input.dragged_value.value_or(1));
    if (input.typed_text) typed = {&field, *input.typed_text};
  }

  void draw_advanced_settings() {
    const auto draw_field_choice = [](const char* key, auto& value) {
      return draw_choice_row(get_filter_field(key).label, get_filter_field(key).help, value);
    };
    if (is_bilateral) draw_field_choice("shape", filter.shape);
    ChannelMode mode = get_channel_mode(filter, header);
    if (header.count_signal_channels() > 1 && draw_field_choice("channels", mode)) {
      filter.channels = mode;
      if (!filter.sigma_space.empty()) filter.sigma_space = {get_value(filter.sigma_space)};
      if (!filter.sigma_range.empty()) filter.sigma_range = {get_value(filter.sigma_range)};
      if (!filter.sigma_guide.empty()) filter.sigma_guide = {get_value(filter.sigma_guide)};
    }
    draw_field_choice("precision", filter.precision);
    if (header.is_volume()) draw_field_toggle("per-slice", filter.per_slice);
    if (const std::optional<double> value = filter.mask_value ? filter.mask_value : defaults.mask_value;
        value && is_bilateral) {
      const std::string label = std::format("Mask the value {}", format_quantity(*value));
      bool is_masked = filter.mask_value.has_value();
      if (draw_toggle(label.c_str(), get_filter_field("mask-value").help, is_masked))
        filter.mask_value = is_masked ? value : std::nullopt;
    }
    draw_noise_sigma_field();
  }

  // A single typed value applies to `channel`, and a comma-separated list to all channels. A sigma range without a unit
  // keeps the current unit.
  void apply_typed_text() {
    auto [field, input] = *typed;
    input = normalize_keyword(input);
    if (input == "off") input = "0";
    const bool is_hounsfield = input.ends_with("hu");
    if (is_hounsfield) input.resize(input.size() - 2);
    FilterSettings parsed = filter;
    if (field == &get_filter_field("noise-sigma") && !input.empty()) clear_noise_source(parsed);
    field->parse(parsed, input);
    if (!is_hounsfield) parsed.is_range_relative |= filter.is_range_relative;
    const auto merge_channel = [&](auto member) {
      if (!channel || (parsed.*member).size() != 1 || parsed.*member == filter.*member) return;
      get_entry(filter.*member) = (parsed.*member)[0];
      parsed.*member = filter.*member;
    };
    merge_channel(&FilterSettings::sigma_space);
    if (parsed.is_range_relative == filter.is_range_relative) merge_channel(&FilterSettings::sigma_range);
    merge_channel(&FilterSettings::sigma_guide);
    filter = parsed;
  }
};

// Draws the buttons that choose and clear the file `member` of the active document's filter.
void draw_path_row(Session& session, const char* key, std::filesystem::path FilterSettings::* member,
                   bool hides_names) {
  const FilterField& field = get_filter_field(key);
  const std::shared_ptr<Document> document = session.documents.get_active();
  const std::filesystem::path path = document->settings.filter.value_or(FilterSettings{}).*member;
  const auto set_path = [&session, document, member](const std::filesystem::path& chosen) {
    set_filter_path(session.services, document, member, chosen);
  };
  const std::string name = to_lower(field.label);
  begin_row(field.label, field.help);
  if (path.empty()) {
    if (draw_button(std::format("Choose {}…", name).c_str(), ImGui::GetContentRegionAvail().x))
      session.interaction.prompts.file = {.title = "Choose a " + name, .accept = set_path};
    return;
  }
  const float button_width = ImGui::GetFrameHeight();
  draw_plain_text(elide_text(hides_names ? "Set" : path.filename().string(),
                             ImGui::GetContentRegionAvail().x - button_width - scale_size(12)));
  ImGui::SameLine();
  align_right(button_width);
  const std::string clear_label = "Clear " + name;
  if (draw_icon_button(Icon::close, clear_label.c_str(), clear_label))
    session.services.notices.try_run([&] { set_path({}); });
}

void draw_scores(const Reference& reference) {
  const auto draw_score_row = [&](const char* label, const char* help, double Similarity::* member, int digits,
                                  const char* unit) {
    const auto format_score = [&](const std::optional<Similarity>& score) {
      return score ? std::format("{:.{}f}{}", *score.*member, digits, unit) : "…";
    };
    const float start = ImGui::GetCursorPosX();
    draw_plain_text(label, colours::label);
    show_tooltip(help);
    ImGui::SameLine(start + scale_size(96));
    draw_plain_text(format_score(reference.before) + "  to", colours::muted);
    ImGui::SameLine();
    draw_plain_text(format_score(reference.after));
  };
  draw_score_row("PSNR", "Of the original and of the result, against the clean reference. Higher is closer.",
                 &Similarity::psnr, 1, " dB");
  draw_score_row("SSIM", "Of the original and of the result, against the clean reference. 1 is the same.",
                 &Similarity::ssim, 3, "");
}

}  // namespace

void draw_filter_panel(Session& session, bool hides_names) {
  Document& document = session.get_document();
  const float width = compute_equal_width(3);
  const bool is_tuning = session.services.jobs.has_slot(get_tuning_slot(document));
  const std::optional<FilterSettings>& filter = document.settings.filter;
  const bool is_in_force =
      filter && (filter->method == MethodKind::bm4d ? filter->strength == 1
                                                    : document.has_auto_defaults && filter == document.defaults.filter);
  draw_action_button(session, "auto", is_tuning ? "Choosing…" : "Auto", width, is_in_force);
  ImGui::SameLine();
  draw_action_button(session, "pin", document.settings.pinned ? "Unpin" : "Pin", width - scale_size(16));
  ImGui::SameLine();
  draw_action_button(session, "contact-sheet", "Contact sheet", ImGui::GetContentRegionAvail().x);

  FilterEditor editor{document};
  const FilterSettings before = editor.filter;
  ImGui::BeginDisabled(!document.settings.filter);
  const bool has_new_method = editor.draw_method_choice();
  editor.draw_strength_slider();
  editor.draw_noise_row();
  if (document.reference) draw_scores(*document.reference);
  // The sigmas start unfolded if the user gave them.
  if (editor.is_bilateral && draw_subsection_header("Sigmas", document.defaults.filter && !document.has_auto_defaults))
    editor.draw_bilateral_settings();
  if (draw_subsection_header("More filter settings")) {
    FilterEditor::draw_field_toggle("remove-outliers", editor.filter.remove_outliers);
    if (editor.header.frame_count > 1) {
      ImGui::SameLine(0, scale_size(16));
      FilterEditor::draw_field_toggle("temporal", editor.filter.temporal);
    }
    editor.draw_advanced_settings();
    begin_row("");
    draw_action_button(session, "flat-region", "Flat region", ImGui::GetContentRegionAvail().x);
    draw_path_row(session, "noise-model", &FilterSettings::noise_model, hides_names);
    draw_path_row(session, "mask", &FilterSettings::mask, hides_names);
    if (editor.is_bilateral) draw_path_row(session, "guide", &FilterSettings::guide, hides_names);
  }
  ImGui::EndDisabled();

  session.services.notices.try_run([&] {
    if (editor.typed) editor.apply_typed_text();
    if (has_new_method) return apply_filter(session.services, session.documents.get_active(), editor.filter);
    if (editor.filter != before) document.set_filter(editor.filter);
  });
}

}  // namespace clearslice::viewer
