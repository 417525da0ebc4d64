/* The fault injector of vkmilld-faulty, which stands between the daemon and its allocator and
 * driver. It reaches the daemon's own calls, and not those within a library. A loss or a hang is
 * only what the daemon is told, so no real device is harmed. A test controls it through the file in
 * $VKMILL_FAULTS, whose first words tests/faults/control.py also declares. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <msgpack.h>
#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#include "tests/faults/injector.h"

#define MAX_PATHS 8192
#define GUARD_BYTES (1 << 20)
#define MAX_FRAMES 24
#define MAX_INTERCEPTIONS 64

enum kind { KIND_NONE, KIND_HOST, KIND_VULKAN };

static struct control {
    /* Calls of this kind fail, once for each chain of callers in a round. The first round fails a
     * chain's first call, the next its second, and so on up to `failures`. The counts outlast the
     * process. */
    _Atomic uint32_t kind, failures, round;
    _Atomic uint32_t stalled;  /* While this is set, the device seems to finish nothing. */
    _Atomic uint32_t blocked;  /* A function waits while its bit is set. */
    _Atomic uint32_t lost;     /* Each bit makes one function's next call report a lost device. */
    _Atomic uint32_t injected; /* how many calls have failed so far */
    _Atomic uint32_t guarded;  /* If set, clients' memory is mapped between unreadable pages. */
    struct polling_faults polling;
    struct path {
        uint64_t hash;
        uint32_t round, seen, failed;
    } paths[MAX_PATHS];
} * control;

enum { SUBMIT = 1, FINISH = 2, OPEN = 4, ALLOCATE = 8 };

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): names of the linker's */
extern const char __executable_start[], __etext[];
__typeof__(mmap) __real_mmap;

__attribute__((constructor)) static void open_control(void) {
    const char *path = getenv("VKMILL_FAULTS");
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0 || ftruncate(file, sizeof *control) != 0)
        abort();
    control = __real_mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    control->stalled = control->blocked = 0; /* A new process has a new device. */
}

struct polling_faults *polling_faults(void) {
    return &control->polling;
}

static uint64_t hash_callers(void) {
    void *frames[MAX_FRAMES];
    uint64_t hash = 1;
    for (int count = backtrace(frames, MAX_FRAMES), i = 0; i < count; i++) {
        const char *code = frames[i];
        if (code >= __executable_start && code < __etext)
            hash = (hash ^ (uint64_t)(code - __executable_start)) * UINT64_C(0x100000001b3);
    }
    return hash;
}

static bool fails(enum kind kind, const char *name) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (control->kind != kind)
        return false;
    uint64_t hash = hash_callers();
    pthread_mutex_lock(&lock);
    size_t place = hash % MAX_PATHS;
    while (control->paths[place].hash && control->paths[place].hash != hash)
        place = (place + 1) % MAX_PATHS;
    struct path *path = &control->paths[place];
    path->hash = hash;
    path->seen = path->round == control->round ? path->seen + 1 : 1;
    path->round = control->round;
    bool due = path->seen == path->failed + 1 && path->seen <= control->failures;
    if (due) {
        path->failed++;
        path->seen = UINT32_MAX / 2;
        control->injected++;
        dprintf(STDERR_FILENO, "injected: %s\n", name);
    }
    pthread_mutex_unlock(&lock);
    errno = due ? ENOMEM : errno;
    return due;
}

/* Several threads ask whether work has finished, and a lost device gives them all one answer. */
static _Atomic bool stays_lost;

static bool reports_loss(uint32_t bit) {
    return atomic_fetch_and(&control->lost, ~bit) & bit;
}

#define WRAP(kind, type, name, failure, parameters, arguments)                                     \
    type __wrap_##name parameters {                                                                \
        return fails(kind, #name) ? (failure) : __real_##name arguments;                           \
    }
#define HOST(type, name, ...)                                                                      \
    DECLARE(name);                                                                                 \
    WRAP(KIND_HOST, type, name, __VA_ARGS__)

/* The daemon looks up Vulkan's functions by name, and gets these in their place. */
static struct interception {
    const char *name;
    void **real, *wrapper;
} interceptions[MAX_INTERCEPTIONS];
static size_t interception_count;

#define INTERCEPT(name)                                                                            \
    static __typeof__(name) *__real_##name, __wrap_##name;                                         \
    __attribute__((constructor)) static void list_##name(void) {                                   \
        interceptions[interception_count++] =                                                      \
            (struct interception){#name, (void **)&__real_##name, __wrap_##name};                  \
    }

