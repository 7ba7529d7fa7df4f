#include "app/session/actions.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>

#include "app/session/auto_tuning.hpp"
#include "app/session/document_loader.hpp"
#include "app/session/figure_export.hpp"
#include "app/session/file_saver.hpp"
#include "app/session/workspace_actions.hpp"
#include "core/render/extent.hpp"
#include "core/render/navigation.hpp"

namespace clearslice {
namespace {

View& get_view(const Session& session) { return session.get_document().get_view(); }
const Header& get_header(const Session& session) { return session.get_document().get_header(); }

bool has_document(const Session& session) { return session.documents.get_active() != nullptr; }
bool has_file(const Session& session) { return has_document(session) && !session.get_document().is_sample(); }
bool has_filter(const Session& session) { return has_document(session) && session.get_document().settings.filter; }
bool has_volume(const Session& session) { return has_document(session) && get_header(session).is_volume(); }
bool has_frames(const Session& session) { return has_document(session) && get_header(session).frame_count > 1; }
bool has_multiple_documents(const Session& session) { return session.documents.size() > 1; }

template <Dialog dialog>
void show_dialog(Session& session) {
  session.interaction.prompts.dialog = dialog;
}

template <auto member>
void cycle_choice(Session& session) {
  auto& value = get_view(session).*member;
  value = static_cast<std::remove_reference_t<decltype(value)>>((static_cast<std::size_t>(value) + 1) %
                                                                get_names(value).size());
}

template <int step>
void cycle_document(Session& session) {
  const auto& documents = session.documents.get_all();
  const auto count = std::ssize(documents);
  const auto index = std::ranges::find(documents, session.documents.get_active()) - documents.begin();
  session.activate_document(documents[(index + step + count) % count]);
}

PaneId get_keyboard_pane(const Session& session) {
  const bool is_single_pane = get_view(session).layout == Layout::single || !get_header(session).is_volume();
  return is_single_pane ? get_view(session).main_pane : session.interaction.current_pane;
}

template <int steps>
void step_slice(Session& session) {
  const PaneId id = get_keyboard_pane(session);
  step_slices(get_view(session), get_header(session), id == PaneId::volume ? session.interaction.current_pane : id,
              steps);
}

template <int step>
void step_frame(Session& session) {
  if (!has_frames(session)) return step_slice<step>(session);
  int& frame = get_view(session).frame;
  const int count = get_header(session).frame_count;
  frame = (frame + step + count) % count;
}

template <int step>
void step_zoom(Session& session) {
  if (const std::optional<Pane> pane = find_keyboard_pane(session); pane && !pane->rows)
    zoom_pane(get_view(session), get_header(session), *pane, pane->rect.get_centre(), step > 0 ? 1.25 : 0.8);
}

void zoom_to_voxels(Session& session) {
  const Header& header = get_header(session);
  if (const std::optional<Pane> pane = find_keyboard_pane(session); pane && pane->id != PaneId::volume) {
    zoom_pane(get_view(session), header, *pane, pane->rect.get_centre(),
              pane->plane.pixel_size / get_min_spacing_in_plane(header, pane->plane));
  }
}

void toggle_pin(Session& session) {
  Settings& settings = session.get_document().settings;
  settings.pinned = settings.pinned ? std::nullopt : settings.filter;
  if (!settings.pinned) return;
  if (settings.view.compare == CompareMode::after || settings.view.compare == CompareMode::before)
    settings.view.compare = CompareMode::split;
  session.services.notices.add_info(
      "Pinned. Change the method or its settings to compare; hold J for the pinned result");
}

void add_bookmark(Session& session) {
  View& view = get_view(session);
  std::string name;
  for (std::size_t number = 1; name.empty() || std::ranges::contains(view.bookmarks, name, &Bookmark::name); ++number)
    name = std::format("Bookmark {}", number);
  view.bookmarks.push_back({name, view.frame, view.crosshair, view.axes, view.panes});
}

void toggle_overlays(Session& session) { set_overlays_visible(get_view(session), !has_overlays(get_view(session))); }

void delete_measurement(Session& session) {
  std::vector<Measurement>& measurements = get_view(session).measurements;
  measurements.erase(measurements.begin() + static_cast<std::ptrdiff_t>(*session.get_document().selected_measurement));
  session.get_document().selected_measurement = measurements.size() - 1;
}

void toggle_threshold(Session& session) {
  Document& document = session.get_document();
  View& view = document.get_view();
  if (view.threshold) return view.threshold.reset();
  view.threshold_channel =
      std::min(document.get_levels_channel().value_or(0), get_header(session).count_signal_channels() - 1);
  view.threshold = std::midpoint(document.get_levels().low, document.get_levels().high);
  document.is_otsu_pending = true;
}

void cancel_interaction(Session& session) {
  session.interaction.select_tool(Tool::navigate);
  session.services.notices.dismiss_all();
}

template <Tool selected>
Action make_tool_action(const char* id, const char* label, const char* keys, const char* help = "") {
  return {id,
          label,
          keys,
          selected == Tool::three_points || selected == Tool::cuboid || selected == Tool::sphere ? has_volume
                                                                                                 : has_document,
          [](Session& s) { s.interaction.select_tool(selected); },
          [](const Session& s) { return s.interaction.tool == selected; },
          help};
}

template <Layout selected>
Action make_layout_action(const char* id, const char* label, const char* keys) {
  return {id,
          label,
          keys,
          has_volume,
          [](Session& s) { get_view(s).layout = selected; },
          [](const Session& s) { return get_view(s).layout == selected; }};
}

Action make_repeating_action(Action action) {
  action.key_mode = KeyMode::repeats;
  return action;
}

std::vector<ActionGroup> make_file_menu() {
  return {{"File",
           {{"open", "Open…", "Ctrl+O", nullptr, [](Session& s) { prompt_and_open(s, FilePrompt::Kind::open); }},
            {"open-folder", "Open folder…", "Ctrl+Shift+O", nullptr,
             [](Session& s) { prompt_and_open(s, FilePrompt::Kind::open_directory); }},
            {"add-layer", "Add a layer…", "Ctrl+L", has_document, prompt_for_layer, nullptr,
             "Draws a second scan, a map or a segmentation over the data"},
            {"sample", "Open the sample", "", nullptr, [](Session& s) { open_path(s, default_sample); }},
            {"metadata", "Metadata…", "Ctrl+I", has_document, show_dialog<Dialog::metadata>},
            {"read-as", "Axes and voxel size…", "", has_file, prompt_for_read_options, nullptr,
             "Reads the file again, with axes or a voxel size of your own"}}},
          {"File",
           {{"save", "Save filtered data…", "Ctrl+S", has_filter, save_filtered_data, nullptr,
             "Filters all of the data, and saves it"},
            {"save-workspace", "Save workspace…", "Ctrl+Shift+S", has_document,
             [](Session& s) { prompt_and_save_workspace(s, s.documents.get_active()); }}}},
          {"File",
           {{"screenshot", "Screenshot", "F12", has_document, save_screenshot},
            {"export", "Export picture…", "Ctrl+E", has_document, show_dialog<Dialog::export_figure>, nullptr,
             "A figure of any size, a plane's values, or a sweep"}}},
          {"File",
           {{"next-file", "Next file", "Ctrl+Tab", has_multiple_documents, cycle_document<1>},
            {"close", "Close", "Ctrl+W", has_document, [](Session& s) { s.request_close(s.documents.get_active()); }},
            {.id = "quit",
             .label = "Quit",
             .keys = "Ctrl+Q",
             .run = [](Session& s) { s.request_quit(); },
             .key_mode = KeyMode::always}}}};
}

std::vector<ActionGroup> make_edit_menu() {
  return {
      {"Edit",
       {make_repeating_action({"undo", "Undo", "Ctrl+Z",
                               [](const Session& s) { return has_document(s) && s.get_document().history.can_undo(); },
                               [](Session& s) { s.get_document().undo(); }}),
        make_repeating_action({"redo", "Redo", "Ctrl+Shift+Z Ctrl+Y",
                               [](const Session& s) { return has_document(s) && s.get_document().history.can_redo(); },
                               [](Session& s) { s.get_document().redo(); }})}},
      {"Edit",
       {{"copy-picture", "Copy picture", "Ctrl+C", has_document, copy_picture},
        {"copy-command", "Copy as command", "Ctrl+Shift+C", has_filter, copy_command},
        {"delete", "Delete measurement", "Delete",
         [](const Session& s) { return has_document(s) && s.get_document().get_selected_measurement(); },
         delete_measurement}}},
      {"Edit", {{"preferences", "Preferences…", "", nullptr, show_dialog<Dialog::preferences>}}}};
}

std::vector<ActionGroup> make_view_menu() {
  return {
      {"View",
       {make_layout_action<Layout::single>("single", "One pane", "1"),
        make_layout_action<Layout::grid>("2x2", "Two by two", "2"),
        make_layout_action<Layout::one_and_three>("1+3", "One large, three small", "3"),
        make_layout_action<Layout::row>("row", "Three in a row", "4")}},
      {"View",
       {{"fit", "Fit to the panes", "F", has_document, [](Session& s) { fit_panes(get_view(s), get_header(s)); }},
        {"zoom-in", "Zoom in", "+ =", has_document, step_zoom<1>},
        {"zoom-out", "Zoom out", "-", has_document, step_zoom<-1>},
        {"actual-size", "One pixel for each voxel", "0", has_document, zoom_to_voxels},
        {"bookmark", "Add a bookmark", "Ctrl+B", has_document, add_bookmark},
        {"align-planes", "Align with the stored slices", "Shift+R", has_volume,
         [](Session& s) { align_planes_with_grid(get_view(s), get_header(s)); }},
        {"reset-planes", "Reset the planes", "R", has_volume,
         [](Session& s) { set_plane_angles(get_view(s), get_header(s), glm::dvec3(0)); }}}},
      {"View",
       {{"compare", "Next comparison", "C", has_filter, cycle_choice<&View::compare>},
        {"interpolation", "Next interpolation", "N", has_document, cycle_choice<&View::interpolation>},
        {"invert", "Invert", "I", has_document, [](Session& s) { get_view(s).invert ^= true; },
         [](const Session& s) { return get_view(s).invert; }},
        {"overlays", "Hide or show overlays", "H", has_document, toggle_overlays},
        {"link-tabs", "Link the tabs", "", nullptr, [](Session& s) { s.interaction.links_tabs ^= true; },
         [](const Session& s) { return s.interaction.links_tabs; },
         "Keeps the crosshair and the zoom when you change tabs"},
        {"play", "Play", "Space", has_frames, [](Session& s) { s.interaction.is_playing ^= true; },
         [](const Session& s) { return s.interaction.is_playing; }}}},
      {"",
       {make_repeating_action({"next-slice", "Next slice", "Up", has_volume, step_slice<1>}),
        make_repeating_action({"previous-slice", "Previous slice", "Down", has_volume, step_slice<-1>}),
        make_repeating_action({"ten-on", "Ten slices on", "PageUp", has_volume, step_slice<10>}),
        make_repeating_action({"ten-back", "Ten slices back", "PageDown", has_volume, step_slice<-10>}),
        make_repeating_action({"next-frame", "Next time point or slice", "Right", has_document, step_frame<1>}),
        make_repeating_action({"previous-frame", "Previous time point or slice", "Left", has_document, step_frame<-1>}),
        {"escape", "Leave the tool, dismiss notices", "Escape", nullptr, cancel_interaction},
        {"previous-file", "Previous file", "Ctrl+Shift+Tab", has_multiple_documents, cycle_document<-1>}}}};
}

std::vector<ActionGroup> make_other_menus() {
  return {
      {"Filter",
       {{"auto", "Auto", "A", has_document, [](Session& s) { tune_filter(s.services, s.documents.get_active()); },
         nullptr, "Measures the noise, and chooses the three sigmas for it"},
        make_tool_action<Tool::flat_region>("flat-region", "Auto from a flat region", "Shift+A",
                                            "Like Auto, with the noise measured in a region that you mark"),
        {"pin", "Pin this result", "K", has_filter, toggle_pin,
         [](const Session& s) { return s.get_document().settings.pinned.has_value(); },
         "Keeps this result in place of the original, to compare other settings with it"},
        {"contact-sheet", "Contact sheet…", "G", has_filter, show_dialog<Dialog::contact_sheet>, nullptr,
         "A grid of settings around these, to choose from by eye"}}},
      {"Filter",
       {{"load-preset", "Load preset…", "", has_document, prompt_and_load_preset},
        {"save-preset", "Save preset…", "", has_filter, prompt_and_save_preset},
        {"reference", "Clean reference…", "", has_document, prompt_for_reference, nullptr,
         "Opens the same data without noise, for PSNR and SSIM"}}},
      {"Tools",
       {make_tool_action<Tool::navigate>("navigate", "Crosshair", "V"),
        make_tool_action<Tool::levels>("levels", "Window and level", "W"),
        make_tool_action<Tool::three_points>("three-points", "Plane through three points", "P"),
        make_tool_action<Tool::crop>("crop", "Crop", "X",
                                     "Limits denoising, statistics, the 3D pane and saving to a box"),
        make_tool_action<Tool::curve>("curve", "Curved slice", "U", "Straightens the data along points that you click"),
        {"threshold", "Threshold", "T", has_document, toggle_threshold,
         [](const Session& s) { return get_view(s).threshold.has_value(); },
         "Tints the voxels above a level, and measures their volume"}}},
      {"Tools",
       {make_tool_action<Tool::line>("line", "Distance and profile", "L"),
        make_tool_action<Tool::box>("box", "Box region", "B"),
        make_tool_action<Tool::ellipse>("ellipse", "Ellipse region", "E"),
        make_tool_action<Tool::cuboid>("cuboid", "Cuboid region", "Shift+B"),
        make_tool_action<Tool::sphere>("sphere", "Sphere region", "Shift+E"),
        make_tool_action<Tool::angle>("angle", "Angle", "Shift+L"),
        {"measurements", "Measurements and plots", "M", has_document,
         [](Session& s) { s.interaction.shows_measurements ^= true; },
         [](const Session& s) { return s.interaction.shows_measurements; }}}},
      {"Tools",
       {make_tool_action<Tool::inset>("inset", "Zoom inset", "Z", "Magnifies a box in a corner of the pane"),
        make_tool_action<Tool::arrow>("arrow", "Arrow", "D"),
        make_tool_action<Tool::text>("text", "Text label", "Shift+T")}},
      {"Help",
       {{"keys", "Keys and mouse", "? F1", nullptr, show_dialog<Dialog::keys>},
        {"devices", "Devices and version", "", nullptr, show_dialog<Dialog::devices>}}}};
}

}  // namespace

std::optional<Pane> find_keyboard_pane(const Session& session) {
  const std::vector<Pane> panes = lay_out_request(session.make_render_request());
  const auto pane = std::ranges::find(panes, get_keyboard_pane(session), &Pane::id);
  return pane == panes.end() ? std::nullopt : std::optional(*pane);
}

std::span<const ActionGroup> get_action_groups() {
  static const auto table = std::array{make_file_menu(), make_edit_menu(), make_view_menu(), make_other_menus()} |
                            std::views::join | std::ranges::to<std::vector>();
  return table;
}

const Action& find_action(std::string_view id) {
  for (const ActionGroup& group : get_action_groups()) {
    if (const auto match = std::ranges::find(group.actions, id, &Action::id); match != group.actions.end())
      return *match;
  }
  throw Error("unknown action id '{}'", id);
}

bool is_enabled(const Session& session, const Action& action) {
  return !action.is_enabled || action.is_enabled(session);
}

bool is_checked(const Session& session, const Action& action) {
  return action.is_checked && is_enabled(session, action) && action.is_checked(session);
}

void run_action(Session& session, const Action& action) {
  if (is_enabled(session, action)) session.services.notices.try_run([&] { action.run(session); });
}

}  // namespace clearslice
