#include "app/viewer/platform/gui.hpp"

#include <imgui_impl_glfw.h>
#include <imgui_impl_opengl3.h>
#include <imgui_internal.h>
#include <implot.h>

#include <string_view>
#include <utility>

#include <algorithm>
#include <cmath>
#include <vector>
#include "app/viewer/widgets/theme.hpp"

namespace clearslice::viewer {
namespace {

// Returns the first event to defer to the next frame: the first modifier change after a non-modifier event. ImGui
// exposes only the final modifier state of a frame, so a slow frame would otherwise read Ctrl+O as O.
const ImGuiInputEvent* find_first_deferred_event(const ImVector<ImGuiInputEvent>& events) {
  const auto is_modifier = [](const ImGuiInputEvent& event) {
    return event.Type == ImGuiInputEventType_Key &&
           (event.Key.Key & ImGuiMod_Mask_ || ImGui::IsLRModKey(event.Key.Key));
  };
  return std::find_if(std::ranges::find_if_not(events, is_modifier), events.end(), is_modifier);
}

}  // namespace

Gui::Gui(const Window& window, WidgetRects* widget_rects) : widget_rects_(widget_rects) {
  ImGui::CreateContext();
  ImPlot::CreateContext();
  ImGuiIO& io = ImGui::GetIO();
  io.IniFilename = nullptr;
  io.UserData = widget_rects;
  io.ConfigInputTextCursorBlink = false;  // blinking requires redraws while idle
  io.ConfigDebugHighlightIdConflicts = false;
  ImGuiContext& context = *ImGui::GetCurrentContext();
  context.ConfigNavWindowingKeyNext = context.ConfigNavWindowingKeyPrev = ImGuiKey_None;  // frees Ctrl+Tab
  load_fonts();
  ImGui_ImplGlfw_InitForOpenGL(window.get_handle(), true);
  ImGui_ImplOpenGL3_Init("#version 330 core");
}

Gui::~Gui() {
  ImGui_ImplOpenGL3_Shutdown();
  ImGui_ImplGlfw_Shutdown();
  ImPlot::DestroyContext();
  ImGui::DestroyContext();
}

bool Gui::has_input() { return !ImGui::GetCurrentContext()->InputEventsQueue.empty(); }

void Gui::begin_frame(float scale, std::optional<glm::ivec2> offscreen_size) {
  if (std::exchange(scale_, scale) != scale) apply_theme(scale);
  if (widget_rects_) widget_rects_->clear();
  ImGui_ImplOpenGL3_NewFrame();
  ImGui_ImplGlfw_NewFrame();
  ImGuiIO& io = ImGui::GetIO();
  ImVector<ImGuiInputEvent>& events = ImGui::GetCurrentContext()->InputEventsQueue;
  const std::vector deferred_events(offscreen_size ? std::as_const(events).begin() : find_first_deferred_event(events),
                                    std::as_const(events).end());
  events.shrink(events.size() - static_cast<int>(deferred_events.size()));
  if (offscreen_size) {
    if (!saved_cursor_) saved_cursor_ = io.MousePos;
    io.DisplaySize = glm::vec2(*offscreen_size);
    io.DisplayFramebufferScale = {1, 1};
    io.ClearInputKeys();
    io.ClearInputMouse();
  } else if (saved_cursor_) {
    io.MousePos = *std::exchange(saved_cursor_, std::nullopt);
  }
  ImGui::NewFrame();
  for (const ImGuiInputEvent& event : deferred_events) events.push_back(event);
}

bool Gui::end_frame() {
  ImGuiContext& context = *ImGui::GetCurrentContext();
  context.DimBgRatio = std::ceil(context.DimBgRatio);  // skips the ten-frame dialog fade-in
  ImGui::Render();
  std::size_t hash = 0;
  for (const ImDrawList* list : ImGui::GetDrawData()->CmdLists) {
    const std::string_view bytes(reinterpret_cast<const char*>(list->VtxBuffer.Data), list->VtxBuffer.size_in_bytes());
    hash = hash * 31 + std::hash<std::string_view>{}(bytes);
  }
  return std::exchange(previous_hash_, hash) != hash;
}

void Gui::draw() { ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData()); }

}  // namespace clearslice::viewer
