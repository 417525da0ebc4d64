/* What the files of gpu/ share. Nothing outside it includes this. */
#ifndef GPU_INTERNAL_H
#define GPU_INTERNAL_H

#include <stdatomic.h>

#include "daemon/gpu/block.h"
#include "daemon/gpu/device.h"
#include "daemon/gpu/loader.h"
#include "daemon/gpu/pipeline.h"

/* The members are chained, so a copy is of no use. */
struct features {
    VkPhysicalDeviceFeatures2 base;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroups;
};

/* What a physical device offers. Of one that is too old, only `base` is filled in. */
struct adapter {
    VkPhysicalDevice handle;
    VkPhysicalDeviceProperties2 base;
    VkPhysicalDeviceVulkan11Properties v11;
    VkPhysicalDeviceVulkan12Properties v12;
    VkPhysicalDeviceSubgroupSizeControlProperties subgroups;
    VkPhysicalDeviceMaintenance4Properties maintenance4;
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT host_memory; /* zeroes without the extension */
    bool has_budget;                                             /* VK_EXT_memory_budget */
    struct features features;
    uint32_t queue_family;
    uint32_t timestamp_bits; /* 0 if no queue family will do */
    unsigned rank;           /* higher is better */
};

struct gpu {
    struct gpu_info info;
    VkInstance instance;
    VkDebugUtilsMessengerEXT messenger;
    bool withholds_optimiser; /* from lavapipe, and not at the user's wish */
    struct adapter *adapters; /* one for each of info.devices */

    const struct adapter *adapter;
    VkDevice device;
    VkPipelineLayout layout;
    atomic_uint destroyed_pipelines;
    VkPhysicalDeviceMemoryProperties memory;
    uint32_t memory_types[GPU_MEMORY_KINDS];
};

/* Whether the result is a success; if not, the error says "cannot ACTION" and why. */
bool vulkan_check(VkResult result, const char *action, struct error *error);

void features_chain(struct features *features);
void adapter_inspect(struct adapter *adapter, VkPhysicalDevice handle,
                     struct gpu_description *description);
bool adapter_sets_subgroup_size(const struct adapter *adapter);
struct gpu_traits adapter_traits(const struct adapter *adapter);

/* Picks the memory types, and fills in what the info says of memory. */
bool block_choose_memory(struct gpu *gpu, struct error *error);
VkBuffer block_buffer(const struct gpu_block *block);

VkPipeline pipeline_handle(const struct gpu_pipeline *pipeline);

#endif
