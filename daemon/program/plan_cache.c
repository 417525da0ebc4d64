#include "daemon/program/plan_cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "proto/containers.h"
#include "proto/prepared.h"

/* One user's plans hold at most this much, which is enough for a table full of single steps. */
#define MAX_PLAN_BYTES (UINT64_C(48) << 20)
/* A source has this many plans at most. They differ in where the operands lie. */
#define MAX_PLANS 4
#define FIRST_CAPACITY 16

/* Clients that prepare the same steps share one of these. */
struct prepared_program {
    struct program *plans[MAX_PLANS]; /* the latest first, and then NULL */
    uint32_t operand_count;
    bool was_used; /* A run has found a plan here since eviction last came by. */
    unsigned references;
    TAILQ_ENTRY(prepared_program) link;
    struct byte_set_entry entry;
    char source[];
};

void plan_cache_init(struct plan_cache *cache) {
    *cache = (struct plan_cache){0};
    TAILQ_INIT(&cache->planned);
}

static void drop_plan(struct plan_cache *cache, struct program **plan) {
    if (!*plan)
        return;
    cache->plan_bytes -= (*plan)->footprint;
    program_release(*plan);
    *plan = NULL;
}

static void drop_plans(struct plan_cache *cache, struct prepared_program *prepared) {
    if (prepared->plans[0])
        TAILQ_REMOVE(&cache->planned, prepared, link);
    for (int i = 0; i < MAX_PLANS; i++)
        drop_plan(cache, &prepared->plans[i]);
}

void plan_cache_drop_plans(struct plan_cache *cache) {
    TAILQ_EACH_SAFE(prepared, &cache->planned, link)
        drop_plans(cache, prepared);
}

/* ---- Sources and their numbers ---- */

/* bytes_for() returns what a source of that size counts for against its user's limit. */
static uint64_t bytes_for(uint64_t size) {
    return sizeof(struct prepared_program) + size;
}

static void release(struct plan_cache *cache, struct prepared_program *prepared) {
    if (!prepared || --prepared->references)
        return;
    drop_plans(cache, prepared);
    cache->source_bytes -= bytes_for(prepared->entry.size);
    byte_set_remove(&cache->sources, &prepared->entry);
    free(prepared);
}

static struct prepared_program *add_source(struct plan_cache *cache, const struct request *prepare,
                                           struct error *error) {
    const uint32_t size = (uint32_t)prepare->size;
    if (cache->source_bytes + bytes_for(size) > PROTO_MAX_USER_PROGRAM_BYTES)
        return FAIL_NULL(error, VKM_NO_MEMORY,
                         "this user's prepared programs would pass the limit, user_program_bytes, "
                         "of %" PRIu64,
                         PROTO_MAX_USER_PROGRAM_BYTES);
    struct prepared_program *prepared = malloc(bytes_for(size));
    if (prepared) {
        *prepared = (struct prepared_program){.operand_count = prepare->operand_count};
        memcpy(prepared->source, prepare->source, size);
    }
    if (!prepared || !byte_set_add(&cache->sources, &prepared->entry, prepared->source, size)) {
        free(prepared);
        return FAIL_NULL(error, VKM_NO_MEMORY, "no host memory for a prepared program");
    }
    cache->source_bytes += bytes_for(size);
    return prepared;
}

static bool make_place(struct program_table *table, uint32_t number, struct error *error) {
    if (number < table->capacity)
        return true;
    const uint32_t capacity = MIN(MAX(2 * number, FIRST_CAPACITY), PROTO_MAX_PROGRAMS);
    struct prepared_program **programs =
        reallocarray(table->programs, capacity, sizeof(struct prepared_program *));
    if (!programs)
        return FAIL(error, VKM_NO_MEMORY, "no host memory for a prepared program");
    table->programs = programs;
    while (table->capacity < capacity)
        programs[table->capacity++] = NULL;
    return true;
}

/* The number's old program goes first, so that a user at the limit can still replace one. */
bool program_table_set(struct program_table *table, const struct request *prepare,
                       struct error *error) {
    struct plan_cache *cache = table->cache;
    if (!make_place(table, prepare->program, error))
        return false;
    struct prepared_program **place = &table->programs[prepare->program];
    release(cache, *place);
    struct byte_set_entry *known =
        byte_set_find(&cache->sources, prepare->source, (uint32_t)prepare->size);
    *place = known ? CONTAINER_OF(known, struct prepared_program, entry)
                   : add_source(cache, prepare, error);
    if (*place)
        (*place)->references++;
    return *place != NULL;
}

void program_table_clear(struct program_table *table) {
    for (uint32_t number = 0; number < table->capacity; number++)
        release(table->cache, table->programs[number]);
    free(table->programs);
    *table = (struct program_table){.cache = table->cache};
}

static struct prepared_program *program_of(const struct program_table *table,
                                           const struct request *run) {
    return run->program < table->capacity ? table->programs[run->program] : NULL;
}

bool program_table_expand(const struct program_table *table, struct request *run,
                          struct error *error) {
    const struct prepared_program *prepared = program_of(table, run);
    if (!prepared)
        return FAIL(error, VKM_NOT_FOUND, "this connection has not prepared a program %" PRIu32,
                    run->program);
    if (run->operand_count != prepared->operand_count)
        return FAIL(error, VKM_BAD_MESSAGE,
                    "program %" PRIu32 " takes %" PRIu32 " operands, but the run has %" PRIu32,
                    run->program, prepared->operand_count, run->operand_count);
    return request_expand(run, prepared->source, prepared->entry.size, error);
}

