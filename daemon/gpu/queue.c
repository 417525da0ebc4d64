#include "daemon/gpu/queue.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/gpu/frame.h"

/* Signalling a semaphore raises an interrupt, which can cost a core more than a small job takes. So
 * a brief submission of reused commands only sets an event. Every so often one signals all the
 * same, for the driver and any layer to let go of what they keep of those before it. */
#define MAX_UNSIGNALLED 1024

struct gpu_queue {
    struct gpu *gpu;
    VkQueue handle;
    VkSemaphore timeline; /* its value is a finished number */
    uint64_t submitted, last_signal;
    /* As far as polls have seen: by either means, and by the timeline. */
    uint64_t finished, signalled;
    struct frame frames[GPU_QUEUE_DEPTH];
    struct agenda agenda; /* of the batch being submitted */
};

struct gpu_queue *gpu_queue_create(struct gpu *gpu, uint64_t last, struct error *error) {
    struct gpu_queue *queue = calloc(1, sizeof *queue);
    if (!queue) {
        error_set(error, VKM_NO_MEMORY, "no host memory for the queue");
        return NULL;
    }
    queue->gpu = gpu;
    queue->submitted = queue->last_signal = queue->finished = queue->signalled = last;
    vkGetDeviceQueue(gpu->device, gpu->adapter->queue_family, 0, &queue->handle);
    const VkSemaphoreTypeCreateInfo type = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
        .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE,
        .initialValue = last,
    };
    const VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                        .pNext = &type};
    bool ok = vulkan_check(vkCreateSemaphore(gpu->device, &info, NULL, &queue->timeline),
                           "create a semaphore", error);
    for (int i = 0; ok && i < GPU_QUEUE_DEPTH; i++)
        ok = frame_init(gpu, &queue->frames[i], error);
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
    struct gpu *gpu = queue->gpu;
    vkQueueWaitIdle(queue->handle);
    for (int i = 0; i < GPU_QUEUE_DEPTH; i++)
        frame_finish(gpu, &queue->frames[i]);
    vkDestroySemaphore(gpu->device, queue->timeline, NULL);
    free(queue);
}

static struct frame *frame_of(struct gpu_queue *queue, uint64_t number) {
    return &queue->frames[number % GPU_QUEUE_DEPTH];
}

/* Of no commands, if those are NULL. */
static bool submit(struct gpu_queue *queue, VkCommandBuffer commands, bool signals,
                   struct error *error) {
    const VkTimelineSemaphoreSubmitInfo signal = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &queue->submitted,
    };
    const VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = signals ? &signal : NULL,
        .commandBufferCount = commands ? 1 : 0,
        .pCommandBuffers = &commands,
        .signalSemaphoreCount = signals ? 1 : 0,
        .pSignalSemaphores = &queue->timeline,
    };
    if (signals)
        queue->last_signal = queue->submitted;
    return vulkan_check(vkQueueSubmit(queue->handle, 1, &info, VK_NULL_HANDLE), "submit the job",
                        error);
}

static bool signal_latest(struct gpu_queue *queue, struct error *error) {
    if (queue->last_signal == queue->submitted)
        return true;
    frame_of(queue, queue->submitted)->signals = true;
    return submit(queue, NULL, true, error);
}

/* The validation layer can follow a wait only for a value that is itself signalled. */
bool gpu_queue_ready_wait(struct gpu_queue *queue, uint64_t *number, struct error *error) {
    while (*number < queue->submitted && !frame_of(queue, *number)->signals)
        ++*number;
    return *number < queue->submitted || signal_latest(queue, error);
}

bool gpu_queue_submit(struct gpu_queue *queue, uint64_t number,
                      const struct gpu_submission *submission, struct error *error) {
    struct frame *frame = frame_of(queue, number);
    if (number > GPU_QUEUE_DEPTH)
        queue->finished = MAX(queue->finished, number - GPU_QUEUE_DEPTH);
    /* Or whoever waits for the one before would wait for this one too. */
    if (!submission->brief && queue->finished < queue->submitted && !signal_latest(queue, error))
        return false;

    agenda_make(&queue->agenda, submission->jobs, submission->count);
    frame_load(frame, submission, &queue->agenda);
    bool reused = false;
    struct recording *recording = frame_record(queue->gpu, frame, submission, &queue->agenda,
                                               queue->signalled, &reused, error);
    if (!recording)
        return false;
    recording->last_use = queue->submitted = number;
    frame->signals = !reused || !submission->brief || number - queue->last_signal > MAX_UNSIGNALLED;
    return (frame->signals || vulkan_check(vkResetEvent(queue->gpu->device, frame->event),
                                           "submit the job", error)) &&
           submit(queue, recording->commands, frame->signals, error);
}

static bool read_timeline(const struct gpu_queue *queue, uint64_t *value, struct error *error) {
    VkResult result = vkGetSemaphoreCounterValue(queue->gpu->device, queue->timeline, value);
    /* A driver may release the waiters of a lost device by signalling the highest value. */
    return vulkan_check(result == VK_SUCCESS && *value == UINT64_MAX ? VK_ERROR_DEVICE_LOST
                                                                     : result,
                        "finish the job", error);
}

bool gpu_queue_poll(struct gpu_queue *queue, uint64_t *finished, struct error *error) {
    for (bool ended = true; ended && queue->finished < queue->submitted; queue->finished += ended) {
        const struct frame *frame = frame_of(queue, queue->finished + 1);
        if (frame->signals) {
            if (!read_timeline(queue, &queue->signalled, error))
                return false;
            ended = queue->signalled > queue->finished;
        } else {
            VkResult result = vkGetEventStatus(queue->gpu->device, frame->event);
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
    const VkSemaphoreWaitInfo wait = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
        .semaphoreCount = 1,
        .pSemaphores = &queue->timeline,
        .pValues = &number,
    };
    return vulkan_check(vkWaitSemaphores(queue->gpu->device, &wait, UINT64_MAX), "finish the job",
                        error) &&
           read_timeline(queue, finished, error);
}

uint64_t gpu_queue_signalled(const struct gpu_queue *queue) {
    return queue->signalled;
}

const uint32_t *gpu_queue_statuses(const struct gpu_queue *queue, uint64_t number) {
    return frame_statuses(&queue->frames[number % GPU_QUEUE_DEPTH]);
}

uint64_t gpu_queue_dispatches(const struct gpu_queue *queue) {
    return queue->agenda.dispatch_count;
}

uint64_t gpu_queue_nanoseconds(const struct gpu_queue *queue, uint64_t number) {
    const struct adapter *adapter = queue->gpu->adapter;
    uint64_t ticks[2];
    if (vkGetQueryPoolResults(queue->gpu->device,
                              queue->frames[number % GPU_QUEUE_DEPTH].timestamps, 0, 2,
                              sizeof ticks, ticks, sizeof *ticks,
                              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT) != VK_SUCCESS)
        return 0;
    uint64_t elapsed = (ticks[1] - ticks[0]) & UINT64_MAX >> (64 - adapter->timestamp_bits);
    return (uint64_t)((double)elapsed * adapter->base.properties.limits.timestampPeriod);
}
