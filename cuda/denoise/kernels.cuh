#pragma once

// Data layouts and launch functions shared by the filter's host code and its kernels.

#include <cuda_runtime_api.h>

#include <climits>
#include <optional>

#include "core/denoise/bilateral/blur_step.hpp"
#include "core/denoise/steps/convert_step.hpp"

namespace clearslice {
struct PointStep;
}

namespace clearslice::cuda {

constexpr int warp_size = 32;
constexpr unsigned all_lanes = ~0U;

// Assigns a tile to each block: from `list` in device memory if it is set, otherwise by block index within `box`.
struct Tiles {
  Box box;
  glm::ivec3 size;
  const Box* list = nullptr;
  dim3 grid;
  cudaStream_t stream = nullptr;
};

// The tiled kernel. Each thread computes get_run_length() consecutive outputs. It iterates over the window in tap runs:
// segments of a row whose taps are unrolled. Nine kinds of tap run compose a row of any length.
constexpr int tile_thread_count = 128;
constexpr int max_tile_planes = 2 * max_tiled_channels;
constexpr int tap_run_radius = 4;  // also the number of floats in a 16-byte load
constexpr int tap_run_kind_count = 2 * tap_run_radius + 1;
constexpr int get_run_length(int plane_count, bool is_packed) { return plane_count <= 3 || is_packed ? 8 : 4; }
// Packed 8-bit RGB has one plane for its three channels.
inline int count_tile_planes(const BilateralStep& step, bool is_packed) {
  return step.get_plane_count() - 2 * is_packed;
}
constexpr int driver_shared_bytes = 1024;  // shared memory that the driver reserves in each block
constexpr int get_resident_block_count(int plane_count) { return plane_count == 1 ? 8 : 4; }

// Kind k <= tap_run_radius covers dx = -k..k. Kind tap_run_radius + k covers two symmetric segments: the k offsets
// after `right` and the k offsets before `left`.
struct alignas(16) TapRun {
  int next_kind;  // tap runs are sorted by kind; tap_run_kind_count terminates a stage
  int right;      // the byte offset from the thread's first voxel in the tile
  float outer_log_weight[tap_run_radius];
  float centre_log_weight;
  int left;
};

// A part of the window whose input fits in shared memory at once.
struct alignas(16) Stage {
  int dy;  // the y offset of the first row in shared memory
  int dz;
  int first_tap_run;
  int first_kind;
};

struct TileLayout {
  glm::ivec3 thread_bits;       // the base-2 logarithm of the thread count along each axis
  glm::ivec3 tile_size;         // the output voxels of one tile
  glm::ivec3 shared_size;       // the voxels in shared memory
  int halo;                     // extra columns on each side of the outputs
  int pitch;                    // the row stride, in floats
  int plane_pitch;              // the plane stride, in floats
  int centre_offset;            // the byte offset of a thread's own voxels in the first stage
  unsigned inverse_quad_count;  // 2^32 / (shared_size.x / 4), rounded up
  unsigned inverse_row_count;   // 2^32 / shared_size.y, rounded up
  bool is_packed;               // a single plane holds packed 8-bit RGB
  int stage_count;
  Stage first_stage;  // a copy of stages[0], which saves a global memory load
  const Stage* stages;
  const TapRun* tap_runs;
};

// The paired kernel. Each thread owns a column of `column_length` voxels along y, and a band is those rows of a slice.
// Columns are numbered along x, line after line, and each line is padded by the window's radius at both ends. Each
// block processes a segment of that sequence in a scan of steps.
constexpr int column_length = 8;
constexpr int max_pair_radius = 5;  // applies to y and z in a scan along z
constexpr int max_pair_count = 72;
constexpr int max_band_radius = 24;  // applies to x and y in a scan along y

// The taps between a column and the column at an offset along x and z.
struct alignas(16) ColumnPair {
  int dx;
  int half_height;
  float log_weight[max_pair_radius + 1];  // indexed by |dy|
};

struct PairLayout {
  Box box;
  glm::ivec3 radius;
  // If set, the lines are slices and the steps are bands, which suits a large 2D window. Otherwise it is the reverse.
  bool scans_bands;
  int line_length;                      // the columns in a line, including the halo
  int step_count;                       // in a scan of the whole box
  int first_pair[max_pair_radius + 2];  // indexed by dz; pairs[0] pairs a column with itself
  ColumnPair pairs[max_pair_count];
  float row_log_weights[max_band_radius + 2 * column_length];  // at dx = 0, indexed by dy + column_length

  // The steps that the window reaches ahead.
  constexpr int get_step_radius() const {
    return scans_bands ? (radius.y + column_length - 1) / column_length : radius.z;
  }
};

struct PairBlock {
  int thread_count;
  int register_count;  // the maximum per thread
  int shared_bytes;
};

// Consecutive blocks of one launch, which process `steps_per_block` steps each from `first_step`.
struct PairWave {
  int first_block = INT_MAX;
  int first_step;
  int steps_per_block;
};

struct PairLaunch {
  PairWave waves[4];
  int block_count;
  int end_step;
};

// Each launch function starts one kernel. For the tiled kernel, `tiles.size` must equal `layout.tile_size`.
void launch_tiled_kernel(const BilateralStep& step, const TileLayout& layout, const Tiles& tiles);

PairBlock get_paired_block(const BilateralStep& step, const PairLayout& layout);
void launch_paired_kernel(const BilateralStep& step, const PairLayout& layout, const PairLaunch& launch,
                          cudaStream_t stream);

// The tile size of the column kernel for boxes of about `box_size`, or std::nullopt if the channels exceed a warp's
// registers. `columns` are the rows of the transposed window.
std::optional<glm::ivec3> compute_column_tile_size(const BilateralStep& step, glm::ivec3 box_size);
void launch_column_kernel(const BilateralStep& step, const WindowRow* columns, int column_count, const Tiles& tiles);

constexpr glm::ivec3 voxel_tile{32, 4, 1};
// The tile size is `voxel_tile`, for a thread per voxel, or 1, for a block per voxel.
void launch_untiled_kernel(const BilateralStep& step, const WindowRow* rows, int row_count, const Tiles& tiles);
void launch_conversion(const ConvertStep& step, const Tiles& tiles);

constexpr glm::ivec3 point_tile{128, 8, 1};
void launch_point_step(const PointStep& step, const Tiles& tiles);

glm::ivec3 compute_blur_tile_size(const BlurStep& step, std::span<const Box> boxes, int multiprocessor_count);
void launch_blur(const BlurStep& step, const Tiles& tiles);

}  // namespace clearslice::cuda
