#include "daemon/gpu/adapter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/containers.h"

/* Kernels are tuned for subgroups of this size, where the device leaves a choice. */
#define PREFERRED_SUBGROUP_SIZE 32
#define MAX_QUEUE_FAMILIES 16
/* The top ten bits of NVIDIA's driverVersion are the 580 of 580.178.04. */
#define NVIDIA_RELEASE_SHIFT 22
#define POLLING_RELEASE 580

static void chain_features(struct features *features) {
    *features = (struct features){
        .base = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &features->v11},
        .v11 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                .pNext = &features->v12},
        .v12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                .pNext = &features->subgroups},
        .subgroups = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES},
    };
}

static bool has_extension(const struct adapter *adapter, const char *extension) {
    uint32_t count = 0;
    if (vkEnumerateDeviceExtensionProperties(adapter->handle, NULL, &count, NULL) < 0 || !count)
        return false;
    VkExtensionProperties *list = calloc(count, sizeof *list);
    bool found = false;
    if (list && vkEnumerateDeviceExtensionProperties(adapter->handle, NULL, &count, list) >= 0) {
        for (uint32_t i = 0; i < count; i++)
            found |= strcmp(list[i].extensionName, extension) == 0;
    }
    free(list);
    return found;
}

/* True if the device has Vulkan 1.3, or else this extension, which became part of 1.3. */
static bool has_promoted(const struct adapter *adapter, const char *extension) {
    return adapter->base.properties.apiVersion >= VK_API_VERSION_1_3 ||
           has_extension(adapter, extension);
}

