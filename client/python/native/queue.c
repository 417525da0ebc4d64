#include "client/python/native/queue.h"

#include <sys/param.h>

#include "client/python/native/buffer.h"
#include "proto/error.h"

/* The daemon grants small arrays from slabs, so this much more memory is assumed to fit too. */
#define GRANT_SLACK ((size_t)1 << 20)

/* A queued job, or its outcome. The queue, tickets, buffers and later jobs hold references. */
struct queued_job {
    size_t references;
    struct queued_job *next;
    vkm_job *job; /* NULL once the job has ended */
    uint64_t id;
    uint64_t number; /* its place in the queue, which threads may fill out of the order of ids */
    PyObject *origin;
    struct queued_job *cause; /* the earlier job whose failure spoils this one's results; or NULL */
    size_t source_count;
    struct error outcome;         /* The message is not zeroed. */
    struct queued_job *sources[]; /* the unfinished jobs that wrote its operands */
};

static struct queued_job *retain(struct queued_job *queued) {
    queued->references++;
    return queued;
}

static void release_sources(struct queued_job *queued) {
    while (queued->source_count)
        queued_job_release(queued->sources[--queued->source_count]);
}

void queued_job_release(struct queued_job *queued) {
    if (!queued || --queued->references)
        return;
    release_sources(queued);
    queued_job_release(queued->cause);
    Py_DECREF(queued->origin);
    PyMem_Free(queued);
}

static struct queued_job *take_oldest(struct queue *queue) {
    struct queued_job *oldest = queue->oldest;
    queue->oldest = oldest->next;
    queue->count--;
    return oldest;
}

void queue_clear(struct queue *queue) {
    while (queue->oldest)
        queued_job_release(take_oldest(queue));
}

/* Gives the job whose own failure spoils an ended job's results, or NULL. */
static struct queued_job *root_failure(struct queued_job *queued) {
    if (queued->cause)
        return queued->cause;
    return queued->outcome.status == VKM_OK ? NULL : queued;
}

static void end_oldest(struct queue *queue) {
    struct queued_job *queued = take_oldest(queue);
    vkm_status status = vkm_wait(queued->job, 0);
    if (status != VKM_OK) {
        error_set(&queued->outcome, status, "%s", vkm_last_error());
        memset(queue->accepted, 0, sizeof queue->accepted);
    }
    vkm_job_free(queued->job);
    queued->job = NULL;
    for (size_t i = 0; i < queued->source_count && !queued->cause; i++) {
        struct queued_job *failed = root_failure(queued->sources[i]);
        queued->cause = failed ? retain(failed) : NULL;
    }
    release_sources(queued);
    queued_job_release(queued);
}

/* Jobs end in the queue's order, so each one's sources have ended before it. */
static void end_answered(struct client *client) {
    struct queue *queue = &client->queue;
    while (queue->oldest && binding_await(client->handle, queue->oldest->id, 0) == VKM_OK)
        end_oldest(queue);
}

static int await_answer(struct client *client, uint64_t id, int timeout_ms) {
    vkm_status status = WITHOUT_GIL(binding_await(client->handle, id, timeout_ms));
    if (status != VKM_OK && status != VKM_PENDING) {
        raise_status(status, vkm_last_error());
        return -1;
    }
    end_answered(client);
    return status == VKM_OK;
}

/* Waits for the jobs whose numbers are up to `number`. */
static int await_ends(struct client *client, uint64_t number, int timeout_ms) {
    int result = 1;
    while (result > 0 && client->queue.oldest && client->queue.oldest->number <= number)
        result = await_answer(client, client->queue.oldest->id, timeout_ms);
    return result;
}

static int raise_later_failure(const struct queued_job *failed) {
    raise_from("for_queued", Py_BuildValue("sNO", vkm_status_name(failed->outcome.status),
                                           text_of(failed->outcome.message), failed->origin));
    return -1;
}

/* If the job that creates a buffer has failed, the buffer has no values, and every use raises that
 * failure. A later writer's failure is raised once, as its own call would have raised it. */
