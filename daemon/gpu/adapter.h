/* What a physical device offers, and whether that is enough for the kernels. For gpu/ only. */
#pragma once

#include "daemon/gpu/device.h"
#include "daemon/gpu/loader.h"

/* A set of Vulkan features. The members point at each other, so the set must not be copied. */
struct features {
    VkPhysicalDeviceFeatures2 base;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroups;
};

/* A physical device's properties. A device that is too old has only `base` filled in. */
struct adapter {
    VkPhysicalDevice handle;
    VkPhysicalDeviceProperties2 base;
    VkPhysicalDeviceVulkan11Properties v11;
    VkPhysicalDeviceVulkan12Properties v12;
    VkPhysicalDeviceSubgroupSizeControlProperties subgroups;
    VkPhysicalDeviceMaintenance4Properties maintenance4;
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT host_memory;  /* zeroes without the extension */
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV multiprocessors; /* likewise */
    VkPhysicalDeviceMemoryProperties memory;
    bool has_budget; /* true with VK_EXT_memory_budget */
    struct features features;
    uint32_t queue_family;
    uint32_t side_family;    /* the side queues' family, or queue_family if there are none */
    uint32_t timestamp_bits; /* 0 if no queue family is usable */
    unsigned rank;           /* The daemon prefers the device of the highest rank. */
};

/* Queries the device, and fills in a zeroed adapter and its description. */
void adapter_inspect(struct adapter *adapter, VkPhysicalDevice handle,
                     struct gpu_description *description);
/* Returns the index of the queue family that is to take the jobs, or `count` if none is usable. */
uint32_t adapter_choose_family(enum gpu_class device_class, const VkQueueFamilyProperties *families,
                               uint32_t count);
/* Fills in the features to enable when the device is opened. */
void adapter_select_features(const struct adapter *adapter, struct features *enabled);
/* True if a compute pipeline can choose its subgroup size. */
bool adapter_sets_subgroup_size(const struct adapter *adapter);
/* True if the polling kernel has been measured on the device's driver. */
bool adapter_was_measured_polling(const struct adapter *adapter);
struct gpu_traits adapter_traits(const struct adapter *adapter);
