#include "daemon/gpu/device.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/base/log.h"
#include "daemon/gpu/block.h"
#include "daemon/gpu/context.h"
#include "shaders/args.h"

/* In lavapipe, LLVM 15's optimiser crashes on many kernels with 64-bit values, and LLVM 19's does
 * not. The driver reads this variable as it loads, before it can be asked for its LLVM release. So
 * it is first loaded with the optimiser off, and reloaded if it is new enough. */
#define OPTIMISER_VARIABLE "GALLIVM_PERF"
#define FIRST_SOUND_LLVM 19

/* The Vulkan instance and its devices, around the `struct gpu` that the other modules see. */
struct instance {
    struct gpu gpu; /* It comes first, for instance_of(). */
    VkInstance handle;
    VkDebugUtilsMessengerEXT messenger;
    bool disabled_optimiser;  /* true if the daemon, and not the user, set OPTIMISER_VARIABLE */
    struct adapter *adapters; /* one for each of info.devices */
};

static struct instance *instance_of(struct gpu *gpu) {
    return (struct instance *)gpu;
}

/* The count is global because the last messages come while the instance is destroyed. */
static atomic_uint validation_messages;

unsigned gpu_validation_messages(void) {
    return validation_messages;
}

static VKAPI_ATTR VkBool32 VKAPI_CALL on_validation_message(
    VkDebugUtilsMessageSeverityFlagBitsEXT severity, VkDebugUtilsMessageTypeFlagsEXT types,
    const VkDebugUtilsMessengerCallbackDataEXT *data, void *context) {
    (void)severity, (void)types, (void)context;
    validation_messages++;
    log_at(LOG_NOTICE, "validation: %s", data->pMessage);
    return VK_FALSE;
}

static bool create_instance(struct instance *instance, bool validate, struct error *error) {
    static const char *const layers[] = {VALIDATION_LAYER};
    static const char *const extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                             VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    /* General messages are left out: they are the loader's remarks about other drivers. */
    const VkDebugUtilsMessengerCreateInfoEXT messenger = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = on_validation_message,
    };
    const VkValidationFeatureEnableEXT synchronization =
        VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    const VkValidationFeaturesEXT validation = {
        .sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
        .pNext = &messenger,
        .enabledValidationFeatureCount = 1,
        .pEnabledValidationFeatures = &synchronization,
    };
    const VkApplicationInfo application = {
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
        .pApplicationName = "vkmilld",
        .apiVersion = VK_API_VERSION_1_3,
    };
    const VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pNext = validate ? &validation : NULL,
        .pApplicationInfo = &application,
        .enabledLayerCount = validate ? 1 : 0,
        .ppEnabledLayerNames = layers,
        .enabledExtensionCount = validate ? 2 : 0,
        .ppEnabledExtensionNames = extensions,
    };
    VkInstance handle;
    if (!vulkan_check(vkCreateInstance(&info, NULL, &handle), "start Vulkan", error))
        return false;
    instance->handle = handle;
    if (!validate)
        return true;
    PFN_vkCreateDebugUtilsMessengerEXT create =
        (PFN_vkCreateDebugUtilsMessengerEXT)vkGetInstanceProcAddr(handle,
                                                                  "vkCreateDebugUtilsMessengerEXT");
    return vulkan_check(create(handle, &messenger, NULL, &instance->messenger),
                        "listen to the validation layer", error);
}

static bool list_devices(struct instance *instance, struct error *error) {
    VkPhysicalDevice handles[GPU_MAX_DEVICES];
    uint32_t count = GPU_MAX_DEVICES;
    VkResult result = vkEnumeratePhysicalDevices(instance->handle, &count, handles);
    /* The loader reports drivers that find no hardware as a failure to initialise. */
    if (result == VK_ERROR_INITIALIZATION_FAILED || (result == VK_SUCCESS && count == 0))
        return FAIL(error, VKM_DEVICE_ERROR,
                    "Vulkan finds no device: install the GPU's driver, or Mesa's lavapipe to "
                    "compute on the CPU");
    if (!vulkan_check(result, "list Vulkan's devices", error))
        return false;
    instance->adapters = calloc(count, sizeof *instance->adapters);
    if (!instance->adapters)
        return FAIL(error, VKM_NO_MEMORY, "no host memory to list the devices");
    instance->gpu.info.device_count = count;
    for (uint32_t i = 0; i < count; i++)
        adapter_inspect(&instance->adapters[i], handles[i], &instance->gpu.info.devices[i]);
    return true;
}

