#include "daemon/gpu/pipeline.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "daemon/gpu/context.h"
#include "daemon/gpu/prune.h"

struct gpu_pipeline {
    VkPipeline handle;
};

static atomic_uint destroyed_count;

unsigned pipeline_destroyed_count(void) {
    return destroyed_count;
}

void pipeline_record_bind(VkCommandBuffer command_buffer, const struct gpu_pipeline *pipeline) {
    vkCmdBindPipeline(command_buffer, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
}

static struct gpu_binary export_cache(struct gpu *gpu, VkPipelineCache cache) {
    struct gpu_binary binary = {0};
    if (vkGetPipelineCacheData(gpu->device, cache, &binary.size, NULL) == VK_SUCCESS)
        binary.bytes = calloc(1, binary.size);
    if (binary.bytes &&
        vkGetPipelineCacheData(gpu->device, cache, &binary.size, binary.bytes) == VK_SUCCESS)
        return binary;
    free(binary.bytes);
    return (struct gpu_binary){0};
}

static VkResult compile(struct gpu *gpu, const struct kernel *kernel, VkPipelineCache cache,
                        VkPipeline *pipeline) {
    size_t size = 0;
    uint32_t *words = prune_calls(kernel, &size);
    if (!words)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    const VkShaderModuleCreateInfo code = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = size,
        .pCode = words,
    };
    VkShaderModule module;
    VkResult result = vkCreateShaderModule(gpu->device, &code, NULL, &module);
    free(words);
    if (result != VK_SUCCESS)
        return result;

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
    result = vkCreateComputePipelines(gpu->device, cache, 1, &info, NULL, pipeline);
    vkDestroyShaderModule(gpu->device, module, NULL);
    return result;
}

static VkResult compile_with_cache(struct gpu *gpu, const struct kernel *kernel,
                                   struct gpu_binary saved, struct gpu_binary *built,
                                   VkPipeline *pipeline) {
    const VkPipelineCacheCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
        .initialDataSize = saved.size,
        .pInitialData = saved.bytes,
    };
    VkPipelineCache cache;
    VkResult result = vkCreatePipelineCache(gpu->device, &info, NULL, &cache);
    if (result != VK_SUCCESS)
        return result;
    result = compile(gpu, kernel, cache, pipeline);
    if (result == VK_SUCCESS && built)
        *built = export_cache(gpu, cache);
    vkDestroyPipelineCache(gpu->device, cache, NULL);
    return result;
}

struct gpu_pipeline *gpu_pipeline_create(struct gpu *gpu, const struct kernel *kernel,
                                         struct gpu_binary saved, struct gpu_binary *built,
                                         struct error *error) {
    struct gpu_pipeline *pipeline = calloc(1, sizeof *pipeline);
    VkResult result = pipeline ? compile_with_cache(gpu, kernel, saved, built, &pipeline->handle)
                               : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (vulkan_check(result, "build the pipeline", error))
        return pipeline;
    error_prefix(error, "kernel %s", kernel->shader->name);
    free(pipeline);
    return NULL;
}

void gpu_pipeline_destroy(struct gpu *gpu, struct gpu_pipeline *pipeline) {
    if (!pipeline)
        return;
    destroyed_count++;
    vkDestroyPipeline(gpu->device, pipeline->handle, NULL);
    free(pipeline);
}
