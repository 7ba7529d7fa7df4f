#include "app/viewer/widgets/theme.hpp"

#include <implot.h>

#include <cmath>
#include <initializer_list>
#include <span>

#include "app/viewer/widgets/embedded_files.hpp"
#include "core/annotation/font.hpp"

namespace clearslice::viewer {
namespace {

constexpr float font_height = 16;

void add_font(std::span<const unsigned char> font_data) {
  ImFontConfig config;
  config.FontDataOwnedByAtlas = false;
  ImGui::GetIO().Fonts->AddFontFromMemoryTTF(const_cast<unsigned char*>(font_data.data()),
                                             static_cast<int>(font_data.size()), font_height, &config);
}

void set_colours(ImGuiStyle& style) {
  const auto set_colour = [&](ImU32 colour, std::initializer_list<ImGuiCol> elements) {
    for (const ImGuiCol element : elements) style.Colors[element] = ImColor(colour);
  };
  set_colour(0, {ImGuiCol_ChildBg, ImGuiCol_ScrollbarBg, ImGuiCol_TableRowBg, ImGuiCol_TableHeaderBg,
                 ImGuiCol_MenuBarBg, ImGuiCol_BorderShadow});
  set_colour(colours::panel, {ImGuiCol_WindowBg});
  set_colour(colours::popup, {ImGuiCol_PopupBg});
  set_colour(colours::text, {ImGuiCol_Text, ImGuiCol_InputTextCursor});
  set_colour(colours::muted, {ImGuiCol_TextDisabled});
  set_colour(colours::line, {ImGuiCol_Separator, ImGuiCol_TableBorderLight, ImGuiCol_TableBorderStrong});
  set_colour(colours::field, {ImGuiCol_FrameBg, ImGuiCol_Button});
  set_colour(colours::hovered, {ImGuiCol_FrameBgHovered, ImGuiCol_FrameBgActive, ImGuiCol_ButtonHovered,
                                ImGuiCol_HeaderHovered, ImGuiCol_ScrollbarGrab, ImGuiCol_Border});
  set_colour(colours::pressed, {ImGuiCol_ButtonActive, ImGuiCol_HeaderActive, ImGuiCol_ScrollbarGrabHovered,
                                ImGuiCol_ScrollbarGrabActive});
  set_colour(colours::selected_background, {ImGuiCol_Header});
  set_colour(colours::accent, {ImGuiCol_CheckMark, ImGuiCol_NavCursor});
  set_colour(replace_alpha(colours::accent, 90), {ImGuiCol_TextSelectedBg});
  set_colour(IM_COL32(6, 8, 11, 150), {ImGuiCol_ModalWindowDimBg});
}

void set_plot_style() {
  ImPlotStyle& style = ImPlot::GetStyle();
  style.LineWeight = scale_size(3) / 2;
  style.PlotBorderSize = 0;
  style.PlotPadding = scale_size(2, 4);
  style.LabelPadding = scale_size(5, 3);
  style.LegendPadding = scale_size(8, 6);
  style.LegendInnerPadding = scale_size(6, 3);
  style.MajorTickLen = style.MinorTickLen = {0, 0};
  style.MinorAlpha = 0;
  style.FitPadding = {0, 0.1F};
  style.Colors[ImPlotCol_FrameBg] = style.Colors[ImPlotCol_LegendBorder] = ImColor(0U);
  style.Colors[ImPlotCol_PlotBg] = ImColor(colours::bar);
  style.Colors[ImPlotCol_LegendBg] = ImColor(colours::scrim);
  style.Colors[ImPlotCol_AxisText] = ImColor(colours::muted);
  style.Colors[ImPlotCol_AxisGrid] = ImColor(colours::line);
}

}  // namespace

void load_fonts() {
  add_font(get_font_bytes());
  add_font({roboto_medium, roboto_medium_size});
}

void apply_theme(float scale) {
  ImGuiStyle style;
  style.WindowPadding = {12, 10};
  style.FramePadding = {8, 4};
  style.ItemSpacing = {8, 6};
  style.ItemInnerSpacing = {6, 4};
  style.CellPadding = {6, 3};
  style.WindowMinSize = {1, 1};
  style.WindowBorderSize = style.ChildBorderSize = 0;
  style.FrameRounding = style.GrabRounding = style.ChildRounding = 4;
  style.PopupRounding = 6;
  style.ScrollbarSize = 10;
  style.DisabledAlpha = 0.4F;
  style.HoverDelayNormal = 0.45F;
  style.HoverFlagsForTooltipMouse = ImGuiHoveredFlags_DelayNormal | ImGuiHoveredFlags_AllowWhenDisabled;
  set_colours(style);
  style.ScaleAllSizes(scale);
  style.FontSizeBase = font_height;
  style.FontScaleDpi = scale;
  ImGui::GetStyle() = style;
  set_plot_style();
}

float scale_size(float length) { return std::round(length * ImGui::GetStyle().FontScaleDpi); }

glm::vec2 scale_size(float x, float y) { return {scale_size(x), scale_size(y)}; }

ImFont* get_bold_font() { return ImGui::GetIO().Fonts->Fonts[1]; }

}  // namespace clearslice::viewer
