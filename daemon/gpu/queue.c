#include "daemon/gpu/queue.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/gpu/frame.h"
#include "daemon/gpu/timeline.h"

/* Signalling a semaphore raises an interrupt, which can cost a core more time than a small job
 * takes. So a brief submission of a reused command buffer only sets an event. After this many, one
 * signals anyway, so that the driver and any layer release what they keep of earlier ones. */
#define MAX_UNSIGNALLED 1024

struct in_flight {
    struct frame *frame;
    bool signals; /* true if the timeline tells of its submission's end, false if the event does */
};

struct gpu_queue {
    struct gpu *gpu;
    VkQueue handle;
    VkSemaphore timeline; /* Its value is the number of a finished submission. */
    uint64_t submitted, last_signal_submitted;
    /* The last submission that a poll found finished: by either means, and by the timeline. */
    uint64_t finished, signalled;
    struct in_flight slots[GPU_QUEUE_DEPTH];
    struct dispatch_list list; /* the latest submission's */
};

struct gpu_queue *gpu_queue_create(struct gpu *gpu, uint64_t last, struct error *error) {
    struct gpu_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return FAIL_NULL(error, VKM_NO_MEMORY, "no host memory for the queue");
    queue->gpu = gpu;
    queue->submitted = queue->last_signal_submitted = queue->finished = queue->signalled = last;
    vkGetDeviceQueue(gpu->device, gpu->adapter->queue_family, 0, &queue->handle);
    bool ok = timeline_create(gpu, last, &queue->timeline, error);
    for (int i = 0; ok && i < GPU_QUEUE_DEPTH; i++)
        ok = (queue->slots[i].frame = frame_create(gpu, error)) != NULL;
    if (ok)
        return queue;
    gpu_queue_destroy(queue);
    return NULL;
}

bool gpu_queue_settle(struct gpu_queue *queue, struct error *error) {
    VkResult result = vkQueueWaitIdle(queue->handle);
    return result == VK_ERROR_DEVICE_LOST || vulkan_check(result, "wait for the device", error);
}

void gpu_queue_destroy(struct gpu_queue *queue) {
    if (!queue)
        return;
    vkQueueWaitIdle(queue->handle);
    for (int i = 0; i < GPU_QUEUE_DEPTH; i++)
        frame_destroy(queue->slots[i].frame);
    vkDestroySemaphore(queue->gpu->device, queue->timeline, NULL);
    free(queue);
}

static struct in_flight *slot_of(struct gpu_queue *queue, uint64_t number) {
    return &queue->slots[number % GPU_QUEUE_DEPTH];
}

/* With NULL for the commands, this submits only the signal. */
static bool submit(struct gpu_queue *queue, VkCommandBuffer command_buffer, bool signals,
                   struct error *error) {
    if (signals)
        queue->last_signal_submitted = queue->submitted;
    return vulkan_check(timeline_submit(queue->handle, command_buffer,
                                        signals ? queue->timeline : VK_NULL_HANDLE,
                                        queue->submitted),
                        "submit the job", error);
}

static bool signal_latest(struct gpu_queue *queue, struct error *error) {
    if (queue->last_signal_submitted == queue->submitted)
        return true;
    slot_of(queue, queue->submitted)->signals = true;
    return submit(queue, NULL, true, error);
}

/* The validation layer can follow a wait only for a value that is itself signalled. */
bool gpu_queue_make_waitable(struct gpu_queue *queue, uint64_t *number, struct error *error) {
    while (*number < queue->submitted && !slot_of(queue, *number)->signals)
        ++*number;
    return *number < queue->submitted || signal_latest(queue, error);
}

bool gpu_queue_submit(struct gpu_queue *queue, uint64_t number,
                      const struct gpu_submission *submission, struct error *error) {
    struct in_flight *slot = slot_of(queue, number);
    if (number > GPU_QUEUE_DEPTH)
        queue->finished = MAX(queue->finished, number - GPU_QUEUE_DEPTH);
    /* The submission before must signal, or a wait for it would last until this long one ends. */
    if (!submission->brief && queue->finished < queue->submitted && !signal_latest(queue, error))
        return false;

    dispatch_list_build(&queue->list, submission->jobs, submission->count);
    bool reused = false;
    VkCommandBuffer command_buffer = frame_prepare(slot->frame, submission, &queue->list, number,
                                                   queue->signalled, &reused, error);
    if (!command_buffer)
        return false;
    queue->submitted = number;
    slot->signals =
        !reused || !submission->brief || number - queue->last_signal_submitted > MAX_UNSIGNALLED;
    return (slot->signals ||
            vulkan_check(vkResetEvent(queue->gpu->device, frame_event(slot->frame)),
                         "submit the job", error)) &&
           submit(queue, command_buffer, slot->signals, error);
}

static bool read_timeline(const struct gpu_queue *queue, uint64_t *value, struct error *error) {
    VkResult result = vkGetSemaphoreCounterValue(queue->gpu->device, queue->timeline, value);
    /* A driver may release the waiters of a lost device by signalling the highest value. */
    return vulkan_check(result == VK_SUCCESS && *value == UINT64_MAX ? VK_ERROR_DEVICE_LOST
                                                                     : result,
                        "finish the job", error);
}

/* acquire_results() makes a finished submission's writes visible to this thread. Lavapipe reads the
 * timeline's value outside its lock, so a value that the waiter thread has just stored can arrive
 * without synchronisation. A second read takes that lock, and so synchronises the two threads. */
static bool acquire_results(const struct gpu_queue *queue, struct error *error) {
    uint64_t unused;
    return gpu_info(queue->gpu)->traits.device_class != GPU_CLASS_CPU ||
           read_timeline(queue, &unused, error);
}

bool gpu_queue_poll(struct gpu_queue *queue, uint64_t *finished, struct error *error) {
    for (bool ended = true; ended && queue->finished < queue->submitted; queue->finished += ended) {
        const struct in_flight *slot = slot_of(queue, queue->finished + 1);
        if (slot->signals) {
            if (!read_timeline(queue, &queue->signalled, error))
                return false;
            ended = queue->signalled > queue->finished;
            if (ended && !acquire_results(queue, error))
                return false;
        } else {
            VkResult result = vkGetEventStatus(queue->gpu->device, frame_event(slot->frame));
            if (!vulkan_check(result, "finish the job", error))
                return false;
            ended = result == VK_EVENT_SET;
        }
    }
    *finished = queue->finished;
    return true;
}

bool gpu_queue_wait(struct gpu_queue *queue, uint64_t number, uint64_t *finished,
                    struct error *error) {
    return vulkan_check(timeline_wait(queue->gpu, queue->timeline, number, UINT64_MAX),
                        "finish the job", error) &&
           read_timeline(queue, finished, error);
}

uint64_t gpu_queue_signalled(const struct gpu_queue *queue) {
    return queue->signalled;
}

const uint32_t *gpu_queue_statuses(const struct gpu_queue *queue, uint64_t number) {
    return frame_statuses(queue->slots[number % GPU_QUEUE_DEPTH].frame);
}

uint64_t gpu_queue_dispatches(const struct gpu_queue *queue) {
    return queue->list.dispatch_count - queue->list.resumed_count;
}

uint64_t gpu_queue_nanoseconds(const struct gpu_queue *queue, uint64_t number) {
    return frame_nanoseconds(queue->slots[number % GPU_QUEUE_DEPTH].frame);
}
