/* The open device as the other modules of gpu/ see it. Nothing outside gpu/ includes this. */
#pragma once

#include "daemon/gpu/adapter.h"

/* Only device.c writes these fields, as it opens the device. Any thread may then read them. */
struct gpu {
    struct gpu_info info;
    const struct adapter *adapter;
    VkDevice device;
    VkPipelineLayout layout; /* All pipelines have this layout. */
    uint32_t device_heap;    /* the index of the heap that holds device memory */
};
