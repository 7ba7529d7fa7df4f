// Copies rows between stored voxels and planes of Real. It is included once for each instruction set, inside that set's
// namespace, so that the compiler vectorises these loops for each target.

template <class Real>
hwy::AlignedFreeUniquePtr<Real[]> allocate_zeroed(std::size_t count) {
  auto memory = hwy::AllocateAligned<Real>(count);
  if (!memory) throw std::bad_alloc();
  std::fill_n(memory.get(), count, Real{0});
  return memory;
}

// Passes `stride` to `visit`, as a compile-time constant for contiguous voxels so that the loop vectorises.
template <int channel_count, class Visit>
HWY_INLINE void visit_stride(std::int64_t stride, Visit visit) {
  if (stride == channel_count) {
    visit(std::integral_constant<std::int64_t, channel_count>());
  } else {
    visit(stride);
  }
}

template <class Byte>
std::int64_t get_stride(const BasicRegion<Byte>& region, int axis) {
  return std::int64_t{region.voxels.channel_count} * (axis == 0 ? 1 : region.voxels.size.x);
}

// The stride between a tile's rows is too large for the hardware prefetcher.
HWY_INLINE void prefetch_box(const Region& region, Box box) {
  constexpr std::int64_t cache_line_bytes = 64;
  const VolumeView& voxels = region.voxels;
  box = Box{box.begin - region.origin, box.end - region.origin}.clip_to(make_box(voxels.size));
  if (box.empty()) return;
  const auto sample_bytes = static_cast<std::int64_t>(get_type_size(voxels.encoding.type));
  const std::int64_t row_bytes = sample_bytes * voxels.channel_count * box.size().x;
  for (int z = box.begin.z; z < box.end.z; ++z) {
    for (int y = box.begin.y; y < box.end.y; ++y) {
      const std::byte* const row = voxels.data + sample_bytes * voxels.get_offset({box.begin.x, y, z});
      for (std::int64_t offset = 0; offset < row_bytes; offset += cache_line_bytes) hwy::Prefetch(row + offset);
      hwy::Prefetch(row + row_bytes - 1);
    }
  }
}

// Rows along y need no prefetch, because consecutive ones share cache lines.
HWY_INLINE void prefetch_next_row(const Region& region, glm::ivec3 first, int axis, int count) {
  if (axis == 0) prefetch_box(region, {first + glm::ivec3(0, 1, 0), first + glm::ivec3(count, 2, 1)});
}

// Reads `count` voxels along `axis` (x or y), starting at `first`, into planes `pitch` apart. Indices are clamped.
template <int channel_count, class Real>
HWY_NOINLINE void read_row(const Region& region, glm::ivec3 first, int axis, int count, Real* HWY_RESTRICT planes,
                           int pitch) {
  const int start = first[axis] - region.origin[axis];
  const int begin = std::clamp(-start, 0, count - 1);
  const int end = std::clamp(region.voxels.size[axis] - start, begin + 1, count);
  first[axis] += begin;
  visit_input_type<Real>(region.get_type(), [&]<class T>(T) HWY_ATTR {
    const T* HWY_RESTRICT const stored = region.at<T>(first);
    visit_stride<channel_count>(get_stride(region, axis), [&](auto stride) HWY_ATTR {
      Real* HWY_RESTRICT const out = planes + begin;
      const std::int64_t length = end - begin;
      CLEARSLICE_NO_OVERLAP
      for (std::int64_t i = 0; i < length; ++i) {
        CLEARSLICE_UNROLL
        for (int c = 0; c < channel_count; ++c) out[std::int64_t{c} * pitch + i] = stored[i * stride + c];
      }
    });
  });
  for (Real* plane = planes; plane != planes + channel_count * pitch; plane += pitch) {
    std::fill(plane, plane + begin, plane[begin]);
    std::fill(plane + end, plane + count, plane[end - 1]);
  }
}

template <int channel_count, class Real>
HWY_NOINLINE void write_row(const MutableRegion& region, glm::ivec3 first, int axis, int count,
                            const Real* HWY_RESTRICT planes, int pitch) {
  visit_kernel_type<Real>(region.get_type(), [&]<class T>(T) HWY_ATTR {
    visit_stride<channel_count>(get_stride(region, axis), [&](auto stride) HWY_ATTR {
      T* HWY_RESTRICT const stored = region.at<T>(first);
      const Real* HWY_RESTRICT const in = planes;
      const std::int64_t length = count;
      const std::int64_t plane_pitch = pitch;
      CLEARSLICE_NO_OVERLAP
      for (std::int64_t i = 0; i < length; ++i) {
        CLEARSLICE_UNROLL
        for (int c = 0; c < channel_count; ++c) stored[i * stride + c] = to_kernel_type<T>(in[c * plane_pitch + i]);
      }
    });
  });
}
