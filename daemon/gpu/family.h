/* Which of a device's queue families takes the jobs. */
#ifndef GPU_FAMILY_H
#define GPU_FAMILY_H

#include <stdbool.h>
#include <stdint.h>

#include "daemon/gpu/kernel.h"

struct gpu_family {
    bool usable; /* it computes, and has timestamps */
    bool graphics;
};

/* Returns the family's index, or `count` if none is usable. */
uint32_t gpu_family_choose(enum gpu_class device_class, const struct gpu_family *families,
                           uint32_t count);

#endif
