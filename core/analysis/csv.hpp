#pragma once

#include <map>

#include "core/analysis/measure.hpp"

// These functions write a header row, and include the result if `is_filtered`. Names are quoted as spreadsheet text.
namespace clearslice {

std::string format_measurements_csv(const Scene& scene, bool is_filtered);
// An additional last column that identifies the scene in a table of several scenes.
struct SweepColumn {
  std::string_view title;
  double value = 0;
};
// Writes the header row only if `csv` is empty.
void append_measurements_csv(std::string& csv, const Scene& scene, bool is_filtered, std::optional<SweepColumn> column);

// The data's voxels that have one label of a layer.
struct LabelSummary {
  double volume = 0;              // see compute_voxel_volume
  std::vector<Summary> channels;  // of the signal channels
};
using LabelSummaries = std::map<std::int64_t, LabelSummary>;
// Like append_measurements_csv, with a row for each label and channel.
void append_labels_csv(std::string& csv, const LabelSummaries& labels, const Header& header, Stage stage,
                       std::optional<SweepColumn> column);

std::string format_profile_csv(const Scene& scene, bool is_filtered, const Measurement& line);
std::string format_plane_csv(const Image& plane);  // one row per pixel, with its world coordinates
std::string format_histogram_csv(const Scene& scene, bool is_filtered, ValueRange range, int bin_count);

struct CsvColumn {
  std::string title;
  std::vector<double> values;
};
std::vector<CsvColumn> make_bin_columns(ValueRange range, int bin_count);  // the two ends of each bin
std::string format_table(const std::vector<CsvColumn>& columns);

}  // namespace clearslice
