#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <tuple>

#include "app/preview/preview_frame.hpp"
#include "app/session/history.hpp"
#include "app/workspace/view_request.hpp"
#include "core/analysis/similarity.hpp"
#include "core/annotation/scene_image.hpp"
#include "core/io/reader.hpp"
#include "core/render/view.hpp"
#include "pipeline/voxel_statistics.hpp"

namespace clearslice {

struct Settings {
  std::optional<FilterSettings> filter;  // has both sigmas; if empty, the original is shown
  View view;
  std::optional<FilterSettings> pinned;  // its result replaces the original in comparisons

  bool operator==(const Settings&) const = default;
};

// What the user has drawn or named, and would lose without a workspace.
using Markup = std::tuple<std::vector<Measurement>, std::vector<Annotation>, std::vector<Bookmark>>;
inline Markup get_markup(const View& view) { return {view.measurements, view.annotations, view.bookmarks}; }

// A noise-free version of the data, and the similarity of the original and of the result to it.
struct Reference {
  std::shared_ptr<const Image> image;
  std::vector<SourceFile> sources;
  std::weak_ptr<const Image> scored_result;
  std::optional<VoxelSelection> scored_voxels;
  std::optional<Similarity> before;
  std::optional<Similarity> after;
};

// The inputs of an Analysis.
struct AnalysisKey {
  VoxelSelection voxels;
  int channel = 0;
  std::optional<Measurement> region;
  std::string layer;

  bool operator==(const AnalysisKey&) const = default;
};

// The outcome of a background job; see update_analyses. `value` is null until the job for `key` has finished.
template <class Value>
struct Analysis {
  std::optional<AnalysisKey> key;
  std::shared_ptr<const Value> value;
};

// One open file or directory. The voxels are immutable, so jobs may share them. All other members are accessed only on
// the UI thread.
struct Document {
  std::filesystem::path path;  // an absolute path, or a sample name
  ReadOptions read;
  DatasetInfo dataset_info;
  std::shared_ptr<VolumeSource> source;
  std::shared_ptr<const Image> sample;            // the result of VolumeSource::load
  std::optional<int> overview_frame;              // the frame whose full overview was last requested
  std::shared_ptr<const Image> overview;          // null until `overview_frame` has been read
  Statistics statistics;                          // covers the first frame of `sample`
  double noise = 0;                               // the value for Scene::noise
  std::shared_ptr<const NoiseModel> noise_model;  // for `noise_settings`; null until it has been measured
  std::optional<FilterSettings> noise_settings;   // the members of the filter on which `noise_model` depends

  Settings settings;
  Settings defaults;               // restored by a double click on a slider
  bool has_auto_defaults = false;  // `defaults.filter` was chosen by Auto, not by the user
  History<Settings> history;
  std::optional<FilterSettings> pending_filter;  // its missing sigmas are chosen when the document becomes active

  SceneImageOptions image_options;                            // options of the last export
  ViewSettings figure_settings{{"show-crosshair", "false"}};  // see Workspace::figure
  std::optional<Reference> reference;
  int selected_channel = 0;
  bool measures_magnitude = true;  // for a vector field: measure the magnitude instead of `selected_channel`
  std::optional<std::size_t> selected_measurement;
  std::size_t selected_layer = 0;
  bool measures_labels = false;  // of `selected_layer`
  bool is_otsu_pending = false;  // the threshold is set as soon as its histogram is ready
  Analysis<StreamingHistogram> original_histogram;
  Analysis<StreamingHistogram> result_histogram;
  Analysis<BeforeAfter<std::vector<double>>> time_course;  // the selected region's mean in each frame
  Analysis<BeforeAfter<LabelSummaries>> label_summaries;
  Markup saved_markup;                    // as stored in the last opened or saved workspace
  std::filesystem::path recovery_file;    // empty unless the document was restored from one
  Layout restored_layout = Layout::grid;  // restored when the single-pane layout is toggled off

  const Header& get_header() const { return dataset_info.header; }
  View& get_view() { return settings.view; }
  const View& get_view() const { return settings.view; }
  VolumeView get_frame() const {
    return sample->get_frame(std::min(get_view().frame, sample->get_header().frame_count - 1));
  }
  std::string get_name() const;
  std::string get_title() const;  // includes the series if the source has several
  bool is_sample() const;
  std::string make_slot(std::string_view job) const;  // a Job::slot that is unique to this document

  // Throws UsageError, leaving the document unchanged, if `filter` is invalid for the data. It does not read the files
  // that `filter` names; apply_filter does.
  void set_filter(const FilterSettings& filter);

  // Whether the channels are blended additively in their own colours. If so, window and level apply to
  // `selected_channel`.
  bool is_blending_channels() const { return !get_view().channels.empty() && !get_view().channel; }
  std::optional<int> get_levels_channel() const {
    return is_blending_channels() ? selected_channel : get_view().channel;
  }
  ValueRange& get_levels() {
    return is_blending_channels() ? get_view().channels[selected_channel].range : get_view().range;
  }
  int get_measured_channel() const {
    return measures_magnitude && get_header().kind == ChannelKind::vector ? get_header().channel_count
                                                                          : selected_channel;
  }
  Measurement* get_selected_measurement();  // null if none is selected
  LayerView* get_selected_layer() {
    return selected_layer < get_view().layers.size() ? &get_view().layers[selected_layer] : nullptr;
  }

  bool has_unsaved_markup() const {
    return get_markup(get_view()) != Markup{} && get_markup(get_view()) != saved_markup;
  }
  bool has_user_edits() const {
    return history.can_undo() || settings.filter != defaults.filter || get_markup(get_view()) != Markup{};
  }
  // Copies the user's settings from `previous`, which holds the same voxels with another spacing. The crosshair and the
  // measurements keep their voxel indices. Layers, and filter settings chosen by Auto, are not copied.
  void inherit_settings(const Document& previous);

  // The undo history covers `settings`, except for the navigation state.
  void record_undo_step();
  void reset_history();
  void undo();
  void redo();
};

}  // namespace clearslice
