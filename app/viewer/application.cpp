#include "app/viewer/application.hpp"

#include <algorithm>

#include "app/session/document_loader.hpp"
#include "app/viewer/panels/action_controls.hpp"
#include "app/viewer/panels/panels.hpp"
#include "app/viewer/panes/pane_overlays.hpp"
#include "app/viewer/panes/pane_popups.hpp"

namespace clearslice::viewer {
namespace {

using std::chrono::milliseconds;

// ImGui needs up to two further frames to show the effect of an input event.
constexpr int stable_frame_threshold = 3;
// A preview render that finishes within this timeout is shown in the UI frame that requested it.
constexpr milliseconds preview_timeout(6);

// Returns the UI scale at which a capture of `size` pixels has the layout of a window of at least 1280 x 720.
float compute_capture_scale(glm::vec2 size) { return std::min(size.x / 1280, size.y / 720); }

}  // namespace

Application::Application(Session& session, WindowOptions options)
    : session_(session),
      preview_(session.services.preview),
      options_(std::move(options)),
      window_(options_.size),
      report_(options_.state_file.empty() ? std::nullopt : std::optional(StateReport(options_.state_file))),
      gui_(window_, report_ ? &report_->get_widget_rects() : nullptr),
      target_(session.services.notices, options_.injected_sharing_error) {}

// Waits for the render thread, which may still be writing to `target_`.
Application::~Application() {
  preview_.cancel_stale_render({});
  receive_preview_frame(std::chrono::hours(1));
}

void Application::run() {
  while (!session_.interaction.should_quit) {
    if (run_frame()) window_.present();
    const bool is_stable = stable_frame_count_ >= stable_frame_threshold;
    std::optional<Clock::time_point> deadline = session_deadline_;
    if (tooltip_deadline_ && (!deadline || tooltip_deadline_ < deadline)) deadline = tooltip_deadline_;
    if (!is_stable || session_.interaction.should_quit) deadline = Clock::now();
    if (report_) report_->write(session_, get_window_info(), canvas_origin_, is_stable, !deadline);
    DisplayConnection::wait_for_events(
        deadline ? std::optional(std::chrono::duration<double>(*deadline - Clock::now()).count()) : std::nullopt);
  }
}

bool Application::run_frame() {
  process_events();
  if (Rect{{0, 0}, window_.get_framebuffer_size()}.empty()) {
    receive_preview_frame({});
    session_deadline_.reset();
    tooltip_deadline_.reset();
    stable_frame_count_ = stable_frame_threshold;
    return false;
  }

  const std::optional<WindowCapture>& capture = session_.interaction.prompts.capture;
  is_capturing_ =
      capture && (is_capturing_ || (preview_.is_idle(session_.make_render_request()) && !ImGui::IsAnyItemActive()));
  const float scale = options_.scale.value_or(window_.get_content_scale()) *
                      static_cast<float>(session_.services.preferences.text_scale);
  gui_.begin_frame(is_capturing_ ? compute_capture_scale(capture->size) : scale,
                   is_capturing_ ? std::optional(capture->size) : std::nullopt);
  handle_keys(session_);
  const Area canvas = lay_out_panels();
  if (!is_capturing_) {
    draw_notice_stack(session_.services.notices, session_.interaction.prompts.has_modal(), canvas);
    dialogs_.draw(session_, get_window_info());
  }
  if (session_.interaction.clipboard)
    ImGui::SetClipboardText(std::exchange(session_.interaction.clipboard, std::nullopt)->c_str());
  if (std::optional<std::string> png = std::exchange(session_.interaction.clipboard_png, std::nullopt)) {
    session_.services.notices.try_run([&] {
      image_clipboard_.set_png(std::move(*png));
      session_.services.notices.add_info("Copied the picture");
    });
    needs_redraw_ = true;
  }
  window_.set_title(session_.documents.get_active() ? session_.get_document().get_title() + " – Clearslice"
                                                    : "Clearslice");

  const bool is_changing = gui_.end_frame() || needs_redraw_;
  needs_redraw_ = false;
  stable_frame_count_ = is_changing || (Gui::has_input() && !is_capturing_)
                            ? 0
                            : std::min(stable_frame_count_ + 1, stable_frame_threshold);
  if (is_capturing_) {
    finish_capture(is_changing);
    return false;
  }
  if (is_changing) draw_window(window_.get_framebuffer_size());
  if (undrawn_request_time_) frame_time_ = Clock::now() - *std::exchange(undrawn_request_time_, std::nullopt);
  return is_changing;
}

void Application::process_events() {
  if (tooltip_deadline_ <= Clock::now()) tooltip_deadline_.reset();
  if (Gui::has_input() && !is_capturing_) {
    tooltip_deadline_ = Clock::now() + milliseconds(600);
    stable_frame_count_ = 0;
  }
  if (window_.take_close_request()) session_.request_quit();
  if (auto dropped = window_.take_dropped_paths(); !dropped.empty()) {
    const glm::vec2 position = window_.get_cursor_position();
    const auto& document = session_.documents.get_active();
    const bool is_layer = document && position == glm::clamp(position, layer_drop_area_.begin, layer_drop_area_.end);
    is_layer ? add_layers(session_.services, document, dropped) : open_dropped_paths(session_, dropped);
  }

  const std::size_t completed_count = session_.services.task_queue.get_completed_count();
  session_deadline_ = session_.update(ImGui::IsAnyItemActive());
  needs_redraw_ |=
      window_.take_redraw_request() || session_.services.task_queue.get_completed_count() != completed_count;

  const auto& device = preview_.get_device();
  if (device && !preview_.is_starting() && std::exchange(options_.follows_gl_device, false) && device->cuda_index) {
    const std::optional<int> gl_device = cuda::get_gl_context_device();
    if (gl_device && gl_device != device->cuda_index) preview_.set_device({DeviceChoice::Kind::automatic, gl_device});
  }
}

// Returns the canvas area. Panels that modify the view run before the canvas, and the status bar, which reads the
// rendered frame, runs after it.
Area Application::lay_out_panels() {
  Area area{{0, 0}, ImGui::GetIO().DisplaySize};
  const Area status = area.cut_bottom(scale_size(28));
  draw_menu_bar(session_, area.cut_top(scale_size(38)), get_window_info().hides_names);
  if (const auto& document = session_.documents.get_active()) {
    layer_drop_area_ = draw_side_bar(session_, area.cut_right(scale_size(332)), get_window_info());
    draw_tool_bar(session_, area.cut_top(scale_size(38)));
    if (session_.interaction.shows_measurements)
      draw_measure_panel(session_, area.cut_bottom(std::min(scale_size(210), std::floor(area.size().y / 2))));
    if (document->get_header().frame_count > 1) draw_time_bar(session_, area.cut_bottom(scale_size(38)));
    draw_canvas(area);
  } else {
    draw_welcome_panel(session_, area);
    update_preview();
  }
  draw_status_bar(session_, status, get_window_info());
  return area;
}

void Application::draw_canvas(const Area& area) {
  const FixedWindow surface("canvas", area, 0, {0, 0});
  const CanvasSpace space(area);
  canvas_origin_ = space.corner;
  session_.interaction.canvas_size = space.size;
  session_.interaction.canvas_scale = ImGui::GetStyle().FontScaleDpi * space.ratio;
  pane_input_.handle_mouse(session_, space);
  draw_pane_popups(session_);
  update_preview();
  draw_pane_overlays(session_, pane_input_, space);
}

void Application::update_preview() {
  receive_preview_frame({});
  const PreviewRequest request = session_.make_render_request();
  if (!preview_.needs_render(request)) return preview_.cancel_stale_render(request);
  preview_request_time_ = Clock::now();
  preview_.start_render(request, target_.acquire(request.size, preview_.get_device()->cuda_index));
  receive_preview_frame(preview_timeout);
}

void Application::receive_preview_frame(Clock::duration timeout) {
  if (!preview_.wait_for_frame(timeout)) return;
  if (!preview_.get_frame().dirty_rects.empty()) {
    needs_redraw_ = true;
    undrawn_request_time_ = preview_request_time_;
  }
  stable_frame_count_ = 0;
  if (!target_.release(preview_.get_frame()) && preview_.get_device())
    preview_.set_device(preview_.get_device_choice());
}

void Application::draw_window(glm::ivec2 size) {
  const ImColor gap(colours::panel);
  target_.draw(preview_.get_frame(), canvas_origin_, size, to_rgba({gap.Value.x, gap.Value.y, gap.Value.z}));
  Gui::draw();
}

void Application::finish_capture(bool is_changing) {
  if (is_changing || !preview_.is_idle(session_.make_render_request())) return;
  const WindowCapture capture = *std::exchange(session_.interaction.prompts.capture, std::nullopt);
  session_.services.notices.try_run([&] {
    const OffscreenFramebuffer offscreen(capture.size);
    draw_window(capture.size);
    capture.accept(std::make_shared<Image>(offscreen.read()));
  });
  is_capturing_ = false;
  needs_redraw_ = true;
  stable_frame_count_ = 0;
}

WindowInfo Application::get_window_info() const {
  const auto& device = preview_.get_device();
  const bool has_transport = target_.is_shared() || !target_.get_sharing_error().empty();
  const char* const transport = !device || !has_transport ? "" : target_.is_shared() ? "shared PBO" : "host copy";
  return {window_.get_renderer_name(), transport, target_.get_sharing_error(), frame_time_,
          is_capturing_ && session_.interaction.prompts.capture && !session_.interaction.prompts.capture->shows_names};
}

}  // namespace clearslice::viewer