DECLARE(dlsym);
void *__wrap_dlsym(void *library, const char *name) {
    void *found = __real_dlsym(library, name);
    for (size_t i = 0; found && i < interception_count; i++) {
        if (strcmp(interceptions[i].name, name) == 0) {
            *interceptions[i].real = found;
            return interceptions[i].wrapper;
        }
    }
    return found;
}

#define VULKAN(name, ...)                                                                          \
    INTERCEPT(name) WRAP(KIND_VULKAN, VkResult, name, VK_ERROR_OUT_OF_HOST_MEMORY, __VA_ARGS__)
#define CREATE(name, info, handle)                                                                 \
    VULKAN(name, (VkDevice d, const info *i, const VkAllocationCallbacks *a, handle *h),           \
           (d, i, a, h))

/* clang-format off */
HOST(void *, malloc, NULL, (size_t s), (s))
HOST(void *, calloc, NULL, (size_t n, size_t s), (n, s))
HOST(void *, aligned_alloc, NULL, (size_t a, size_t s), (a, s))
HOST(void *, reallocarray, NULL, (void *p, size_t n, size_t s), (p, n, s))
HOST(void *, tsearch, NULL, (const void *k, void **t, __compar_fn_t c), (k, t, c))
HOST(FILE *, open_memstream, NULL, (char **t, size_t *s), (t, s))
HOST(int, nng_aio_alloc, NNG_ENOMEM, (nng_aio **a, void (*f)(void *), void *c), (a, f, c))
HOST(int, nng_ctx_open, NNG_ENOMEM, (nng_ctx *c, nng_socket s), (c, s))
HOST(int, nng_msg_alloc, NNG_ENOMEM, (nng_msg **m, size_t s), (m, s))
HOST(int, nng_rep0_open, NNG_ENOMEM, (nng_socket *s), (s))
HOST(msgpack_unpack_return, msgpack_unpack_next, MSGPACK_UNPACK_NOMEM_ERROR,
     (msgpack_unpacked *r, const char *d, size_t s, size_t *o), (r, d, s, o))

CREATE(vkCreateBuffer, VkBufferCreateInfo, VkBuffer)
CREATE(vkCreateCommandPool, VkCommandPoolCreateInfo, VkCommandPool)
CREATE(vkCreateEvent, VkEventCreateInfo, VkEvent)
CREATE(vkCreatePipelineCache, VkPipelineCacheCreateInfo, VkPipelineCache)
CREATE(vkCreatePipelineLayout, VkPipelineLayoutCreateInfo, VkPipelineLayout)
CREATE(vkCreateQueryPool, VkQueryPoolCreateInfo, VkQueryPool)
CREATE(vkCreateSemaphore, VkSemaphoreCreateInfo, VkSemaphore)
CREATE(vkCreateShaderModule, VkShaderModuleCreateInfo, VkShaderModule)
VULKAN(vkAllocateCommandBuffers,
       (VkDevice d, const VkCommandBufferAllocateInfo *i, VkCommandBuffer *c), (d, i, c))
VULKAN(vkBeginCommandBuffer, (VkCommandBuffer c, const VkCommandBufferBeginInfo *i), (c, i))
VULKAN(vkBindBufferMemory, (VkDevice d, VkBuffer b, VkDeviceMemory m, VkDeviceSize o), (d, b, m, o))
VULKAN(vkCreateComputePipelines,
       (VkDevice d, VkPipelineCache c, uint32_t n, const VkComputePipelineCreateInfo *i,
        const VkAllocationCallbacks *a, VkPipeline *p), (d, c, n, i, a, p))
VULKAN(vkCreateInstance,
       (const VkInstanceCreateInfo *i, const VkAllocationCallbacks *a, VkInstance *h), (i, a, h))
VULKAN(vkEndCommandBuffer, (VkCommandBuffer c), (c))
VULKAN(vkEnumerateDeviceExtensionProperties,
       (VkPhysicalDevice d, const char *l, uint32_t *n, VkExtensionProperties *p), (d, l, n, p))
