#include "daemon/program/plan_cache.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/ops/ops.h"
#include "proto/reply.h"
#include "proto/unpack.h"

/* One user's cached programs hold at most this much. */
#define MAX_BYTES ((size_t)16 << 20)
/* A longer request is not cached, because its kernels take far longer than decoding it. */
#define MAX_MESSAGE_BYTES 4096
#define MAX_BUFFER_OPERANDS 32
#define MAX_VARIABLES (3 + 2 * MAX_BUFFER_OPERANDS)
/* A step takes roughly this much of a message and its reply. */
#define STEP_MESSAGE_BYTES ((size_t)512)

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* A variable is a 64-bit number in the message that may differ each time. `value` points at its
 * place in the program. */
struct variable {
    uint64_t *value;
    uint32_t position;
    bool is_handle;
};

/* For each operand, these have a bit for each earlier one that starts at the same byte, and for
 * each that it overlaps. */
struct aliasing {
    uint32_t together[MAX_BUFFER_OPERANDS], overlaps[MAX_BUFFER_OPERANDS];
};

/* A pattern is a cached program's message, with the variables that another message may change. */
struct pattern {
    size_t size, reply_size;
    unsigned variable_count;
    struct aliasing aliasing;                 /* only if the program depends on it */
    struct variable variables[MAX_VARIABLES]; /* by position */
    char bytes[];                             /* the message, then the reply */
};

/* hash_of() leaves out whatever looks like a 64-bit number, without decoding the message. A wrong
 * guess costs only a miss. */
static uint64_t hash_of(const char *message, size_t size) {
    char bytes[MAX_MESSAGE_BYTES + 2 * sizeof(uint64_t)];
    memset(mempcpy(bytes, message, size), 0, sizeof(uint64_t));
    for (const char *at = message, *end = message + size;
         at < end && (at = memchr(at, UNPACK_UINT64_FORMAT, (size_t)(end - at)));
         at += MIN(1 + sizeof(uint64_t), (size_t)(end - at)))
        memset(bytes + (at - message) + 1, 0, sizeof(uint64_t));
    uint64_t hash = size;
    for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + i, sizeof word);
        hash = (hash ^ word) * GOLDEN_RATIO;
        hash ^= hash >> 32;
    }
    return hash;
}

static bool matches(const struct pattern *pattern, const char *message, size_t size) {
    if (pattern->size != size)
        return false;
    size_t start = 0;
    for (unsigned i = 0; i < pattern->variable_count; i++) {
        size_t end = pattern->variables[i].position;
        if (memcmp(pattern->bytes + start, message + start, end - start) != 0)
            return false;
        start = end + sizeof(uint64_t);
    }
    return memcmp(pattern->bytes + start, message + start, size - start) == 0;
}

static struct aliasing aliasing_of(const struct request *request) {
    const struct operand *seen[MAX_BUFFER_OPERANDS];
    struct aliasing aliasing = {0};
    uint32_t count = 0;
    for (uint32_t step = 0; step < request->step_count; step++) {
        for (int i = 0; i < STEP_OPERANDS; i++) {
            const struct operand *operand = step_operand(&request->steps[step], i);
            if (!operand->buffer)
                continue;
            for (uint32_t earlier = 0; earlier < count; earlier++) {
                aliasing.together[count] |=
                    (uint32_t)operands_start_together(seen[earlier], operand) << earlier;
                aliasing.overlaps[count] |= (uint32_t)operands_overlap(seen[earlier], operand)
                                            << earlier;
            }
            seen[count++] = operand;
        }
    }
    return aliasing;
}

/* set_variables() copies the message's numbers into the program, and returns true if they pass
 * every check that they bear on. Numbers that fail do no harm: tasks have their own copies, and the
 * next message replaces every one. */
static bool set_variables(struct program *program, const char *message) {
    const struct pattern *pattern = program->pattern;
    const struct request *request = &program->request;
    for (const struct variable *variable = pattern->variables;
         variable < pattern->variables + pattern->variable_count; variable++) {
        uint64_t bytes;
        memcpy(&bytes, message + variable->position, sizeof bytes);
        if (variable->is_handle && bytes == 0)
            return false;
        *variable->value = be64toh(bytes);
    }
    for (uint32_t step = 0; step < request->step_count; step++) {
        if (!ops_locations_fit(&request->steps[step]))
            return false;
    }
    if (program->depends_on_aliasing) {
        const struct aliasing aliasing = aliasing_of(request);
        if (memcmp(&aliasing, &pattern->aliasing, sizeof aliasing) != 0)
            return false;
    }
    return request->id != 0 && request->after != request->id;
}

