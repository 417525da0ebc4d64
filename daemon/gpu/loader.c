#include "daemon/gpu/loader.h"

#include "daemon/base/library.h"
#include "daemon/base/limits.h"
#include "proto/containers.h"

#define DEFINE(name) PFN_##name name;
LOADER_FUNCTIONS(DEFINE)

bool loader_open(struct error *error) {
#define ENTRY(name) {#name, &(name)},
    static const struct library_function functions[] = {LOADER_FUNCTIONS(ENTRY){0}};
    return library_load("libvulkan.so.1", "libvulkan1", functions, error);
}

bool vulkan_check(VkResult result, const char *action, struct error *error) {
    static const struct {
        VkResult result;
        vkm_status status;
        const char *text;
    } causes[] = {
        {VK_ERROR_OUT_OF_HOST_MEMORY, VKM_NO_MEMORY, "the host is out of memory"},
        {VK_ERROR_OUT_OF_DEVICE_MEMORY, VKM_NO_MEMORY, "the device is out of memory"},
        {VK_ERROR_TOO_MANY_OBJECTS, VKM_NO_MEMORY, "the driver holds too many objects"},
        {VK_ERROR_DEVICE_LOST, VKM_DEVICE_LOST, "the device was lost"},
        {VK_ERROR_INITIALIZATION_FAILED, VKM_DEVICE_ERROR, "the driver failed to initialise"},
        {VK_ERROR_INCOMPATIBLE_DRIVER, VKM_DEVICE_ERROR, "no Vulkan driver is installed"},
        {VK_ERROR_LAYER_NOT_PRESENT, VKM_UNSUPPORTED, VALIDATION_LAYER " is not installed"},
    };
    if (result >= VK_SUCCESS)
        return true;
    error_set(error, VKM_DEVICE_ERROR, "cannot %s: VkResult %d", action, (int)result);
    for (size_t i = 0; i < COUNT(causes); i++) {
        if (causes[i].result == result)
            error_set(error, causes[i].status, "cannot %s: %s", action, causes[i].text);
    }
    if (error->status == VKM_NO_MEMORY)
        limits_blame_memory(error);
    limits_blame_descriptors(error); /* Drivers need descriptors, even for memory. */
    return false;
}