VULKAN(vkEnumeratePhysicalDevices, (VkInstance i, uint32_t *n, VkPhysicalDevice *d), (i, n, d))
VULKAN(vkGetPipelineCacheData, (VkDevice d, VkPipelineCache c, size_t *s, void *b), (d, c, s, b))
VULKAN(vkGetQueryPoolResults,
       (VkDevice d, VkQueryPool q, uint32_t f, uint32_t n, size_t s, void *b, VkDeviceSize t,
        VkQueryResultFlags l), (d, q, f, n, s, b, t, l))
VULKAN(vkMapMemory,
       (VkDevice d, VkDeviceMemory m, VkDeviceSize o, VkDeviceSize s, VkMemoryMapFlags f, void **b),
       (d, m, o, s, f, b))
VULKAN(vkResetEvent, (VkDevice d, VkEvent e), (d, e))
/* clang-format on */

DECLARE(mmap);
void *__wrap_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    if (fails(KIND_HOST, "mmap"))
        return MAP_FAILED;
    if (control->guarded) {
        char *guards = __real_mmap(NULL, size + 2 * GUARD_BYTES, PROT_NONE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        address = guards + GUARD_BYTES;
        flags |= MAP_FIXED;
    }
    return __real_mmap(address, size, protection, flags, file, offset);
}

INTERCEPT(vkCreateDevice)
VkResult __wrap_vkCreateDevice(VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkDevice *device) {
    control->lost &= ~(uint32_t)ALLOCATE;
    stays_lost = false;
    while (control->blocked & OPEN)
        usleep(1000);
    if (reports_loss(OPEN) || fails(KIND_VULKAN, "vkCreateDevice"))
        return VK_ERROR_DEVICE_LOST;
    return __real_vkCreateDevice(adapter, info, allocator, device);
}

INTERCEPT(vkAllocateMemory)
VkResult __wrap_vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                                 const VkAllocationCallbacks *allocator, VkDeviceMemory *memory) {
    while (control->blocked & ALLOCATE)
        usleep(1000);
    if (control->lost & ALLOCATE) /* Allocations fail until the device is replaced. */
        return VK_ERROR_DEVICE_LOST;
    return fails(KIND_VULKAN, "vkAllocateMemory")
               ? VK_ERROR_OUT_OF_DEVICE_MEMORY
               : __real_vkAllocateMemory(device, info, allocator, memory);
}

INTERCEPT(vkQueueSubmit)
VkResult __wrap_vkQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *info,
                              VkFence fence) {
    if (reports_loss(SUBMIT))
        return VK_ERROR_DEVICE_LOST;
    return fails(KIND_VULKAN, "vkQueueSubmit") ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                               : __real_vkQueueSubmit(queue, count, info, fence);
}

static VkResult finish(const char *name, VkResult result) {
    if (control->lost & FINISH) {
        stays_lost = true;
        control->lost &= ~(uint32_t)FINISH;
    }
    return stays_lost || fails(KIND_VULKAN, name) ? VK_ERROR_DEVICE_LOST : result;
}

INTERCEPT(vkGetEventStatus)
VkResult __wrap_vkGetEventStatus(VkDevice device, VkEvent event) {
    if (control->stalled)
        return VK_EVENT_RESET;
    return finish("vkGetEventStatus", __real_vkGetEventStatus(device, event));
}

INTERCEPT(vkGetSemaphoreCounterValue)
VkResult __wrap_vkGetSemaphoreCounterValue(VkDevice device, VkSemaphore timeline, uint64_t *value) {
    *value = 0;
    if (control->stalled)
        return VK_SUCCESS;
    return finish("vkGetSemaphoreCounterValue",
                  __real_vkGetSemaphoreCounterValue(device, timeline, value));
}

INTERCEPT(vkWaitSemaphores)
VkResult __wrap_vkWaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t ns) {
    VkResult result = __real_vkWaitSemaphores(device, info, ns);
    if (control->stalled && ns != UINT64_MAX)
        return VK_TIMEOUT;
    while (control->stalled)
        usleep(1000);
    return finish("vkWaitSemaphores", result);
}

/* The real device is not lost, so it must still be waited for. */
INTERCEPT(vkQueueWaitIdle)
VkResult __wrap_vkQueueWaitIdle(VkQueue queue) {
    VkResult result = __real_vkQueueWaitIdle(queue);
    while (control->stalled)
        usleep(1000);
    return fails(KIND_VULKAN, "vkQueueWaitIdle") ? VK_ERROR_OUT_OF_HOST_MEMORY : result;
}
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */
