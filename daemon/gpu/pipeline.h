/* Compiling kernels, through the driver's cache. */
#ifndef GPU_PIPELINE_H
#define GPU_PIPELINE_H

#include "daemon/gpu/device.h"

struct gpu_pipeline;

/* Comes before the rest. `data` is what gpu_cache_export() gave on a device of the same identity,
 * or has a size of 0. */
bool gpu_cache_open(struct gpu *gpu, const void *data, size_t size, struct error *error);
void gpu_cache_close(struct gpu *gpu);

/* These are slow, and may be called from any thread. The caller frees the exported bytes. */
void *gpu_cache_export(struct gpu *gpu, size_t *size, struct error *error);
struct gpu_pipeline *gpu_pipeline_create(struct gpu *gpu, const struct kernel *kernel,
                                         struct error *error);
void gpu_pipeline_destroy(struct gpu *gpu, struct gpu_pipeline *pipeline);

#endif
