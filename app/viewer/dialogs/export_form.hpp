#pragma once

#include <optional>

#include "app/session/figure_export.hpp"

namespace clearslice::viewer {

// The controls of the export dialog. They edit a copy of the document's view.
class ExportForm {
 public:
  explicit ExportForm(const Document& document);

  void draw();
  ExportRequest make_request() const;  // throws UsageError for invalid options
  Figure make_preview_figure(const ExportRequest& request) const;

 private:
  enum Tab { figure_tab, sweep_tab, values_tab };

  Figure make_figure() const;
  void draw_content_controls();
  void draw_size_controls();
  void draw_format_controls();
  void draw_sweep_controls();
  void select_sweep(SweepKind kind);

  const Document& document_;
  View view_;
  const bool can_write_movies_ = can_write_movies();
  int tab_ = figure_tab;
  std::optional<PaneId> pane_;  // empty to export the whole layout
  bool is_window_ = false;
  bool shows_names_ = false;
  SceneImageOptions options_;
  double width_mm_ = 85;
  std::array<int, 3> formats_{};  // the selected format index of each tab
  Sweep sweep_;
  int previewed_step_ = 1;
};

}  // namespace clearslice::viewer
