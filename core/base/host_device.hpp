#pragma once

// These mark a function that is compiled for both the host and the CUDA device. The first always inlines it, and the
// second, for a large function, never does.
#ifdef __CUDACC__
#define CLEARSLICE_HOST_DEVICE __host__ __device__ __forceinline__
#define CLEARSLICE_HOST_DEVICE_CALL __host__ __device__ __noinline__
#else
#define CLEARSLICE_HOST_DEVICE [[gnu::always_inline]] inline
#define CLEARSLICE_HOST_DEVICE_CALL [[gnu::noinline]]
#endif

// Unrolls the next loop completely.
#ifdef __CUDA_ARCH__
#define CLEARSLICE_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define CLEARSLICE_UNROLL
#else
#define CLEARSLICE_UNROLL _Pragma("GCC unroll 64")
#endif
