#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/analysis/distribution.hpp"
#include "core/image/image.hpp"
#include "core/render/scene.hpp"

// Measurements read voxels in double precision with the view's interpolation mode. Zoom and slabs do not affect them.
namespace clearslice {

// The physical value of each channel at `world`; NaN outside the volume.
std::vector<double> probe_values(const Scene& scene, Stage stage, glm::dvec3 world);

// The number of channels in profiles and summaries: header.channel_count, plus one for the magnitude of a vector.
int get_measured_channel_count(const Header& header);
double compute_magnitude(std::span<const double> components);

// Samples along a line, including both endpoints, at most get_min_spacing apart.
struct Profile {
  std::vector<double> distances;            // in world units
  std::vector<std::vector<double>> values;  // indexed by channel, then by sample
};
Profile compute_profile(const Scene& scene, Stage stage, const Measurement& line);

// The full width at half maximum of the largest peak or dip of `values`, between the nearest crossings of the level
// halfway from it to the mean of the two ends. It is NaN unless the profile crosses that level on both sides.
double compute_fwhm(std::span<const double> distances, std::span<const double> values);

// Statistics of the valid samples of a line's profile, or of the uninterpolated voxels that a flat region intersects or
// whose centres a solid one contains. An angle has no samples.
struct Summary {
  std::int64_t count = 0;
  double mean = 0;
  double standard_deviation = 0;  // sample estimate: the variance is divided by count - 1
  double min = 0;
  double max = 0;
  double fwhm = std::numeric_limits<double>::quiet_NaN();  // of a line
};

// The running mean and variance, by Welford's algorithm. Values that are not finite are ignored.
class RunningStatistics {
 public:
  void add(double value);
  Summary get_summary() const;

 private:
  Summary summary_;
  double squared_deviations_ = 0;
};

// The mean over the deviation, and the difference of the means over the deviation of `background`. NaN if undefined.
double compute_snr(const Summary& region);
double compute_cnr(const Summary& region, const Summary& background);
std::vector<Summary> summarise_measurement(const Scene& scene, Stage stage,
                                           const Measurement& measurement);  // one per channel

// The valid values of `channel` in `region`, or a regular sample of about 2^18 of them.
Distribution sample_region(const Scene& scene, Stage stage, const Measurement& region, int channel);

// A volume of one voxel that coincides with a cuboid, or with the bounding cube of a sphere.
Header make_solid_header(const Measurement& solid);

// A length, an area or a volume in world units, or an angle in degrees.
double compute_measurement_size(const Measurement& measurement);
// The bounding box of the voxels that `measurement` reads, including the interpolation margin.
Box compute_sampled_box(const Measurement& measurement, const Header& header);
// The bounding box of the voxels nearest to `measurement`, without the interpolation margin.
Box compute_nearest_voxel_box(const Measurement& measurement, const Header& header);

// Returns a name such as "mm" or "µm", or "px" for a file without a unit.
std::string get_world_unit_name(const Geometry& geometry);
// Formats a label with `digits` significant digits, or with more where that avoids an exponent below 1e7.
std::string format_short_number(double value, int digits = 4);
// Returns the unit of compute_measurement_size, such as "mm^2".
std::string get_measurement_unit(const Measurement& measurement, const Geometry& geometry);
// Returns text such as "12.5 mm" or "31.4 mm²".
std::string format_measurement_size(const Measurement& measurement, const Geometry& geometry);
// Returns the name stored in the file, or a default such as "Red", "X", "Magnitude" or "Channel 2".
std::string get_channel_name(const Header& header, int channel);

}  // namespace clearslice