static enum gpu_class device_class(const struct adapter *adapter) {
    if (adapter->base.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
        return GPU_CLASS_CPU;
    return adapter->v12.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY ? GPU_CLASS_NVIDIA
                                                                    : GPU_CLASS_OTHER;
}

/* A family without graphics has less state to set up, and so starts each submission sooner. But on
 * NVIDIA's driver such a family sometimes never finishes one: see docs/dev/kernels.md. */
uint32_t adapter_choose_family(enum gpu_class device_class, const VkQueueFamilyProperties *families,
                               uint32_t count) {
    bool wants_graphics = device_class == GPU_CLASS_NVIDIA;
    uint32_t first_usable = count;
    for (uint32_t i = 0; i < count; i++) {
        if (!(families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) || !families[i].timestampValidBits)
            continue;
        if ((bool)(families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT) == wants_graphics)
            return i;
        first_usable = MIN(first_usable, i);
    }
    return first_usable;
}

/* Two queues of NVIDIA's graphics family take turns, so side queues need the other family. A stall
 * there is harmless: see daemon/device/polling/polling.h. */
static uint32_t choose_side_family(const struct adapter *adapter,
                                   const VkQueueFamilyProperties *families, uint32_t count) {
    uint32_t family = adapter_choose_family(GPU_CLASS_OTHER, families, count);
    return family < count && families[family].queueCount >= GPU_SIDE_QUEUES ? family
                                                                            : adapter->queue_family;
}

static void query_properties(struct adapter *adapter) {
    adapter->base.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2;
    adapter->base.pNext = &adapter->v11;
    adapter->v11.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES;
    adapter->v11.pNext = &adapter->v12;
    adapter->v12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES;
    adapter->v12.pNext = &adapter->subgroups;
    adapter->subgroups.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES;
    adapter->maintenance4.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES;
    adapter->maintenance4.maxBufferSize = UINT64_MAX;
    if (has_promoted(adapter, VK_KHR_MAINTENANCE_4_EXTENSION_NAME))
        adapter->subgroups.pNext = &adapter->maintenance4;
    adapter->has_budget = has_extension(adapter, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
    if (has_extension(adapter, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME)) {
        adapter->host_memory.sType =
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT;
        adapter->host_memory.pNext = adapter->base.pNext;
        adapter->base.pNext = &adapter->host_memory;
    }
    if (has_extension(adapter, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
        adapter->multiprocessors.sType =
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV;
        adapter->multiprocessors.pNext = adapter->base.pNext;
        adapter->base.pNext = &adapter->multiprocessors;
    }
    vkGetPhysicalDeviceProperties2(adapter->handle, &adapter->base);

    chain_features(&adapter->features);
    vkGetPhysicalDeviceFeatures2(adapter->handle, &adapter->features.base);
    vkGetPhysicalDeviceMemoryProperties(adapter->handle, &adapter->memory);

    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
    adapter->queue_family = adapter_choose_family(device_class(adapter), families, count);
    adapter->side_family = choose_side_family(adapter, families, count);
    if (adapter->queue_family < count)
        adapter->timestamp_bits = families[adapter->queue_family].timestampValidBits;
}

static const char *find_missing_feature(const struct adapter *adapter) {
    const struct features *has = &adapter->features;
    const VkSubgroupFeatureFlags subgroup_operations =
        VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT |
        VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT |
        VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT;
    const struct {
        bool met;
        const char *reason;
    } needs[] = {
        {adapter->timestamp_bits != 0, "it lacks a compute queue with timestamps"},
        {has->base.features.shaderInt64, "it lacks shaderInt64"},
        {has->v11.storageBuffer16BitAccess, "it lacks storageBuffer16BitAccess"},
        {has->v12.storageBuffer8BitAccess, "it lacks storageBuffer8BitAccess"},
        {has->v12.bufferDeviceAddress, "it lacks bufferDeviceAddress"},
        {has->v12.scalarBlockLayout, "it lacks scalarBlockLayout"},
        {has->v12.timelineSemaphore, "it lacks timelineSemaphore"},
        {has->subgroups.computeFullSubgroups, "it lacks computeFullSubgroups"},
        {adapter->v12.shaderSignedZeroInfNanPreserveFloat32,
         "it lacks shaderSignedZeroInfNanPreserveFloat32"},
        {adapter->v12.shaderRoundingModeRTEFloat32, "it lacks shaderRoundingModeRTEFloat32"},
        {(adapter->v11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
             (adapter->v11.subgroupSupportedOperations & subgroup_operations) ==
                 subgroup_operations,
         "it lacks subgroup votes, ballots or shuffles in compute shaders"},
    };
    for (size_t i = 0; i < COUNT(needs); i++) {
        if (!needs[i].met)
            return needs[i].reason;
    }
    return NULL;
}

void adapter_inspect(struct adapter *adapter, VkPhysicalDevice handle,
                     struct gpu_description *description) {
    static const struct {
        const char *name;
        unsigned rank;
    } kinds[] = {
        [VK_PHYSICAL_DEVICE_TYPE_CPU] = {"cpu", 0},
        [VK_PHYSICAL_DEVICE_TYPE_OTHER] = {"other", 1},
        [VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU] = {"virtual", 2},
        [VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU] = {"integrated", 3},
        [VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU] = {"discrete", 4},
    };
    const VkPhysicalDeviceProperties *properties = &adapter->base.properties;
    adapter->handle = handle;
    vkGetPhysicalDeviceProperties(handle, &adapter->base.properties);
    size_t kind = properties->deviceType;
    if (kind >= COUNT(kinds))
        kind = VK_PHYSICAL_DEVICE_TYPE_OTHER;
    adapter->rank = kinds[kind].rank;
    description->kind = kinds[kind].name;
    snprintf(description->name, sizeof description->name, "%s", properties->deviceName);

    if (properties->apiVersion < VK_API_VERSION_1_2) {
        description->reason = "it lacks Vulkan 1.2";
    } else if (!has_promoted(adapter, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) {
        description->reason = "it lacks " VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;
    } else {
        query_properties(adapter);
        snprintf(description->driver, sizeof description->driver, "%s %s", adapter->v12.driverName,
                 adapter->v12.driverInfo);
        description->reason = find_missing_feature(adapter);
    }
}

/* Only the features that kernels use are enabled, since some, such as robust access, cost time. */
void adapter_select_features(const struct adapter *adapter, struct features *enabled) {
    chain_features(enabled);
    enabled->base.features.shaderInt64 = VK_TRUE;
    enabled->base.features.shaderFloat64 = adapter->features.base.features.shaderFloat64;
    enabled->v11.storageBuffer16BitAccess = VK_TRUE;
    enabled->v12.storageBuffer8BitAccess = VK_TRUE;
    enabled->v12.bufferDeviceAddress = VK_TRUE;
    enabled->v12.scalarBlockLayout = VK_TRUE;
    enabled->v12.timelineSemaphore = VK_TRUE;
    enabled->subgroups.subgroupSizeControl = adapter->features.subgroups.subgroupSizeControl;
    enabled->subgroups.computeFullSubgroups = VK_TRUE;
}

bool adapter_sets_subgroup_size(const struct adapter *adapter) {
    return adapter->features.subgroups.subgroupSizeControl &&
           (adapter->subgroups.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT);
}

bool adapter_was_measured_polling(const struct adapter *adapter) {
    return device_class(adapter) == GPU_CLASS_NVIDIA &&
           adapter->base.properties.driverVersion >> NVIDIA_RELEASE_SHIFT == POLLING_RELEASE;
}

struct gpu_traits adapter_traits(const struct adapter *adapter) {
    const VkPhysicalDeviceLimits *limits = &adapter->base.properties.limits;
    struct gpu_traits traits = {
        .device_class = device_class(adapter),
        .subgroup_size = adapter->v11.subgroupSize,
        .shared_bytes = limits->maxComputeSharedMemorySize,
        .has_f64 = adapter->features.base.features.shaderFloat64 &&
                   adapter->v12.shaderSignedZeroInfNanPreserveFloat64 &&
                   adapter->v12.shaderRoundingModeRTEFloat64,
    };

    uint64_t threads =
        MIN(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]);
    if (adapter_sets_subgroup_size(adapter)) {
        uint32_t size = MAX(PREFERRED_SUBGROUP_SIZE, adapter->subgroups.minSubgroupSize);
        traits.subgroup_size = MIN(size, adapter->subgroups.maxSubgroupSize);
        threads = MIN(threads, (uint64_t)adapter->subgroups.maxComputeWorkgroupSubgroups *
                                   traits.subgroup_size);
    }
    traits.max_threads = (uint32_t)threads;
    return traits;
}
