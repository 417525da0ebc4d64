#include "client/lib/job/temporaries.h"

#include <stdlib.h>

#include "client/lib/connection/handle.h"
#include "client/lib/encoding/steps.h"
#include "client/lib/staging/transfer.h"
#include "proto/names.h"
#include "proto/operations.h"

struct temporaries {
    struct connection *connection;
    struct staging *staging;
    pthread_mutex_t reserve_lock; /* held while buffers are reserved, and taken before `lock` */

    pthread_mutex_t lock; /* guards the rest, and each set's `state` and `entry` */
    pthread_cond_t changed;
    size_t buffers_held;
    unsigned threads_reserving;
    uint64_t reservations; /* all that have ever begun */
    TAILQ_HEAD(, temporary_set) spillable;
};

struct temporary_set {
    struct temporaries *temporaries;
    struct operands *operands;
    enum { SET_PINNED, SET_SPILLABLE, SET_SPILLING } state;
    TAILQ_ENTRY(temporary_set) entry;
};

struct temporaries *temporaries_create(struct staging *staging, struct error *error) {
    struct temporaries *temporaries = allocate(1, sizeof *temporaries, error);
    if (!temporaries)
        return NULL;
    temporaries->connection = staging_connection(staging);
    temporaries->staging = staging;
    /* A job that is repeated after temporaries_block() may reserve buffers of its own. */
    temporaries->reserve_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_init(&temporaries->lock, NULL);
    pthread_cond_init(&temporaries->changed, NULL);
    TAILQ_INIT(&temporaries->spillable);
    return temporaries;
}

void temporaries_free(struct temporaries *temporaries) {
    if (!temporaries)
        return;
    pthread_mutex_destroy(&temporaries->reserve_lock);
    pthread_mutex_destroy(&temporaries->lock);
    pthread_cond_destroy(&temporaries->changed);
    free(temporaries);
}

/* ---- Reserving ---- */

/* True if the operand is the first to name a buffer that is yet to be reserved. */
static bool needs_buffer(const struct operands *operands, const struct operand *operand) {
    if (operand->storage != STORAGE_BUFFER)
        return operand->handle == temporaries_placeholder(operand);
    const struct operand *first = operands->items;
    while (first->handle != operand->handle)
        first++;
    return first == operand && operand->handle == temporaries_placeholder(operand->tensor->buffer);
}

static bool read_handles(const msgpack_object *reply, size_t count, struct operands *operands,
                         struct error *error) {
    const msgpack_object *list = unpack_find_typed(reply, "buffers", MSGPACK_OBJECT_ARRAY);
    const msgpack_object *next = list ? list->via.array.ptr : NULL;
    bool whole = list && list->via.array.size == count;
    for (size_t i = 0; whole && i < count; i++)
        whole = next[i].type == MSGPACK_OBJECT_POSITIVE_INTEGER && next[i].via.u64;
    if (!whole)
        return FAIL(error, VKM_BAD_MESSAGE, "the daemon's reply lacks the buffers asked for");
    FOR_EACH_OPERAND(first, operands) {
        if (!needs_buffer(operands, first))
            continue;
        const uint64_t placeholder = first->handle, handle = next++->via.u64;
        FOR_EACH_OPERAND(operand, operands) {
            if (operand->handle == placeholder)
                operand->handle = handle;
        }
    }
    return true;
}

/* fetched_bytes() returns the host memory that the job's results may yet take in this process. An
 * output that the caller put in place of an input has its pages already. */
static uint64_t fetched_bytes(const struct operands *operands) {
    uint64_t bytes = 0;
    FOR_EACH_OPERAND(operand, operands) {
        if (operand->storage == STORAGE_TEMPORARY && operand->is_output &&
            !(operand->alias_of && operand->alias_of->is_overwritten))
            bytes += host_size(&operand->host);
        else if (operand->storage == STORAGE_BUFFER && needs_buffer(operands, operand) &&
                 operand->tensor->buffer->needs_pages)
            bytes += operand->tensor->buffer->size;
    }
    return bytes;
}

static bool ask_daemon(struct temporaries *temporaries, struct operands *operands,
                       uint64_t scratch_bytes, struct error *error) {
    uint64_t sizes[OPERANDS_MAX_COUNT], new_bytes = 0;
    size_t count = 0;
    FOR_EACH_OPERAND(operand, operands) {
        new_bytes += operand->is_new ? operand->layout.span : 0;
        if (needs_buffer(operands, operand))
            sizes[count++] =
                operand->on_host ? host_size(&operand->host) : operand->tensor->buffer->size;
    }
    struct message message;
    message_begin(&message, "reserve", 4);
    pack_key_uints(&message.packer, "sizes", sizes, count);
    pack_key_uint(&message.packer, "scratch_bytes", scratch_bytes);
    pack_key_uint(&message.packer, "new_bytes", new_bytes);
    pack_key_uint(&message.packer, "fetched_bytes", fetched_bytes(operands));
    struct exchange *exchange = exchange_start(temporaries->connection, &message, error);
    const msgpack_object *reply = exchange_reply(exchange, error);
    bool reserved = reply && read_handles(reply, count, operands, error);
    exchange_free(exchange);
    pthread_mutex_lock(&temporaries->lock);
    temporaries->buffers_held += reserved ? count : 0;
    pthread_mutex_unlock(&temporaries->lock);
    return reserved;
}

