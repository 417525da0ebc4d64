/* Finding Vulkan devices, and opening one. */
#ifndef GPU_DEVICE_H
#define GPU_DEVICE_H

#include "daemon/gpu/kernel.h"
#include "proto/error.h"

#define GPU_MAX_DEVICES 64

struct gpu_description {
    char name[256];
    char driver[520];
    const char *kind;   /* "discrete", "integrated", "virtual", "cpu" or "other" */
    const char *reason; /* why it cannot be used; NULL if it can */
};

/* Whose pipelines a cache holds. It has no padding. */
struct gpu_identity {
    uint32_t vendor, device, driver_version;
    uint8_t cache_uuid[16];
};

struct gpu_info {
    struct gpu_description devices[GPU_MAX_DEVICES];
    uint32_t device_count;

    /* Set by gpu_open(). */
    uint32_t index;
    struct gpu_traits traits;
    struct gpu_identity identity;
    uint64_t memory_size;   /* of the heap that holds device memory */
    uint64_t largest_block; /* that is worth asking the driver for */
    uint32_t most_blocks;
    bool imports; /* kernels can use a mapped memfd in place */
};

struct gpu;

/* Loads Vulkan and describes its devices. `validate` turns on the Khronos validation layer. */
struct gpu *gpu_create(bool validate, struct error *error);
/* Opens the device with this index or with this text in its name, or for NULL the best one. */
bool gpu_open(struct gpu *gpu, const char *wanted, struct error *error);
/* Replaces the open device with a new one, once everything made from it has been destroyed. The
 * info stays as it is, so another thread may read that meanwhile. */
bool gpu_reopen(struct gpu *gpu, struct error *error);
const struct gpu_info *gpu_info(const struct gpu *gpu);
/* Takes NULL. */
void gpu_destroy(struct gpu *gpu);

/* How many warnings and errors the validation layer has logged in this process. */
unsigned gpu_complaints(void);

#endif
