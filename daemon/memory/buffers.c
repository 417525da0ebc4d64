#include "daemon/memory/buffers.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "proto/bounds.h"
#include "proto/containers.h"

/* Claims stop waiting for a client's temporary buffers once it has left them unused for IDLE_TICKS,
 * and for any one that has outlived a few hang timeouts and a slow copy of its reservation. */
#define TICK_MS 1000
#define IDLE_TICKS 10
#define LIFE_IN_HANG_TIMEOUTS 4
#define SLOW_BYTES_PER_TICK 100000000

struct handle {
    uint64_t number;
    struct buffer *buffer;
    bool is_creator; /* The buffer counts in the device_bytes of this handle's table. */
};

static int by_number(const void *left, const void *right) {
    const struct handle *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

static bool add_handle(struct buffer_table *table, struct handle handle, struct error *error) {
    if (table->count == PROTO_MAX_BUFFERS)
        return FAIL(error, VKM_TOO_LARGE, "the connection is at its limit of %d buffers",
                    PROTO_MAX_BUFFERS);
    struct handle *entry = malloc(sizeof *entry);
    if (entry)
        *entry = handle;
    if (!entry || !tsearch(entry, &table->tree, by_number)) {
        free(entry);
        return FAIL(error, VKM_NO_MEMORY, "no host memory for a handle");
    }
    table->count++;
    table->recent[handle.number % RECENT_HANDLES] = entry;
    buffer_retain(handle.buffer);
    return true;
}

bool buffers_add_handle(struct buffer_table *table, uint64_t handle, struct buffer *buffer,
                        struct error *error) {
    return add_handle(table, (struct handle){handle, buffer, false}, error);
}

static struct buffer *add(struct buffer_table *table, uint64_t handle, uint64_t size,
                          struct error *error) {
    struct buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return FAIL_NULL(error, VKM_NO_MEMORY, "no host memory for a buffer");
    buffer->size = size;
    if (!add_handle(table, (struct handle){handle, buffer, true}, error)) {
        free(buffer);
        return NULL;
    }
    LIST_INSERT_HEAD(&table->registry->buffers, buffer, link);
    return buffer;
}

struct buffer *buffers_add_shared(struct buffer_table *table, uint64_t handle, uint64_t size,
                                  struct mapping *mapping, struct error *error) {
    if (table->shared_count == PROTO_MAX_SHARED_BUFFERS)
        return FAIL_NULL(error, VKM_TOO_LARGE,
                         "the connection is at its limit of %d shared buffers",
                         PROTO_MAX_SHARED_BUFFERS);
    struct buffer *buffer = add(table, handle, size, error);
    if (buffer) {
        table->shared_count++;
        table->shared_bytes += mapping->file_size;
        buffer->mapping = mapping;
        buffer->region.place.block = mapping->block;
    }
    return buffer;
}

/* charge_for() returns what a granted claim counts for against the quotas on device memory. */
static uint64_t charge_for(const struct claim *claim) {
    return claim->region.slab && !claim->spills ? claim_bytes(claim) : 0;
}

static void count_region(const struct buffer *buffer, const struct region *region, int sign) {
    if (!region->slab)
        return;
    uint64_t bytes = sign * region->slab->slot_size;
    uint64_t spilled = region_is_spilled(region) ? bytes : 0;
    if (buffer->temporary) {
        region_allocator(region)->temporary += bytes;
        buffer->reserver->temporary_bytes += spilled;
    } else {
        region_allocator(region)->kept += bytes;
        buffer->account->spill.kept += spilled;
    }
}

/* count() adds a resident buffer that has a holder to the totals of kept or temporary memory. With
 * a `sign` of -1, it subtracts the buffer. */
static void count(const struct buffer *buffer, int sign) {
    count_region(buffer, &buffer->region, sign);
    count_region(buffer, &buffer->scratch, sign);
    uint64_t charged = sign * (buffer->charged + buffer->scratch_charged);
    if (buffer->temporary) {
        buffer->account->temporary += charged;
        buffer->reserver->temporary_bytes += charged;
        buffer->reserver->temporary_device_bytes += charged;
    } else {
        buffer->account->kept += charged;
    }
}

static void note_use(const struct buffer *buffer) {
    if (buffer->temporary)
        buffer->reserver->used_tick = buffer->reserver->registry->ticks;
}

static void make_ordinary(struct buffer *buffer) {
    count(buffer, -1);
    buffer->temporary = false;
    LIST_REMOVE(buffer, temporary_link);
    count(buffer, 1);
}

/* One job can take any time, and its client cannot free the buffers before it ends. So a tick that
 * a client spends only in waiting for a job does not age them. */
static void age_temporaries(uv_timer_t *timer) {
    struct buffer_registry *registry = timer->data;
    const uint64_t tick = registry->ticks++;
    LIST_EACH(buffer, &registry->temporaries, temporary_link) {
        if (buffer->pins)
            buffer->reserver->pinned_tick = tick;
    }
    LIST_EACH_SAFE(buffer, &registry->temporaries, temporary_link) {
        const struct buffer_table *table = buffer->reserver;
        if (table->pinned_tick == tick && table->used_tick != tick)
            continue;
        if (tick - table->used_tick >= IDLE_TICKS || --buffer->ticks_left == 0)
            make_ordinary(buffer);
    }
    if (LIST_EMPTY(&registry->temporaries))
        uv_timer_stop(timer);
}

void buffer_make_temporary(struct buffer *buffer, struct buffer_table *table, struct claim *scratch,
                           uint64_t reserved_bytes) {
    count(buffer, -1);
    buffer->ticks_left =
        LIFE_IN_HANG_TIMEOUTS * MAX(table->registry->hang_ms / TICK_MS, IDLE_TICKS) +
        reserved_bytes / SLOW_BYTES_PER_TICK;
    buffer->reserver = table;
    buffer->temporary = true;
    buffer->scratch = scratch->region;
    buffer->scratch_charged = charge_for(scratch);
    scratch->region = (struct region){0};
    buffer->account->held += buffer->scratch_charged;
    table->device_bytes += buffer->scratch_charged;
    LIST_INSERT_HEAD(&table->registry->temporaries, buffer, temporary_link);
    count(buffer, 1);
    note_use(buffer);
    if (!uv_is_active((uv_handle_t *)&table->registry->ageing))
        uv_timer_start(&table->registry->ageing, age_temporaries, TICK_MS, TICK_MS);
}

struct region buffer_take_scratch(struct buffer *buffer) {
    const struct region scratch = buffer->scratch;
    if (!scratch.slab)
        return scratch;
    count(buffer, -1);
    buffer->account->held -= buffer->scratch_charged;
    buffer->reserver->device_bytes -= buffer->scratch_charged;
    buffer->scratch = (struct region){0};
    buffer->scratch_charged = 0;
    count(buffer, 1);
    return scratch;
}

struct buffer *buffers_add(struct buffer_table *table, uint64_t handle, struct claim *claim,
                           struct error *error) {
    struct buffer *buffer = add(table, handle, claim->size, error);
    if (!buffer)
        return NULL;
    buffer->charged = charge_for(claim);
    buffer->region = claim->region;
    claim->region = (struct region){0};
    buffer->account = table->account;
    count(buffer, 1);
    buffer->account->held += buffer->charged;
    table->device_bytes += buffer->charged;
    return buffer;
}

static void *report_lost(uint64_t handle, struct error *error) {
    return FAIL_NULL(error, VKM_BUFFER_LOST,
                     "buffer %" PRIu64 " was lost when the device was reset", handle);
}

static inline struct handle *entry_of(const struct buffer_table *table, uint64_t handle) {
    struct handle *recent = table->recent[handle % RECENT_HANDLES];
    if (recent && recent->number == handle)
        return recent;
    struct handle **node = tfind(&(struct handle){.number = handle}, &table->tree, by_number);
    return node ? *node : NULL;
}

struct buffer *buffers_peek(const struct buffer_table *table, uint64_t handle) {
    const struct handle *entry = entry_of(table, handle);
    return entry ? entry->buffer : NULL;
}

static inline struct handle *find_handle(const struct buffer_table *table, uint64_t handle,
                                         struct error *error) {
    struct handle *entry = entry_of(table, handle);
    if (entry)
        return entry;
    if (handle >= table->registry->first_lost && handle < table->registry->first_handle)
        return report_lost(handle, error);
    return FAIL_NULL(
        error, VKM_BAD_HANDLE,
        "buffer %" PRIu64 " was freed, %sor is not a handle of this connection", handle,
        handle <= PROTO_MAX_CHOSEN_HANDLE ? "was to hold the result of a job that failed, " : "");
}

struct buffer *buffers_find(const struct buffer_table *table, uint64_t handle, uint64_t offset,
                            uint64_t size, struct error *error) {
    const struct handle *entry = find_handle(table, handle, error);
    if (!entry)
        return NULL;
    struct buffer *buffer = entry->buffer;
    if (buffer->lost)
        return report_lost(handle, error);
    if (offset > buffer->size || size > buffer->size - offset)
        return FAIL_NULL(error, VKM_BAD_ARGUMENT,
                         "%" PRIu64 " bytes at offset %" PRIu64
                         " reach past the end of the buffer, whose size is %" PRIu64,
                         size, offset, buffer->size);
    return buffer;
}

static void release_if_unused(struct buffer *buffer) {
    if (buffer->pins || (buffer->holders && !buffer->lost))
        return;
    if (buffer->region.slab) {
        buffer->account->held -= buffer->charged;
        allocator_release(&buffer->region);
    }
    if (buffer->holders)
        return;
    mapping_destroy(buffer->mapping);
    LIST_REMOVE(buffer, link);
    free(buffer);
}

static int by_stamp(const void *left, const void *right) {
    const struct buffer *a = left, *b = right;
    return (a->stamp > b->stamp) - (a->stamp < b->stamp);
}

/* A stamp is random, so that it means nothing to another daemon, even on another machine. Like a
 * handle, it fits the 53 bits of a double. */
bool buffer_stamp(struct buffer *buffer, struct error *error) {
    while (!buffer->stamp) {
        uint64_t bits = 0;
        int failure = uv_random(NULL, NULL, &bits, sizeof bits, 0, NULL);
        if (failure)
            return FAIL(error, VKM_NO_MEMORY, "no random number for a stamp: %s",
                        uv_strerror(failure));
        buffer->stamp = bits >> 11 | 1;
        struct buffer **node = tsearch(buffer, &buffer->account->stamped, by_stamp);
        if (!node || *node != buffer)
            buffer->stamp = 0;
        if (!node)
            return FAIL(error, VKM_NO_MEMORY, "no host memory for a stamp");
    }
    return true;
}

struct buffer *buffer_find_stamped(const struct buffer_account *account, uint64_t stamp,
                                   struct error *error) {
    struct buffer **node = tfind(&(struct buffer){.stamp = stamp}, &account->stamped, by_stamp);
    if (node && (*node)->published)
        return *node;
    return FAIL_NULL(error, VKM_NOT_FOUND, "no buffer has the stamp %" PRIu64, stamp);
}

static void stop_keeping(struct buffer *buffer) {
    if (buffer->stamp)
        tdelete(buffer, &buffer->account->stamped, by_stamp);
    struct region scratch = buffer_take_scratch(buffer);
    allocator_release(&scratch);
    if (buffer->temporary)
        make_ordinary(buffer);
    count(buffer, -1);
}

void registry_init(struct buffer_registry *registry, uv_loop_t *loop, uint64_t first_lost,
                   uint64_t hang_ms) {
    /* Handles count on from the time in microseconds, so none is ever another connection's, even of
     * an earlier daemon, and each fits the 53 bits of a double. */
    uv_timeval64_t now = {0};
    uv_gettimeofday(&now);
    registry->first_handle = registry->last_handle =
        PROTO_MAX_CHOSEN_HANDLE + (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_usec;
    registry->first_lost = first_lost ? first_lost : registry->first_handle;
    registry->hang_ms = hang_ms;
    uv_timer_init(loop, &registry->ageing);
    registry->ageing.data = registry;
}

void registry_lose_resident(struct buffer_registry *registry) {
    LIST_EACH_SAFE(buffer, &registry->buffers, link) {
        if (buffer->mapping || buffer->lost)
            continue;
        buffer->lost = true;
        if (buffer->holders) { /* Otherwise the buffer's last job releases it. */
            stop_keeping(buffer);
            release_if_unused(buffer);
        }
    }
}

void buffer_retain(struct buffer *buffer) {
    buffer->holders++;
}

void buffer_release(struct buffer *buffer) {
    if (--buffer->holders == 0 && !buffer->mapping && !buffer->lost)
        stop_keeping(buffer);
    release_if_unused(buffer);
}

static void destroy_handle(void *node) {
    struct handle *entry = node;
    buffer_release(entry->buffer);
    free(entry);
}

bool buffers_remove(struct buffer_table *table, uint64_t handle, struct error *error) {
    struct handle *entry = find_handle(table, handle, error);
    if (!entry)
        return false;
    tdelete(entry, &table->tree, by_number);
    if (table->recent[handle % RECENT_HANDLES] == entry)
        table->recent[handle % RECENT_HANDLES] = NULL;
    table->count--;
    const struct buffer *buffer = entry->buffer;
    if (buffer->mapping) {
        table->shared_count--;
        table->shared_bytes -= buffer->mapping->file_size;
    } else if (entry->is_creator && !buffer->lost) {
        table->device_bytes -= buffer->charged;
    }
    destroy_handle(entry);
    return true;
}

void buffers_remove_all(struct buffer_table *table) {
    tdestroy(table->tree, destroy_handle);
    *table = (struct buffer_table){.account = table->account, .registry = table->registry};
}

void buffer_pin(struct buffer *buffer) {
    buffer->pins++;
}

void buffer_unpin(struct buffer *buffer) {
    buffer->pins--;
    release_if_unused(buffer);
}

struct access buffer_begin_access(struct buffer *buffer, uint64_t offset, uint64_t size,
                                  bool writes) {
    buffer_pin(buffer);
    buffer->writers += writes;
    return (struct access){.address = region_address(&buffer->region) + offset,
                           .size = size,
                           .writes = writes,
                           .replaces = writes,
                           .buffer = buffer};
}

void buffer_end_access(const struct access *access) {
    note_use(access->buffer);
    access->buffer->writers -= access->writes;
    buffer_unpin(access->buffer);
}