bool temporaries_reserve(struct temporaries *temporaries, const vkm_step *steps, size_t count,
                         struct operands *operands, bool may_wait, struct error *error) {
    struct exchange *describe =
        steps_start_describe(temporaries->connection, steps, count, operands, error);
    const msgpack_object *reply = exchange_reply(describe, error);
    bool valid = reply != NULL;
    uint64_t scratch_bytes = 0;
    unpack_find_uint(reply, "scratch_bytes", &scratch_bytes);
    exchange_free(describe);
    if (!valid || !may_wait)
        return valid && ask_daemon(temporaries, operands, 0, error);

    pthread_mutex_lock(&temporaries->reserve_lock);
    pthread_mutex_lock(&temporaries->lock);
    temporaries->reservations++;
    temporaries->threads_reserving++;
    bool held_others = temporaries->buffers_held != 0;
    pthread_mutex_unlock(&temporaries->lock);

    bool reserved = ask_daemon(temporaries, operands, scratch_bytes, error);
    if (!reserved && held_others && error->status == VKM_NO_MEMORY) {
        temporaries_block(temporaries);
        reserved = ask_daemon(temporaries, operands, scratch_bytes, error);
        temporaries_unblock(temporaries);
    }
    pthread_mutex_lock(&temporaries->lock);
    temporaries->threads_reserving--;
    pthread_mutex_unlock(&temporaries->lock);
    pthread_mutex_unlock(&temporaries->reserve_lock);
    return reserved;
}

void temporaries_release(struct temporaries *temporaries, uint64_t handle) {
    handle_free(temporaries->connection, handle);
    pthread_mutex_lock(&temporaries->lock);
    temporaries->buffers_held--;
    pthread_cond_broadcast(&temporaries->changed);
    pthread_mutex_unlock(&temporaries->lock);
}

uint64_t temporaries_idle_epoch(struct temporaries *temporaries) {
    pthread_mutex_lock(&temporaries->lock);
    bool is_idle = !temporaries->buffers_held && !temporaries->threads_reserving;
    uint64_t epoch = is_idle ? temporaries->reservations + 1 : 0;
    pthread_mutex_unlock(&temporaries->lock);
    return epoch;
}

bool temporaries_may_explain(struct temporaries *temporaries, vkm_status status) {
    if (status != VKM_NO_MEMORY)
        return false;
    pthread_mutex_lock(&temporaries->lock);
    bool ever_held = temporaries->reservations != 0;
    pthread_mutex_unlock(&temporaries->lock);
    return ever_held;
}

/* ---- One job's buffers ---- */

static bool owns_buffer(const struct operand *operand) {
    return operand->storage == STORAGE_TEMPORARY && !operand->alias_of;
}

static void release_buffer(struct temporary_set *set, struct operand *owner) {
    temporaries_release(set->temporaries, owner->handle);
    owner->handle = 0;
}

static bool owns_plain_buffer(const struct operand *operand) {
    return owns_buffer(operand) && operand->layout.dense && !operand->layout.pack_lanes;
}

/* A temporary buffer is the job's own copy of an input. So a lone step may write its result over
 * that, which halves its memory. These operations need no more scratch or time in place. */
static void reuse_input_buffer(const vkm_step *step, struct operands *operands) {
    static const char *const names[] = {"scan", "softmax", "map", NULL};
    if (names_find(names, step->operation, strlen(step->operation)) < 0)
        return;
    const struct operation *operation = operation_find(step->operation, strlen(step->operation));
    struct operand *out = &operands->items[operands->count - 1];
    FOR_EACH_OPERAND(x, operands) {
        if (!x->is_output && strcmp(x->name, operation->inputs[0].name) == 0 &&
            owns_plain_buffer(x) && owns_plain_buffer(out) &&
            x->layout.dtype == out->layout.dtype && layout_same_shape(&x->layout, &out->layout))
            out->alias_of = x;
    }
}

