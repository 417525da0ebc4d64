#include "daemon/gpu/clock.h"

#include <string.h>

#include "daemon/gpu/internal.h"
#include "daemon/library.h"

/* From CUDA's driver API, whose functions return 0 for a success. */
enum { ATTRIBUTE_COMPUTE_MODE = 20, COMPUTE_MODE_DEFAULT = 0, LIMIT_STACK_SIZE = 0 };

static struct {
    int (*init)(unsigned flags);
    int (*device_get)(int *device, int ordinal);
    int (*device_uuid)(uint8_t uuid[VK_UUID_SIZE], int device);
    int (*device_attribute)(int *value, int attribute, int device);
    int (*retain_context)(void **context, int device);
    int (*release_context)(int device);
    int (*set_current)(void *context);
    int (*set_limit)(int limit, size_t value);
} cuda;

static bool load_cuda(void) {
    static const struct library_function functions[] = {
        {"cuInit", &cuda.init},
        {"cuDeviceGet", &cuda.device_get},
        {"cuDeviceGetUuid", &cuda.device_uuid},
        {"cuDeviceGetAttribute", &cuda.device_attribute},
        {"cuDevicePrimaryCtxRetain", &cuda.retain_context},
        {"cuDevicePrimaryCtxRelease_v2", &cuda.release_context},
        {"cuCtxSetCurrent", &cuda.set_current},
        {"cuCtxSetLimit", &cuda.set_limit},
        {0}};
    struct error unused;
    return library_load("libcuda.so.1", "of NVIDIA's driver", functions, &unused) &&
           cuda.init(0) == 0;
}

static bool find_device(const struct gpu *gpu, int *device) {
    for (int ordinal = 0; cuda.device_get(device, ordinal) == 0; ordinal++) {
        uint8_t uuid[VK_UUID_SIZE];
        if (cuda.device_uuid(uuid, *device) == 0 &&
            memcmp(uuid, gpu->adapter->v11.deviceUUID, sizeof uuid) == 0)
            return true;
    }
    return false;
}

bool gpu_clock_hold(struct gpu *gpu) {
    int mode = 0;
    void *context = NULL;
    if (gpu->info.traits.device_class != GPU_CLASS_NVIDIA || !load_cuda() ||
        !find_device(gpu, &gpu->cuda_device) ||
        cuda.device_attribute(&mode, ATTRIBUTE_COMPUTE_MODE, gpu->cuda_device) != 0 ||
        mode != COMPUTE_MODE_DEFAULT || cuda.retain_context(&context, gpu->cuda_device) != 0)
        return false;
    /* The context runs no kernel, and its threads' stacks are much of its memory. */
    if (cuda.set_current(context) == 0) {
        cuda.set_limit(LIMIT_STACK_SIZE, 0);
        cuda.set_current(NULL);
    }
    return true;
}

void gpu_clock_release(struct gpu *gpu) {
    cuda.release_context(gpu->cuda_device);
}
