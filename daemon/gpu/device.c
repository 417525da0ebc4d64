#include "daemon/gpu/internal.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/gpu/sanitizer.h"
#include "daemon/limits.h"
#include "daemon/log.h"
#include "shaders/args.h"

#define VALIDATION_LAYER "VK_LAYER_KHRONOS_validation"

/* In lavapipe, LLVM 15's optimiser crashes on many kernels with 64-bit values, and that of 19 and
 * later does not. The driver reads the variable as it is loaded, before its release of LLVM can be
 * asked. So it is first loaded with the optimiser off, and again if it turns out to be new enough.
 */
#define OPTIMISER_VARIABLE "GALLIVM_PERF"
#define FIRST_SOUND_LLVM 19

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
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++) {
        if (causes[i].result == result)
            error_set(error, causes[i].status, "cannot %s: %s", action, causes[i].text);
    }
    if (error->status == VKM_NO_MEMORY)
        limits_blame_memory(error);
    limits_blame_descriptors(error); /* Drivers take some for memory, and for their files. */
    return false;
}

/* Not part of a gpu, since the last complaints come as that is destroyed. */
static atomic_uint complaints;

unsigned gpu_complaints(void) {
    return complaints;
}

static VKAPI_ATTR VkBool32 VKAPI_CALL on_complaint(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                   VkDebugUtilsMessageTypeFlagsEXT types,
                                                   const VkDebugUtilsMessengerCallbackDataEXT *data,
                                                   void *context) {
    (void)severity;
    (void)types;
    (void)context;
    complaints++;
    log_at(LOG_NOTICE, "validation: %s", data->pMessage);
    return VK_FALSE;
}

static bool create_instance(struct gpu *gpu, bool validate, struct error *error) {
    static const char *const layers[] = {VALIDATION_LAYER};
    static const char *const extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                             VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    /* The loader's remarks about other drivers are of the general type, which is left out. */
    const VkDebugUtilsMessengerCreateInfoEXT messenger = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = on_complaint,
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
    VkInstance instance;
    if (!vulkan_check(vkCreateInstance(&info, NULL, &instance), "start Vulkan", error))
        return false;
    gpu->instance = instance;
    if (!validate)
        return true;
    PFN_vkCreateDebugUtilsMessengerEXT create =
        (PFN_vkCreateDebugUtilsMessengerEXT)vkGetInstanceProcAddr(instance,
                                                                  "vkCreateDebugUtilsMessengerEXT");
    return vulkan_check(create(instance, &messenger, NULL, &gpu->messenger),
                        "listen to the validation layer", error);
}

static bool list_devices(struct gpu *gpu, struct error *error) {
    VkPhysicalDevice handles[GPU_MAX_DEVICES];
    uint32_t count = GPU_MAX_DEVICES;
    VkResult result = vkEnumeratePhysicalDevices(gpu->instance, &count, handles);
    /* The loader reports drivers that find no hardware as a failure to initialise. */
    if (result == VK_ERROR_INITIALIZATION_FAILED || (result == VK_SUCCESS && count == 0))
        return FAIL(error, VKM_DEVICE_ERROR,
                    "Vulkan finds no device: install the GPU's driver, or Mesa's lavapipe to "
                    "compute on the CPU");
    if (!vulkan_check(result, "list Vulkan's devices", error))
        return false;
    gpu->adapters = calloc(count, sizeof *gpu->adapters);
    if (!gpu->adapters)
        return FAIL(error, VKM_NO_MEMORY, "no host memory to list the devices");
    gpu->info.device_count = count;
    for (uint32_t i = 0; i < count; i++)
        adapter_inspect(&gpu->adapters[i], handles[i], &gpu->info.devices[i]);
    return true;
}

static void destroy_messenger(struct gpu *gpu) {
    if (!gpu->messenger)
        return;
    PFN_vkDestroyDebugUtilsMessengerEXT destroy =
        (PFN_vkDestroyDebugUtilsMessengerEXT)vkGetInstanceProcAddr(
            gpu->instance, "vkDestroyDebugUtilsMessengerEXT");
    destroy(gpu->instance, gpu->messenger, NULL);
}

