/* Compiling kernels. */
#ifndef GPU_PIPELINE_H
#define GPU_PIPELINE_H

#include "daemon/gpu/device.h"

struct gpu_pipeline;

/* A driver's compiled form of one kernel. All zeroes is none. */
struct gpu_binary {
    void *bytes;
    size_t size;
};

/* These are slow, and may be called from any thread. `saved` is none, or what a device of the same
 * identity gave as `built`. That may be NULL, and stays none if the driver gives none; the caller
 * frees its bytes. */
struct gpu_pipeline *gpu_pipeline_create(struct gpu *gpu, const struct kernel *kernel,
                                         struct gpu_binary saved, struct gpu_binary *built,
                                         struct error *error);
void gpu_pipeline_destroy(struct gpu *gpu, struct gpu_pipeline *pipeline);

#endif