static void put_first(struct plan_cache_entry *set, int old_way, struct plan_cache_entry entry) {
    for (int way = old_way; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = entry;
}

/* One pattern may have several programs, which differ in how their operands share memory. */
static bool serves(struct program *program, const char *message, size_t size) {
    return program && matches(program->pattern, message, size) && set_variables(program, message);
}

static struct program *find(struct plan_cache *cache, const char *message, size_t size) {
    if (serves(cache->latest, message, size))
        return cache->latest;
    uint64_t hash = hash_of(message, size);
    struct plan_cache_entry *set = cache->sets[hash % PLAN_CACHE_SETS];
    for (int way = 0; way < PLAN_CACHE_WAYS; way++) {
        const struct plan_cache_entry entry = set[way];
        if (entry.hash == hash && serves(entry.program, message, size)) {
            put_first(set, way, entry);
            return cache->latest = entry.program;
        }
    }
    return NULL;
}

struct program *plan_cache_find(struct plan_cache *cache, const char *message, size_t size) {
    struct program *program = size <= MAX_MESSAGE_BYTES ? find(cache, message, size) : NULL;
    if (program)
        program->references++;
    return program;
}

/* Inline data belongs to its one message, and an id in a short format cannot be a variable. */
static bool can_recur(const struct request *request, size_t size) {
    if (size > MAX_MESSAGE_BYTES || !request->id_at)
        return false;
    uint32_t in_buffers = 0;
    for (uint32_t step = 0; step < request->step_count; step++) {
        for (int i = 0; i < STEP_OPERANDS; i++) {
            const struct operand *operand = step_operand(&request->steps[step], i);
            if (operand_is_inline(operand))
                return false;
            in_buffers += operand->buffer != 0;
        }
    }
    return in_buffers <= MAX_BUFFER_OPERANDS;
}

static void add_variable(struct pattern *pattern, const char *message, const char *at,
                         uint64_t *value, bool is_handle) {
    if (!at)
        return;
    struct variable variable = {value, (uint32_t)(at - message), is_handle};
    unsigned place = pattern->variable_count++;
    for (; place > 0 && pattern->variables[place - 1].position > variable.position; place--)
        pattern->variables[place] = pattern->variables[place - 1];
    pattern->variables[place] = variable;
}

static void find_variables(struct pattern *pattern, struct request *request, const char *message) {
    add_variable(pattern, message, request->id_at, &request->id, false);
    add_variable(pattern, message, request->after_at, &request->after, false);
    add_variable(pattern, message, request->deadline_at, &request->deadline_us, false);
    for (uint32_t step = 0; step < request->step_count; step++) {
        for (int i = 0; i < STEP_OPERANDS; i++) {
            struct operand *operand = step_operand(&request->steps[step], i);
            add_variable(pattern, message, operand->buffer_at, &operand->buffer, true);
            add_variable(pattern, message, operand->offset_at, &operand->offset, false);
        }
    }
}

/* With NULL for `bytes`, pack_reply() only measures. A reply with stats differs each time, so none
 * is kept. */
static size_t pack_reply(const struct request *request, char *bytes) {
    struct reply_writer writer;
    msgpack_packer *packer = reply_writer_start(&writer, bytes);
    if (!request->stats)
        reply_pack_steps(packer, request, NULL);
    return writer.size;
}

/* bytes_of() estimates the memory that a cached program holds. */
static size_t bytes_of(const struct program *program) {
    return program->footprint + sizeof(struct pattern) +
           program->request.step_count * STEP_MESSAGE_BYTES;
}

static void evict(struct plan_cache *cache, struct plan_cache_entry *entry) {
    if (!entry->program)
        return;
    if (cache->latest == entry->program)
        cache->latest = NULL;
    cache->bytes -= bytes_of(entry->program);
    program_release(entry->program);
    entry->program = NULL;
}

void plan_cache_add(struct plan_cache *cache, struct program *program, const char *message,
                    size_t size) {
    struct request *request = &program->request;
    if (program->varies || !can_recur(request, size))
        return;
    uint64_t hash = hash_of(message, size);
    struct plan_cache_entry *set = cache->sets[hash % PLAN_CACHE_SETS];
    evict(cache, &set[PLAN_CACHE_WAYS - 1]);
    for (; cache->bytes + bytes_of(program) > MAX_BYTES; cache->hand++)
        evict(cache, &cache->sets[cache->hand / PLAN_CACHE_WAYS % PLAN_CACHE_SETS]
                                 [cache->hand % PLAN_CACHE_WAYS]);
    struct pattern *pattern = malloc(sizeof *pattern + size + pack_reply(request, NULL));
    if (!pattern)
        return;
    pattern->size = size;
    pattern->variable_count = 0;
    if (program->depends_on_aliasing)
        pattern->aliasing = aliasing_of(request);
    memcpy(pattern->bytes, message, size);
    pattern->reply_size = pack_reply(request, pattern->bytes + size);
    find_variables(pattern, request, message);
    program->pattern = pattern;
    program->references++;
    cache->bytes += bytes_of(program);
    cache->latest = program;
    put_first(set, PLAN_CACHE_WAYS - 1, (struct plan_cache_entry){hash, program});
}

void plan_cache_clear(struct plan_cache *cache) {
    for (int set = 0; cache->bytes && set < PLAN_CACHE_SETS; set++) {
        for (int way = 0; way < PLAN_CACHE_WAYS; way++)
            evict(cache, &cache->sets[set][way]);
    }
}

const char *plan_cache_reply(const struct program *program, size_t *size) {
    const struct pattern *pattern = program->pattern;
    if (!pattern || !pattern->reply_size)
        return NULL;
    *size = pattern->reply_size;
    return pattern->bytes + pattern->size;
}