static void destroy_instance(struct gpu *gpu) {
    if (gpu->instance)
        vkDestroyInstance(gpu->instance, NULL);
    free(gpu->adapters);
}

struct gpu *gpu_create(bool validate, struct error *error) {
    struct gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu) {
        error_set(error, VKM_NO_MEMORY, "no host memory to start Vulkan");
        return NULL;
    }
    gpu->withholds_optimiser = !getenv(OPTIMISER_VARIABLE);
    setenv(OPTIMISER_VARIABLE, "nopt", 0);
    if (loader_open(error) && create_instance(gpu, validate, error) && list_devices(gpu, error))
        return gpu;
    gpu_destroy(gpu);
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
    error_set(error, VKM_BAD_ARGUMENT, "no device matches \"%s\"; --list-devices shows them",
              wanted ? wanted : "");
    for (uint32_t i = 0; i < gpu->info.device_count; i++) {
        const struct gpu_description *device = &gpu->info.devices[i];
        if (!is_wanted(gpu, i, wanted))
            continue;
        if (device->reason) {
            error_set(error, VKM_UNSUPPORTED, "cannot use %s: %s", device->name, device->reason);
        } else if (!gpu->adapter || gpu->adapters[i].rank > gpu->adapter->rank) {
            gpu->adapter = &gpu->adapters[i];
            gpu->info.index = i;
        }
    }
    return gpu->adapter != NULL;
}

/* Only what kernels use: some features, such as robust access, cost time once they are on. */
static void select_features(struct features *on, const struct features *has) {
    features_chain(on);
    on->base.features.shaderInt64 = VK_TRUE;
    on->base.features.shaderFloat64 = has->base.features.shaderFloat64;
    on->v11.storageBuffer16BitAccess = VK_TRUE;
    on->v12.storageBuffer8BitAccess = VK_TRUE;
    on->v12.bufferDeviceAddress = VK_TRUE;
    on->v12.scalarBlockLayout = VK_TRUE;
    on->v12.timelineSemaphore = VK_TRUE;
    on->subgroups.subgroupSizeControl = has->subgroups.subgroupSizeControl;
    on->subgroups.computeFullSubgroups = VK_TRUE;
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
    select_features(&features, &adapter->features);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = adapter->queue_family,
        .queueCount = 1,
        .pQueuePriorities = &priority,
    };
    const VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &features.base,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue,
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

/* The loader unloads a driver with its last instance. */
static bool reload_with_optimiser(struct gpu *gpu, const char *wanted, struct error *error) {
    bool validate = gpu->messenger != VK_NULL_HANDLE;
    destroy_messenger(gpu);
    destroy_instance(gpu);
    memset(gpu, 0, sizeof *gpu);
    unsetenv(OPTIMISER_VARIABLE);
    return create_instance(gpu, validate, error) && list_devices(gpu, error) &&
           choose_device(gpu, wanted, error);
}

bool gpu_open(struct gpu *gpu, const char *wanted, struct error *error) {
    if (!choose_device(gpu, wanted, error) ||
        (gpu->withholds_optimiser && has_sound_optimiser(gpu) &&
         !reload_with_optimiser(gpu, wanted, error)))
        return false;
    const VkPhysicalDeviceProperties *properties = &gpu->adapter->base.properties;
    struct gpu_identity *identity = &gpu->info.identity;
    identity->vendor = properties->vendorID;
    identity->device = properties->deviceID;
    identity->driver_version = properties->driverVersion;
    memcpy(identity->cache_uuid, properties->pipelineCacheUUID, sizeof identity->cache_uuid);
    gpu->info.traits = adapter_traits(gpu->adapter);
    return create_device(gpu, error) && block_choose_memory(gpu, error);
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

void gpu_destroy(struct gpu *gpu) {
    if (!gpu)
        return;
    destroy_device(gpu);
    destroy_messenger(gpu);
    sanitizer_check_leaks();
    destroy_instance(gpu);
    free(gpu);
}
