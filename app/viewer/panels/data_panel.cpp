#include <format>

#include "app/session/number_format.hpp"
#include "app/viewer/panels/action_controls.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/widgets/controls.hpp"

namespace clearslice::viewer {

void draw_data_panel(Session& session, bool hides_names) {
  const Document& document = session.get_document();
  const Header& header = document.get_header();
  const auto format_axes = [&](glm::dvec3 values) {
    const std::string depth = header.is_volume() ? " × " + format_quantity(values.z) : "";
    return std::format("{} × {}{}", format_quantity(values.x), format_quantity(values.y), depth);
  };
  if (!hides_names) draw_labelled_value("File", document.get_name());
  draw_labelled_value("Format", std::format("{}, {}", document.dataset_info.format, to_name(header.encoding.type)));
  draw_labelled_value("Size", format_axes(header.size));
  draw_labelled_value("Voxel", format_axes(header.geometry.spacing * header.geometry.get_world_scale()) + " " +
                                   get_world_unit_name(header.geometry));
  if (header.channel_count > 1)
    draw_labelled_value("Channels", std::format("{}, {}", header.channel_count, to_name(header.kind)));
  if (header.frame_count > 1) draw_labelled_value("Time points", format_quantity(header.frame_count));
  if (!document.source->is_in_memory())
    draw_labelled_value("Memory", "The data stays in its file, and is read where you look");
  draw_labelled_value(document.source->is_paged() ? "Some values" : "Values",
                      format_quantity(document.statistics.min) + " to " + format_quantity(document.statistics.max));
  draw_labelled_value(
      "Noise", format_quantity(document.noise_model ? document.noise_model->compute_rms_sigma() : document.noise));
  const float width = compute_equal_width(2);
  draw_action_button(session, "read-as", "Axes and voxel size…", width);
  ImGui::SameLine();
  draw_action_button(session, "reference", "Clean reference…", width);
  draw_action_button(session, "metadata", "Metadata…", width);
}

}  // namespace clearslice::viewer