struct temporary_set *temporary_set_create(struct temporaries *temporaries, const vkm_step *steps,
                                           size_t count, struct operands *operands,
                                           struct error *error) {
    if (count == 1)
        reuse_input_buffer(steps, operands);
    bool may_wait = true;
    FOR_EACH_OPERAND(operand, operands) {
        if (operand->storage == STORAGE_TEMPORARY)
            operand->handle =
                operand->alias_of ? operand->alias_of->handle : temporaries_placeholder(operand);
        may_wait &= operand->storage != STORAGE_BUFFER || !operand->tensor->buffer->is_temporary;
    }
    struct temporary_set *set = allocate(1, sizeof *set, error);
    if (!set || !temporaries_reserve(temporaries, steps, count, operands, may_wait, error)) {
        free(set);
        return NULL;
    }
    *set = (struct temporary_set){.temporaries = temporaries, .operands = operands};
    FOR_EACH_OPERAND(operand, operands) {
        if (owns_buffer(operand) && !operand->is_output &&
            !transfer_array(temporaries->staging, TRANSFER_UPLOAD, operand->handle, 0,
                            &operand->host, error)) {
            temporary_set_free(set);
            return NULL;
        }
    }
    return set;
}

static bool holds_output(const struct operands *operands, uint64_t handle) {
    FOR_EACH_OPERAND(operand, operands) {
        if (operand->is_output && operand->handle == handle)
            return true;
    }
    return false;
}

/* Takes a set that is pinned, or has just been spilled, to its next state. It needs the lock. */
static void set_spillable(struct temporary_set *set, bool spillable) {
    set->state = spillable ? SET_SPILLABLE : SET_PINNED;
    if (spillable)
        TAILQ_INSERT_TAIL(&set->temporaries->spillable, set, entry);
    pthread_cond_broadcast(&set->temporaries->changed);
}

void temporary_set_submitted(struct temporary_set *set, bool spillable) {
    FOR_EACH_OPERAND(operand, set->operands) {
        if (owns_buffer(operand) && !holds_output(set->operands, operand->handle))
            release_buffer(set, operand);
    }
    pthread_mutex_lock(&set->temporaries->lock);
    set_spillable(set, spillable);
    pthread_mutex_unlock(&set->temporaries->lock);
}

void temporary_set_pin(struct temporary_set *set) {
    struct temporaries *temporaries = set->temporaries;
    pthread_mutex_lock(&temporaries->lock);
    while (set->state == SET_SPILLING)
        pthread_cond_wait(&temporaries->changed, &temporaries->lock);
    if (set->state == SET_SPILLABLE)
        TAILQ_REMOVE(&temporaries->spillable, set, entry);
    set->state = SET_PINNED;
    pthread_mutex_unlock(&temporaries->lock);
}

bool temporary_set_download(const struct temporary_set *set, const struct operand *output,
                            struct error *error) {
    const struct operand *owner = output;
    while (owner->alias_of)
        owner = owner->alias_of;
    if (!owner->spilled)
        return transfer_array(set->temporaries->staging, TRANSFER_RESULT, output->handle, 0,
                              &output->host, error);
    host_scatter(&output->host, 0, owner->spilled, host_size(&output->host));
    return true;
}

void temporary_set_free(struct temporary_set *set) {
    temporary_set_pin(set);
    FOR_EACH_OPERAND(operand, set->operands) {
        if (owns_buffer(operand) && operand->handle)
            release_buffer(set, operand);
        free(operand->spilled);
        operand->spilled = NULL;
    }
    free(set);
}

/* ---- Waiting for the client's own buffers ---- */

/* A read takes effect after the job, so a spill need not wait for the job's own reply. */
static bool spill(struct temporary_set *set) {
    FOR_EACH_OPERAND(operand, set->operands) {
        if (!owns_buffer(operand) || !operand->handle)
            continue;
        char *bytes = allocate_unset(host_size(&operand->host), UNREAD_ERROR);
        const struct host_array copy = host_bytes(bytes, host_size(&operand->host));
        if (!bytes || !transfer_array(set->temporaries->staging, TRANSFER_RESULT, operand->handle,
                                      0, &copy, UNREAD_ERROR)) {
            free(bytes);
            return false;
        }
        operand->spilled = bytes;
        release_buffer(set, operand);
    }
    return true;
}

/* If a spill fails, its buffers stay, and the caller's request is refused again. */
void temporaries_block(struct temporaries *temporaries) {
    pthread_mutex_lock(&temporaries->reserve_lock);
    pthread_mutex_lock(&temporaries->lock);
    for (bool spilled = true; spilled;) {
        while (temporaries->buffers_held && TAILQ_EMPTY(&temporaries->spillable))
            pthread_cond_wait(&temporaries->changed, &temporaries->lock);
        struct temporary_set *set = TAILQ_FIRST(&temporaries->spillable);
        if (!set)
            break;
        TAILQ_REMOVE(&temporaries->spillable, set, entry);
        set->state = SET_SPILLING;
        pthread_mutex_unlock(&temporaries->lock);
        spilled = spill(set);
        pthread_mutex_lock(&temporaries->lock);
        set_spillable(set, !spilled);
    }
    pthread_mutex_unlock(&temporaries->lock);
}

void temporaries_unblock(struct temporaries *temporaries) {
    pthread_mutex_unlock(&temporaries->reserve_lock);
}
