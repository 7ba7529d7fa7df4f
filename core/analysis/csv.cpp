#include "core/analysis/csv.hpp"

#include <cmath>
#include <format>

#include "core/image/boxes.hpp"

namespace clearslice {
namespace {

// Quotes `text`, and prefixes an apostrophe if a spreadsheet would parse it as a formula, a number or a date.
std::string format_text_cell(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  const bool needs_prefix =
      first != std::string_view::npos && std::string_view("=+-@\t\r\n.0123456789").contains(text[first]);
  std::string cell = needs_prefix ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string format_number_cell(double value) { return std::isnan(value) ? "" : std::format("{:.15g}", value); }

std::vector<Stage> get_exported_stages(bool is_filtered) {
  return is_filtered ? std::vector{Stage::before, Stage::after} : std::vector{Stage::before};
}

// The cells of a row that precede the channel.
struct RowSubject {
  std::string name;
  std::string_view kind;
  double size;
  std::string unit;
};

void append_header_row(std::string& csv, const std::optional<SweepColumn>& column) {
  if (!csv.empty()) return;
  csv = std::format("name,kind,size,unit,channel,stage,count,mean,deviation,min,max,snr,cnr,fwhm{}{}\n",
                    column ? "," : "", column ? column->title : "");
}

// `backgrounds` has the summaries against which the contrast is measured, or is empty.
void append_summary_rows(std::string& csv, const RowSubject& subject, const Header& header, Stage stage,
                         std::span<const Summary> summaries, std::span<const Summary> backgrounds,
                         const std::optional<SweepColumn>& column) {
  for (int channel = 0; channel < std::ssize(summaries); ++channel) {
    const Summary& summary = summaries[channel];
    csv += std::format("{},{},{},{},{},{},{}", format_text_cell(subject.name), subject.kind,
                       format_number_cell(subject.size), subject.unit,
                       format_text_cell(get_channel_name(header, channel)), to_name(stage), summary.count);
    for (const double value : {summary.mean, summary.standard_deviation, summary.min, summary.max, compute_snr(summary),
                               backgrounds.empty() ? NAN : compute_cnr(summary, backgrounds[channel]), summary.fwhm}) {
      csv += ',' + (summary.count ? format_number_cell(value) : "");
    }
    csv += (column ? ',' + format_number_cell(column->value) : "") + '\n';
  }
}

}  // namespace

std::string format_table(const std::vector<CsvColumn>& columns) {
  std::string csv;
  for (const CsvColumn& column : columns)
    csv += format_text_cell(column.title) + (&column == &columns.back() ? '\n' : ',');
  for (std::size_t row = 0; row < columns.front().values.size(); ++row) {
    for (const CsvColumn& column : columns)
      csv += format_number_cell(column.values[row]) + (&column == &columns.back() ? '\n' : ',');
  }
  return csv;
}

std::string format_measurements_csv(const Scene& scene, bool is_filtered) {
  std::string csv;
  append_measurements_csv(csv, scene, is_filtered, {});
  return csv;
}

void append_measurements_csv(std::string& csv, const Scene& scene, bool is_filtered,
                             std::optional<SweepColumn> column) {
  append_header_row(csv, column);
  std::map<Stage, std::vector<Summary>> backgrounds;  // of the first region
  for (const Measurement& measurement : scene.view.measurements) {
    const RowSubject subject{measurement.name, to_name(measurement.kind), compute_measurement_size(measurement),
                             get_measurement_unit(measurement, scene.header.geometry)};
    for (const Stage stage : get_exported_stages(is_filtered)) {
      const std::vector<Summary> summaries = summarise_measurement(scene, stage, measurement);
      append_summary_rows(csv, subject, scene.header, stage, summaries,
                          measurement.is_region() ? backgrounds[stage] : std::span<const Summary>(), column);
      if (measurement.is_region() && backgrounds[stage].empty()) backgrounds[stage] = summaries;
    }
  }
}

void append_labels_csv(std::string& csv, const LabelSummaries& labels, const Header& header, Stage stage,
                       std::optional<SweepColumn> column) {
  append_header_row(csv, column);
  const std::string unit = get_world_unit_name(header.geometry) + (header.is_volume() ? "^3" : "^2");
  for (const auto& [label, summary] : labels)
    append_summary_rows(csv, {std::format("Label {}", label), "label", summary.volume, unit}, header, stage,
                        summary.channels, {}, column);
}

std::string format_profile_csv(const Scene& scene, bool is_filtered, const Measurement& line) {
  std::vector<CsvColumn> columns{{std::format("distance ({})", get_world_unit_name(scene.header.geometry))}};
  for (const Stage stage : get_exported_stages(is_filtered)) {
    Profile values = compute_profile(scene, stage, line);
    columns.front().values = std::move(values.distances);
    for (int c = 0; c < get_measured_channel_count(scene.header); ++c) {
      columns.push_back(
          {std::format("{} {}", get_channel_name(scene.header, c), to_name(stage)), std::move(values.values[c])});
    }
  }
  return format_table(columns);
}

std::string format_plane_csv(const Image& plane) {
  const Header& header = plane.get_header();
  std::vector<CsvColumn> columns{{"column"}, {"row"}};
  for (const char axis : {'x', 'y', 'z'})
    columns.push_back({std::format("{} ({})", axis, get_world_unit_name(header.geometry))});
  for (int c = 0; c < header.channel_count; ++c) columns.push_back({get_channel_name(header, c)});
  for_each_voxel(make_box(header.size), [&](glm::ivec3 index) {
    const glm::dvec3 world = header.geometry.to_world(index) + 0.0;  // converts -0 to 0
    auto column = columns.begin();
    for (const double coordinate : {1.0 * index.x, 1.0 * index.y, world.x, world.y, world.z})
      (column++)->values.push_back(coordinate);
    for (int c = 0; c < header.channel_count; ++c) (column++)->values.push_back(plane.get_frame().at(index, c));
  });
  return format_table(columns);
}

std::vector<CsvColumn> make_bin_columns(ValueRange range, int bin_count) {
  std::vector<CsvColumn> columns{{"from"}, {"to"}};
  for (int bin = 0; bin < bin_count; ++bin) {
    for (int end = 0; end < 2; ++end)
      columns[end].values.push_back(std::lerp(range.low, range.high, 1.0 * (bin + end) / bin_count));
  }
  return columns;
}

std::string format_histogram_csv(const Scene& scene, bool is_filtered, ValueRange range, int bin_count) {
  std::vector<CsvColumn> columns = make_bin_columns(range, bin_count);
  for (const Stage stage : get_exported_stages(is_filtered && !scene.overview)) {
    const Distribution values = sample_distribution(scene, stage, scene.view.channel);
    columns.push_back(
        {std::format("{}{}", to_name(stage), values.voxels_per_value > 1 ? " (estimated from a sample)" : ""),
         compute_histogram(values, range, bin_count)});
  }
  return format_table(columns);
}

}  // namespace clearslice
