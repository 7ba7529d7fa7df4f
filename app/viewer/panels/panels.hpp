#pragma once

#include "app/session/session.hpp"
#include "app/viewer/platform/window_info.hpp"
#include "app/viewer/widgets/containers.hpp"

// The fixed panels of the window, one per source file. Each function draws its panel and applies the user's input.
namespace clearslice::viewer {

void draw_menu_bar(Session& session, Area area, bool hides_names);
void draw_status_bar(Session& session, const Area& area, const WindowInfo& window_info);
void draw_notice_stack(Notices& notices, bool has_modal, const Area& canvas);
void draw_welcome_panel(Session& session, const Area& area);

// These panels require an active document.
void draw_tool_bar(Session& session, const Area& area);
void draw_time_bar(Session& session, const Area& area);
void draw_measure_panel(Session& session, const Area& area);
void draw_plots_panel(Session& session);  // the right part of the measure panel
// Returns the area of the Layers section, on which dropped files become layers.
Area draw_side_bar(Session& session, const Area& area, const WindowInfo& window_info);

// The sections of the side bar.
void draw_filter_panel(Session& session, bool hides_names);
void draw_display_panel(Document& document, const PreviewFrame& shown);
void draw_layers_panel(Session& session, bool hides_names);
void draw_threshold_panel(Session& session);
void draw_region_panel(Session& session);
void draw_annotations_panel(Session& session);
void draw_bookmarks_panel(Session& session);
void draw_noise_plots(const ChannelNoise& noise, const ValueRange& range);  // a part of the filter panel
void draw_planes_panel(Session& session);
void draw_volume_panel(Document& document, const PreviewFrame& shown);
void draw_overlays_panel(View& view, const Header& header);
void draw_data_panel(Session& session, bool hides_names);
void draw_device_panel(Session& session, const WindowInfo& window_info);

}  // namespace clearslice::viewer