static int check_buffer(struct buffer *buffer) {
    struct queued_job **slots[] = {&buffer->creator, &buffer->writer};
    for (int i = 0; i < 2; i++) {
        struct queued_job *queued = *slots[i];
        if (!queued || queued->job)
            continue;
        const struct queued_job *failed = root_failure(queued);
        if (failed && slots[i] == &buffer->creator)
            return raise_later_failure(failed);
        *slots[i] = NULL;
        int result = failed ? raise_later_failure(failed) : 1;
        queued_job_release(queued);
        if (result < 0)
            return result;
    }
    return 1;
}

int queue_await_buffer(struct buffer *buffer, uint64_t latest, int timeout_ms) {
    const struct queued_job *last = buffer->writer ? buffer->writer : buffer->creator;
    if (!last)
        return 1;
    int result = await_ends(buffer->client, MIN(last->number, latest), timeout_ms);
    return result > 0 ? check_buffer(buffer) : result;
}

int queue_await_operands(const struct request *request, uint64_t latest, int timeout_ms) {
    int result = 1;
    for (Py_ssize_t i = 0; result > 0 && i < request->tensor_count; i++) {
        if (request->buffers[i])
            result = queue_await_buffer(request->buffers[i], latest, timeout_ms);
    }
    return result;
}

/* FNV-1a, a word at a time. */
static uint64_t mix(uint64_t hash, uint64_t word) {
    return (hash ^ word) * UINT64_C(0x100000001b3) ^ hash >> 32;
}

static uint64_t mix_text(uint64_t hash, const char *text) {
    for (; *text; text++)
        hash = mix(hash, (unsigned char)*text);
    return hash;
}

static uint64_t mix_tensor(uint64_t hash, const vkm_tensor *tensor) {
    hash = mix(mix(mix(hash, tensor->dtype), tensor->flags), tensor->ndim);
    for (uint32_t axis = 0; axis < tensor->ndim; axis++)
        hash = mix(mix(hash, tensor->shape[axis]), tensor->strides[axis]);
    return hash;
}

/* Hashes all that the daemon could refuse. It omits scalars, which the package has checked. */
static uint64_t signature_of(const struct request *request) {
    uint64_t hash = 1;
    for (Py_ssize_t i = 0; i < request->step_count; i++) {
        hash = mix_text(hash, request->steps[i].operation);
        for (const vkm_arg *arg = request->steps[i].args; arg->kind != VKM_ARG_END; arg++) {
            hash = mix(mix_text(hash, arg->name), arg->kind);
            if (arg->kind == VKM_ARG_INPUT || arg->kind == VKM_ARG_OUTPUT)
                hash = mix_tensor(hash, arg->value.input);
            else if (arg->kind == VKM_ARG_TEXT)
                hash = mix_text(hash, arg->value.text);
            else if (strcmp(arg->name, "scalar") != 0)
                hash = mix(hash, arg->value.u);
        }
    }
    return hash;
}

static struct accepted *accepted_slot(struct client *client, uint64_t signature) {
    return &client->queue.accepted[signature % QUEUE_SIGNATURES];
}

static void add_source(struct queued_job *queued, struct queued_job *source) {
    if (source)
        queued->sources[queued->source_count++] = retain(source);
}

/* Makes a queued job's record. It fails if an operand's earlier job is known to have failed. */
static struct queued_job *create(const struct request *request, PyObject *origin) {
    for (Py_ssize_t i = 0; i < request->tensor_count; i++) {
        if (request->buffers[i] && check_buffer(request->buffers[i]) < 0)
            return NULL;
    }
    struct queued_job *queued =
        PyMem_Malloc(sizeof *queued + 3 * request->tensor_count * sizeof(struct queued_job *));
    if (!queued)
        return (struct queued_job *)PyErr_NoMemory();
    memset(queued, 0, offsetof(struct queued_job, outcome.message));
    queued->references = 1;
    queued->origin = Py_NewRef(origin);
    for (Py_ssize_t i = 0; i < request->tensor_count; i++) {
        if (request->buffers[i]) {
            add_source(queued, request->buffers[i]->creator);
            add_source(queued, request->buffers[i]->writer);
        }
    }
    return queued;
}

