/* Finding Vulkan devices, and opening one. The caller of gpu_create() owns the `struct gpu`. */
#pragma once

#include "daemon/gpu/kernel.h"
#include "proto/error.h"

#define GPU_MAX_DEVICES 64
/* One polling kernel starts on a second queue before the last leaves the first. */
#define GPU_SIDE_QUEUES 2

/* One device, as --list-devices shows it. */
struct gpu_description {
    char name[256];
    char driver[520];
    const char *kind;   /* "discrete", "integrated", "virtual", "cpu" or "other" */
    const char *reason; /* why it cannot be used; NULL if it can */
};

/* The device and driver that a cache of pipelines is valid for. It has no padding. */
struct gpu_identity {
    uint32_t vendor, device, driver_version;
    uint8_t cache_uuid[16];
};

/* Every device, and the facts of the open one. It never changes after gpu_open(). */
struct gpu_info {
    struct gpu_description devices[GPU_MAX_DEVICES];
    uint32_t device_count;

    /* gpu_open() sets the rest. */
    uint32_t index;
    struct gpu_traits traits;
    struct gpu_identity identity;
    uint64_t memory_size;        /* the size of the heap that holds device memory */
    uint64_t largest_block;      /* the largest size that is worth asking the driver for */
    uint64_t largest_host_block; /* the same for host memory */
    uint32_t most_blocks;
    uint32_t multiprocessors; /* 0 if the driver does not tell */
    bool imports;             /* true if kernels can use a mapped memfd in place */
    bool has_side_queues;     /* true if the side queues are not the main one */
    bool suits_polling;       /* true if the polling kernel has been measured on this driver */
};

struct gpu;

/* Loads Vulkan and describes its devices. `validate` turns on the Khronos validation layer. */
struct gpu *gpu_create(bool validate, struct error *error);
/* Opens the device that has this index, or this text in its name. NULL opens the best device. */
bool gpu_open(struct gpu *gpu, const char *wanted, struct error *error);
/* Replaces the open device with a new one. Everything made from the old one must have been
 * destroyed. Another thread may read gpu_info() meanwhile. */
bool gpu_reopen(struct gpu *gpu, struct error *error);
const struct gpu_info *gpu_info(const struct gpu *gpu);
/* Accepts NULL. */
void gpu_destroy(struct gpu *gpu);

/* Returns how many warnings and errors the validation layer has logged in this process. */
unsigned gpu_validation_messages(void);
