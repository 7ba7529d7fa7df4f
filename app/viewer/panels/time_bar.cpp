#include <algorithm>
#include <format>

#include "app/session/number_format.hpp"
#include "app/viewer/panels/action_controls.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/widgets/controls.hpp"
#include "app/viewer/widgets/slider.hpp"

namespace clearslice::viewer {

void draw_time_bar(Session& session, const Area& area) {
  const FixedWindow surface("time", area, colours::panel, compute_bar_padding(area));
  const Header& header = session.get_document().get_header();
  int& frame = session.get_document().get_view().frame;
  draw_action_icon(session, "play", session.interaction.is_playing ? Icon::pause : Icon::play);

  ImGui::SameLine();
  const std::string seconds =
      header.seconds_per_frame > 0 ? format_quantity(frame * header.seconds_per_frame, "s") : "";
  const float reserved_width = scale_size(seconds.empty() ? 150 : 220);
  if (ImGui::BeginChild("frame", {-reserved_width, ImGui::GetFrameHeight()})) {
    const std::string count = std::format("/ {}", header.frame_count - 1);
    draw_slider({"Time point", "Which frame is shown, counted from 0", 0, header.frame_count - 1.0,
                 SliderScale::integer, count},
                frame, 0);
  }
  ImGui::EndChild();
  ImGui::SameLine();
  ImGui::AlignTextToFramePadding();
  draw_plain_text(seconds, colours::label);

  ImGui::SameLine();
  align_right(scale_size(118));
  draw_plain_text("Speed", colours::label);
  ImGui::SameLine();
  ImGui::SetNextItemWidth(-FLT_MIN);
  double& frame_rate = session.interaction.frames_per_second;
  if (draw_number_field("Speed", frame_rate, "fps")) frame_rate = std::clamp(frame_rate, 0.1, 120.0);
}

}  // namespace clearslice::viewer