static void destroy_instance(struct instance *instance) {
    if (instance->messenger) {
        PFN_vkDestroyDebugUtilsMessengerEXT destroy =
            (PFN_vkDestroyDebugUtilsMessengerEXT)vkGetInstanceProcAddr(
                instance->handle, "vkDestroyDebugUtilsMessengerEXT");
        destroy(instance->handle, instance->messenger, NULL);
    }
    if (instance->handle)
        vkDestroyInstance(instance->handle, NULL);
    free(instance->adapters);
}

struct gpu *gpu_create(bool validate, struct error *error) {
    struct instance *instance = calloc(1, sizeof *instance);
    if (!instance)
        return FAIL_NULL(error, VKM_NO_MEMORY, "no host memory to start Vulkan");
    instance->disabled_optimiser = !getenv(OPTIMISER_VARIABLE);
    setenv(OPTIMISER_VARIABLE, "nopt", 0);
    if (loader_open(error) && create_instance(instance, validate, error) &&
        list_devices(instance, error))
        return &instance->gpu;
    gpu_destroy(&instance->gpu);
    return NULL;
}

static bool is_wanted(const struct gpu *gpu, uint32_t index, const char *wanted) {
    if (!wanted)
        return true;
    char *end;
    unsigned long number = strtoul(wanted, &end, 10);
    /* A number too large for an index, such as 4090, is part of a name. */
    if (end != wanted && !*end && number < GPU_MAX_DEVICES)
        return number == index;
    return strcasestr(gpu->info.devices[index].name, wanted) != NULL;
}

static bool choose_device(struct gpu *gpu, const char *wanted, struct error *error) {
    const struct adapter *adapters = instance_of(gpu)->adapters;
    error_set(error, VKM_BAD_ARGUMENT, "no device matches \"%s\"; --list-devices shows them",
              wanted ? wanted : "");
    for (uint32_t i = 0; i < gpu->info.device_count; i++) {
        const struct gpu_description *device = &gpu->info.devices[i];
        if (!is_wanted(gpu, i, wanted))
            continue;
        if (device->reason) {
            error_set(error, VKM_UNSUPPORTED, "cannot use %s: %s", device->name, device->reason);
        } else if (!gpu->adapter || adapters[i].rank > gpu->adapter->rank) {
            gpu->adapter = &adapters[i];
            gpu->info.index = i;
        }
    }
    return gpu->adapter != NULL;
}

static bool create_device(struct gpu *gpu, struct error *error) {
    const struct adapter *adapter = gpu->adapter;
    const char *extensions[2];
    uint32_t extension_count = 0;
    if (adapter->base.properties.apiVersion < VK_API_VERSION_1_3)
        extensions[extension_count++] = VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;
    if (adapter->host_memory.minImportedHostPointerAlignment)
        extensions[extension_count++] = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;
    struct features features;
    adapter_select_features(adapter, &features);
    const float priorities[GPU_SIDE_QUEUES] = {1, 1};
    const VkDeviceQueueCreateInfo queues[] = {
        {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
         .queueFamilyIndex = adapter->queue_family,
         .queueCount = 1,
         .pQueuePriorities = priorities},
        {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
         .queueFamilyIndex = adapter->side_family,
         .queueCount = GPU_SIDE_QUEUES,
         .pQueuePriorities = priorities},
    };
    const VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &features.base,
        .queueCreateInfoCount = gpu->info.has_side_queues ? 2 : 1,
        .pQueueCreateInfos = queues,
        .enabledExtensionCount = extension_count,
        .ppEnabledExtensionNames = extensions,
    };
    VkDevice device;
    if (!vulkan_check(vkCreateDevice(adapter->handle, &info, NULL, &device), "open the device",
                      error))
        return false;
    gpu->device = device;

    const VkPushConstantRange tables = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                        sizeof(struct dispatch_tables)};
    const VkPipelineLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .pushConstantRangeCount = 1,
        .pPushConstantRanges = &tables,
    };
    return vulkan_check(vkCreatePipelineLayout(device, &layout, NULL, &gpu->layout),
                        "create the pipeline layout", error);
}

static bool has_sound_optimiser(const struct gpu *gpu) {
    const char *release = strstr(gpu->adapter->base.properties.deviceName, "LLVM ");
    return gpu->adapter->v12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE && release &&
           strtol(release + strlen("LLVM "), NULL, 10) >= FIRST_SOUND_LLVM;
}