/* ---- Plans ----
 *
 * Checks and plans depend on a run's handles and offsets in four ways only: a handle is not 0, an
 * offset is aligned, certain pairs of operands start together or overlap, and certain outputs lie
 * in host memory. A plan serves every run that agrees in these with the run that it was made for.
 */

/* aliasing_of() compares one operand of a run with the earlier ones that `rivals` has bits for. */
static inline struct aliasing aliasing_of(const struct program *program, const void *operands,
                                          const struct buffer_use *use) {
    const struct prepared_operand own = prepared_operand_at(operands, use->position);
    struct aliasing aliasing = {0};
    for (uint64_t rivals = use->rivals; rivals; rivals &= rivals - 1) {
        const struct buffer_use *rival = &program->uses[__builtin_ctzll(rivals)];
        const struct prepared_operand other = prepared_operand_at(operands, rival->position);
        if (other.buffer != own.buffer)
            continue;
        if (other.offset == own.offset)
            aliasing.together |= rivals & -rivals;
        if (ranges_overlap(own.offset, use->span, other.offset, rival->span))
            aliasing.overlaps |= rivals & -rivals;
    }
    return aliasing;
}

static bool serves(const struct program *program, const void *operands,
                   const struct buffer_table *buffers) {
    for (const struct buffer_use *use = program->uses; use < program->uses + program->use_count;
         use++) {
        const struct prepared_operand place = prepared_operand_at(operands, use->position);
        const struct aliasing aliasing = aliasing_of(program, operands, use);
        if (!place.buffer || place.offset & (use->element_size - 1U) ||
            aliasing.together != use->aliasing.together ||
            aliasing.overlaps != use->aliasing.overlaps ||
            (use->writes && program->depends_on_host_outputs &&
             use->in_host != handle_is_shared(buffers, place.buffer)))
            return false;
    }
    return true;
}

static void put_first(struct prepared_program *prepared, int old_place, struct program *plan) {
    for (int i = old_place; i > 0; i--)
        prepared->plans[i] = prepared->plans[i - 1];
    prepared->plans[0] = plan;
}

/* With thousands of programs in use, a plan is seldom in the processor's cache. Its job is encoded
 * only after all the requests that came with it have been admitted, which leaves time to fetch it.
 */
static void prefetch_for_encoding(const struct program *program) {
    const struct planned_step *first = program->steps;
    __builtin_prefetch(program->phase.kernels);
    __builtin_prefetch(&first->given);
    if (first->plan.count) {
        __builtin_prefetch(&first->plan.dispatches->args);
        __builtin_prefetch(first->plan.dispatches->bases);
    }
}

struct program *program_table_find_plan(const struct program_table *table,
                                        const struct request *run,
                                        const struct buffer_table *buffers) {
    struct prepared_program *prepared = program_of(table, run);
    if (!prepared || run->operand_count != prepared->operand_count)
        return NULL;
    for (int i = 0; i < MAX_PLANS && prepared->plans[i]; i++) {
        struct program *plan = prepared->plans[i];
        __builtin_prefetch(plan->steps);
        if (serves(plan, run->data, buffers)) {
            prefetch_for_encoding(plan);
            put_first(prepared, i, plan);
            prepared->was_used = true;
            plan->references++;
            return plan;
        }
    }
    return NULL;
}

/* Checking compares each output with the other operands of its step. Fusion compares any two. */
static void note_aliasing(struct program *program) {
    for (uint32_t i = 0; i < program->use_count; i++) {
        struct buffer_use *use = &program->uses[i];
        for (uint32_t earlier = 0; earlier < i; earlier++) {
            bool same_step =
                program->uses[earlier].index / STEP_OPERANDS == use->index / STEP_OPERANDS;
            if (program->depends_on_aliasing || (use->writes && same_step))
                use->rivals |= UINT64_C(1) << earlier;
        }
        use->aliasing = aliasing_of(program, program->request.data, use);
    }
}

/* Eviction spares a program once if it has been used, which approximates "least recently used". */
static void make_room(struct plan_cache *cache, uint64_t bytes) {
    for (struct prepared_program *oldest;
         cache->plan_bytes + bytes > MAX_PLAN_BYTES && (oldest = TAILQ_FIRST(&cache->planned));) {
        if (oldest->was_used) {
            TAILQ_REMOVE(&cache->planned, oldest, link);
            TAILQ_INSERT_TAIL(&cache->planned, oldest, link);
        } else {
            drop_plans(cache, oldest);
        }
        oldest->was_used = false;
    }
}

/* A program that varies changes as it runs, and an inline output points into its one job. */
void program_table_keep_plan(const struct program_table *table, struct program *program) {
    struct plan_cache *cache = table->cache;
    struct prepared_program *prepared = program_of(table, &program->request);
    if (program->varies || program->has_inline_operands ||
        program->use_count > PROTO_MAX_PROGRAM_OPERANDS)
        return;
    note_aliasing(program);
    drop_plan(cache, &prepared->plans[MAX_PLANS - 1]);
    make_room(cache, program->footprint);
    if (!prepared->plans[0])
        TAILQ_INSERT_TAIL(&cache->planned, prepared, link);
    put_first(prepared, MAX_PLANS - 1, program);
    program->references++;
    cache->plan_bytes += program->footprint;
}
