/* What plans need to know of the device and its kernels. It is plain data, with no Vulkan in it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "shaders/constants.h"

#define KERNEL_CONSTANTS 64

/* A SPIR-V module that the build embedded. */
struct shader {
    const char *name;
    const uint32_t *words;
    size_t size;                  /* in bytes */
    const struct shader *general; /* the form that serves any job, or NULL if this is that form */
    /* These forms compute their input from an expression, on devices with and without f64. They are
     * NULL if the shader has no such form. */
    const struct shader *fused, *fused_no64;
    const struct shader *polled; /* the form that stays on the device for small jobs, or NULL */
};

/* A pipeline's identity, with no padding, so it can be hashed and compared as bytes.
 * constants[i] is the specialisation constant of id i, and constants[0] is the workgroup's size. */
struct kernel {
    const struct shader *shader;
    uint32_t constants[KERNEL_CONSTANTS];
};
_Static_assert(sizeof(struct kernel) == sizeof(void *) + KERNEL_CONSTANTS * sizeof(uint32_t),
               "it has no padding");

/* Returns the general kernel that gives the same results when it is told this one's constants. */
static inline struct kernel kernel_general(const struct kernel *kernel) {
    struct kernel general = {.shader = kernel->shader->general};
    for (int id = 0; id < ID_FIRST_PLANNED; id++)
        general.constants[id] = kernel->constants[id];
    general.constants[ID_THREADS] = kernel->constants[ID_GENERAL_THREADS];
    return general;
}

enum gpu_class { GPU_CLASS_OTHER, GPU_CLASS_NVIDIA, GPU_CLASS_CPU };

/* The facts of a device that its kernels' tuning depends on. */
struct gpu_traits {
    enum gpu_class device_class; /* GPU_CLASS_NVIDIA is for NVIDIA's own driver only. */
    uint32_t subgroup_size;      /* Every pipeline runs in full subgroups of this size. */
    uint32_t max_threads;        /* the most invocations in a workgroup */
    uint32_t shared_bytes;       /* the most shared memory of a workgroup */
    bool has_f64;                /* true only if infinities and NaN are preserved */
};