/* Records the job in its output buffers. It is true if one is named, which the daemon refuses. */
static bool become_writer_of_outputs(struct queued_job *queued, const struct request *request) {
    bool writes_named = false;
    for (Py_ssize_t i = 0; i < request->step_count; i++) {
        for (const vkm_arg *arg = request->steps[i].args; arg->kind != VKM_ARG_END; arg++) {
            struct buffer *buffer = arg->kind == VKM_ARG_OUTPUT
                                        ? request->buffers[arg->value.output - request->tensors]
                                        : NULL;
            if (!buffer)
                continue;
            struct queued_job **slot =
                arg->value.output->flags & VKM_TENSOR_NEW ? &buffer->creator : &buffer->writer;
            /* Another thread's job may have become the writer while this one was being sent. */
            if (*slot != queued)
                add_source(queued, *slot);
            queued_job_release(*slot);
            *slot = retain(queued);
            writes_named |= buffer->is_named;
        }
    }
    return writes_named;
}

static void append(struct queue *queue, struct queued_job *queued) {
    *(queue->oldest ? &queue->latest->next : &queue->oldest) = retain(queued);
    queue->latest = queued;
    queue->count++;
    queued->number = ++queue->appended;
}

/* The daemon has no reason to refuse a request that it accepted with as much memory in use. */
static bool was_accepted(struct client *client, uint64_t signature) {
    const struct accepted *accepted = accepted_slot(client, signature);
    return accepted->signature == signature &&
           client->queue.resident_bytes <= accepted->resident_bytes;
}

bool queue_submit(struct client *client, const struct request *request, PyObject *origin,
                  struct queue_ticket *ticket) {
    end_answered(client);
    struct queued_job *queued = create(request, origin);
    if (!queued)
        return false;
    struct submitted_job sent;
    vkm_status status =
        WITHOUT_GIL(binding_submit(client->handle, request->steps, request->step_count, &sent));
    if (status == VKM_OK) {
        queued->job = sent.job;
        queued->id = sent.id;
        append(&client->queue, queued);
        ticket->signature = signature_of(request);
        if (become_writer_of_outputs(queued, request) || !sent.had_all_memory ||
            !was_accepted(client, ticket->signature))
            status = WITHOUT_GIL(binding_fence(client->handle, sent.id, &ticket->fence));
    }
    ticket->job = queued;
    return status == VKM_OK || raise_status(status, vkm_last_error());
}

/* The call itself raises the refusal, so the job's outputs need not raise it later. */
static int raise_refusal(struct queued_job *queued) {
    if (queued->cause)
        return raise_later_failure(queued->cause);
    vkm_status status = queued->outcome.status;
    queued->outcome.status = VKM_OK;
    raise_status(status, queued->outcome.message);
    return -1;
}

static int await_acceptance(struct client *client, struct queue_ticket *ticket, int timeout_ms) {
    struct queued_job *queued = ticket->job;
    int result = await_answer(client, ticket->fence, timeout_ms);
    if (result > 0 && binding_await(client->handle, queued->id, 0) == VKM_OK)
        result = await_ends(client, queued->number, timeout_ms);
    if (result <= 0)
        return result;
    if (!queued->job && root_failure(queued))
        return raise_refusal(queued);
    ticket->fence = 0;
    *accepted_slot(client, ticket->signature) =
        (struct accepted){ticket->signature, client->queue.resident_bytes + GRANT_SLACK};
    return 1;
}

int queue_await_ticket(struct client *client, struct queue_ticket *ticket, int timeout_ms) {
    int result = ticket->fence ? await_acceptance(client, ticket, timeout_ms) : 1;
    while (result > 0 && client->queue.count > binding_queue_depth(client->handle) &&
           ticket->job->job)
        result = await_answer(client, client->queue.oldest->id, timeout_ms);
    return result;
}