/* The loader unloads a driver with its last instance, so a new instance reads the variable anew. */
static bool reload_with_optimiser(struct instance *instance, const char *wanted,
                                  struct error *error) {
    bool validate = instance->messenger != VK_NULL_HANDLE;
    destroy_instance(instance);
    memset(instance, 0, sizeof *instance);
    unsetenv(OPTIMISER_VARIABLE);
    return create_instance(instance, validate, error) && list_devices(instance, error) &&
           choose_device(&instance->gpu, wanted, error);
}

static bool describe_memory(struct gpu *gpu, struct error *error) {
    const struct adapter *adapter = gpu->adapter;
    struct gpu_info *info = &gpu->info;
    uint32_t host_heap = 0;
    if (!block_find_heap(gpu, GPU_MEMORY_DEVICE, &gpu->device_heap, error) ||
        !block_find_heap(gpu, GPU_MEMORY_HOST, &host_heap, error))
        return false;
    info->imports = block_can_import_memfd(gpu);
    info->memory_size = adapter->memory.memoryHeaps[gpu->device_heap].size;
    info->most_blocks = adapter->base.properties.limits.maxMemoryAllocationCount;
    /* GPU drivers grant far more than their stated largest allocation, or refuse cleanly. A CPU
     * driver takes anything that malloc() gives, and then addresses it with 32 bits. */
    uint64_t largest = adapter->maintenance4.maxBufferSize;
    if (info->traits.device_class == GPU_CLASS_CPU)
        largest = MIN(largest, adapter->v11.maxMemoryAllocationSize);
    info->largest_block = MIN(largest, info->memory_size);
    info->largest_host_block = MIN(largest, adapter->memory.memoryHeaps[host_heap].size);
    return true;
}

bool gpu_open(struct gpu *gpu, const char *wanted, struct error *error) {
    if (!choose_device(gpu, wanted, error) ||
        (instance_of(gpu)->disabled_optimiser && has_sound_optimiser(gpu) &&
         !reload_with_optimiser(instance_of(gpu), wanted, error)))
        return false;
    const VkPhysicalDeviceProperties *properties = &gpu->adapter->base.properties;
    struct gpu_identity *identity = &gpu->info.identity;
    identity->vendor = properties->vendorID;
    identity->device = properties->deviceID;
    identity->driver_version = properties->driverVersion;
    memcpy(identity->cache_uuid, properties->pipelineCacheUUID, sizeof identity->cache_uuid);
    gpu->info.traits = adapter_traits(gpu->adapter);
    gpu->info.has_side_queues = gpu->adapter->side_family != gpu->adapter->queue_family;
    gpu->info.multiprocessors = gpu->adapter->multiprocessors.shaderSMCount;
    gpu->info.suits_polling = adapter_was_measured_polling(gpu->adapter);
    return create_device(gpu, error) && describe_memory(gpu, error);
}

static void destroy_device(struct gpu *gpu) {
    if (!gpu->device)
        return;
    vkDestroyPipelineLayout(gpu->device, gpu->layout, NULL);
    vkDestroyDevice(gpu->device, NULL);
    gpu->layout = VK_NULL_HANDLE;
    gpu->device = VK_NULL_HANDLE;
}

bool gpu_reopen(struct gpu *gpu, struct error *error) {
    destroy_device(gpu);
    return create_device(gpu, error);
}

const struct gpu_info *gpu_info(const struct gpu *gpu) {
    return &gpu->info;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): these names are LeakSanitizer's interface. */
__attribute__((weak)) void __lsan_do_leak_check(void); /* NULL in a build with no sanitizer */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
__attribute__((visibility("default"))) const char *__lsan_default_options(void);

/* The validation layer leaks state of its own, and lavapipe 25 leaks 2,352 bytes once. The layer
 * reports any Vulkan object that the daemon leaks. */
const char *__lsan_default_suppressions(void) {
    return "leak:libVkLayer_khronos_validation.so\nleak:libvulkan_lvp.so";
}

const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}
/* NOLINTEND(bugprone-reserved-identifier) */

void gpu_destroy(struct gpu *gpu) {
    if (!gpu)
        return;
    destroy_device(gpu);
    /* The check for leaks cannot wait for the exit: once Vulkan has unloaded its drivers, whatever
     * their globals held looks leaked. */
    if (__lsan_do_leak_check)
        __lsan_do_leak_check();
    destroy_instance(instance_of(gpu));
    free(instance_of(gpu));
}
