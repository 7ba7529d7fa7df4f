// Clearslice's public API. All functions are thread-safe. They throw std::invalid_argument for an invalid argument or
// setting, FileError for a file that cannot be read or written, and std::runtime_error for a failure of a GPU.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef __GNUC__
#define CLEARSLICE_API __attribute__((visibility("default")))
#else
#define CLEARSLICE_API
#endif

namespace clearslice::api {

enum class ScalarType { uint8, int8, uint16, int16, uint32, int32, uint64, int64, float32, float64 };

// A view of memory that the caller owns. Inputs are not modified.
struct Array {
  const void* data = nullptr;
  ScalarType type = ScalarType::float32;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;  // in elements, of any sign; if empty, the last axis is contiguous, as in C
  std::optional<int> cuda_device;     // unset for host memory
};

// What a file stores beside its voxels. It is immutable.
struct CLEARSLICE_API Source;

// The meaning and the geometry of an array's axes.
struct Layout {
  // A letter for each axis: y and x, and optionally z, c (channel), t (time) and b (independent items of a batch). If
  // it is empty, it is "yx" or "zyx".
  std::string axes;
  std::vector<double> spacing;                                 // along (z,) y and x; 1 if empty
  std::string unit;                                            // of `spacing` and `origin`, such as "mm" or "um"
  std::array<double, 3> origin{};                              // the world x, y and z of the first voxel
  std::array<double, 9> direction{1, 0, 0, 0, 1, 0, 0, 0, 1};  // the world unit vectors of the x, y and z axes in turn
  std::shared_ptr<const Source> source;                        // from read_image
};

// Command-line options without the leading dashes, with their values: {"sigma-space", "1.5mm"}, {"per-slice", "true"}.
// An underscore may replace a dash.
using Settings = std::map<std::string, std::string>;

struct CLEARSLICE_API FileError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct CLEARSLICE_API Cancelled : std::runtime_error {
  Cancelled() : std::runtime_error("cancelled") {}
};

// Both are called on the calling thread.
struct Callbacks {
  // Receives a fraction from 0 to 1, at most every 50 ms and at the end. Returning false throws Cancelled.
  std::function<bool(double fraction)> on_progress;
  std::function<void(const std::string& message)> on_notice;
};

struct Options {
  Layout layout;
  Settings settings;  // the filter options; missing sigmas are chosen from the noise
  // These have the input's axes, or only its last ones other than the channel axis.
  std::optional<Array> mask;
  std::optional<Array> guide;
  std::string device = "auto";  // for arrays in host memory: "auto", "cpu", "cuda" or "cuda:N"
  void* stream = nullptr;       // the cudaStream_t for arrays on a GPU; null is the legacy default stream
  bool waits = false;           // for arrays on a GPU: return when the output is complete, not when it is enqueued
  Callbacks callbacks;
};

// `output` has the shape, type and device of `input`. It is the same view, or does not overlap it. After an exception,
// its contents are undefined.
CLEARSLICE_API void denoise(const Array& input, const Array& output, const Options& options = {});

// The settings that `denoise` would use and that differ from the defaults. `input` has no batch axis.
CLEARSLICE_API Settings choose_settings(const Array& input, const Options& options = {});

// The noise model, as the JSON that `clearslice noise --json` prints. `input` has no batch axis.
CLEARSLICE_API std::string estimate_noise(const Array& input, const Options& options = {});

// Frees the GPU scratch memory that is kept between calls.
CLEARSLICE_API void release_memory();

struct Image {
  Array array;  // contiguous, with the axes (t)(z)yx(c). Values are physical, so those of a scaled type are
                // floating-point
  Layout layout;
  std::shared_ptr<void> memory;  // owns array.data, which may be modified
};

// `settings` are the input options, such as "series" and "axes".
CLEARSLICE_API Image read_image(const std::filesystem::path& path, const Settings& settings = {},
                                const Callbacks& callbacks = {});

// The extension selects the format. If `array` has the shape of layout.source, its metadata is kept as by the command
// line, and so is its stored type unless the array's has changed. The source's files are never overwritten.
CLEARSLICE_API void write_image(const std::filesystem::path& path, const Array& array, const Layout& layout = {},
                                bool overwrite = false, const Callbacks& callbacks = {});

// The names and values of the source's metadata, such as its DICOM attributes.
CLEARSLICE_API std::vector<std::pair<std::string, std::string>> list_metadata(const Source& source);

CLEARSLICE_API std::vector<std::string> list_filter_options();

}  // namespace clearslice::api
