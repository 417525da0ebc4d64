#include "daemon/gpu/internal.h"

#include <stdlib.h>

#include "daemon/gpu/prune.h"

struct gpu_pipeline {
    VkPipeline handle;
};

VkPipeline pipeline_handle(const struct gpu_pipeline *pipeline) {
    return pipeline->handle;
}

bool gpu_cache_open(struct gpu *gpu, const void *data, size_t size, struct error *error) {
    const VkPipelineCacheCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
        .initialDataSize = size,
        .pInitialData = data,
    };
    return vulkan_check(vkCreatePipelineCache(gpu->device, &info, NULL, &gpu->cache),
                        "create the pipeline cache", error);
}

void gpu_cache_close(struct gpu *gpu) {
    vkDestroyPipelineCache(gpu->device, gpu->cache, NULL);
    gpu->cache = VK_NULL_HANDLE;
}

void *gpu_cache_export(struct gpu *gpu, size_t *size, struct error *error) {
    const char *action = "read the driver's pipeline cache";
    if (!vulkan_check(vkGetPipelineCacheData(gpu->device, gpu->cache, size, NULL), action, error))
        return NULL;
    /* If the cache grows meanwhile, the part that fits is still a valid cache. */
    void *data = calloc(1, *size);
    VkResult result = data ? vkGetPipelineCacheData(gpu->device, gpu->cache, size, data)
                           : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (vulkan_check(result, action, error))
        return data;
    free(data);
    return NULL;
}

static VkResult specialise(struct gpu *gpu, VkShaderModule module, const struct kernel *kernel,
                           VkPipeline *pipeline) {
    VkSpecializationMapEntry entries[KERNEL_CONSTANTS];
    for (uint32_t id = 0; id < KERNEL_CONSTANTS; id++)
        entries[id] = (VkSpecializationMapEntry){id, id * sizeof(uint32_t), sizeof(uint32_t)};
    const VkSpecializationInfo constants = {KERNEL_CONSTANTS, entries, sizeof kernel->constants,
                                            kernel->constants};
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = gpu->info.traits.subgroup_size,
    };
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .pNext = adapter_sets_subgroup_size(gpu->adapter) ? &subgroup : NULL,
                  .flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main",
                  .pSpecializationInfo = &constants},
        .layout = gpu->layout,
    };
    return vkCreateComputePipelines(gpu->device, gpu->cache, 1, &info, NULL, pipeline);
}

static VkResult compile(struct gpu *gpu, const struct kernel *kernel, VkPipeline *pipeline) {
    size_t size = 0;
    uint32_t *words = prune_calls(kernel, &size);
    if (!words)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    const VkShaderModuleCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = size,
        .pCode = words,
    };
    VkShaderModule module;
    VkResult result = vkCreateShaderModule(gpu->device, &info, NULL, &module);
    free(words);
    if (result != VK_SUCCESS)
        return result;
    result = specialise(gpu, module, kernel, pipeline);
    vkDestroyShaderModule(gpu->device, module, NULL);
    return result;
}

struct gpu_pipeline *gpu_pipeline_create(struct gpu *gpu, const struct kernel *kernel,
                                         struct error *error) {
    struct gpu_pipeline *pipeline = calloc(1, sizeof *pipeline);
    VkResult result =
        pipeline ? compile(gpu, kernel, &pipeline->handle) : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (vulkan_check(result, "build the pipeline", error))
        return pipeline;
    error_prefix(error, "kernel %s", kernel->shader->name);
    free(pipeline);
    return NULL;
}

void gpu_pipeline_destroy(struct gpu *gpu, struct gpu_pipeline *pipeline) {
    if (pipeline)
        vkDestroyPipeline(gpu->device, pipeline->handle, NULL);
    free(pipeline);
}
