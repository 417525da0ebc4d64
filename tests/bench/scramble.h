/* The benchmark's source of random bits, which the CUB baseline's kernels use too. */
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define HOST_AND_DEVICE __host__ __device__ static inline
#else
#define HOST_AND_DEVICE static inline
#endif

/* Returns well-mixed bits that depend on `seed` alone. */
HOST_AND_DEVICE uint64_t scramble(uint64_t seed) {
    for (int round = 0; round < 3; round++) {
        seed = (seed + 1) * UINT64_C(0x9e3779b97f4a7c15);
        seed ^= seed >> 31;
    }
    return seed;
}
