#include "client/lib/job/programs.h"

#include <stdlib.h>

#include "client/lib/encoding/steps.h"
#include "proto/byte_set.h"
#include "proto/containers.h"

/* A daemon that has refused a program will probably refuse it again. */
#define RUNS_AFTER_REFUSAL 1024
/* The table counts as full once it holds this much. */
#define MAX_BYTES (UINT64_C(32) << 20)

struct program {
    struct byte_set_entry entry;
    struct programs *table;
    TAILQ_ENTRY(program) link;
    uint32_t number;
    enum { UNPREPARED, PREPARING, PREPARED } state;
    unsigned runs_to_wait; /* This many more ordinary runs go before the next `prepare`. */
    /* A holder is a thread that is using the program, or an unanswered request. While there is one,
     * no other program may take the number: through nng, its `prepare` could overtake a run. */
    unsigned holders;
    bool was_used; /* A job has had this signature since eviction last came by. */
    /* These are a prepared job's, and do not change while it is prepared. Offsets in staging count
     * from the start of the extent. */
    struct operands operands;
    uint64_t staged_bytes;
    char signature[];
};

struct programs {
    struct connection *connection;
    const struct daemon_info *daemon;
    pthread_mutex_t *lock; /* the connection's lock, which guards the rest and every program */
    struct byte_set set;
    TAILQ_HEAD(, program) all; /* the next to be evicted first */
    uint32_t numbers;          /* All the numbers below this one have been given out. */
    uint64_t preparing, bytes;
};

struct programs *programs_create(struct connection *connection, struct error *error) {
    struct programs *programs = allocate(1, sizeof *programs, error);
    if (!programs)
        return NULL;
    programs->connection = connection;
    programs->daemon = connection_daemon(connection);
    programs->lock = connection_mutex(connection);
    TAILQ_INIT(&programs->all);
    return programs;
}

static void drop_operands(struct program *program) {
    program->table->bytes -= program->operands.count * sizeof *program->operands.items;
    free(program->operands.items);
    program->operands = (struct operands){0};
}

static void forget(struct programs *programs, struct program *program) {
    drop_operands(program);
    programs->bytes -= sizeof *program + program->entry.size;
    TAILQ_REMOVE(&programs->all, program, link);
    byte_set_remove(&programs->set, &program->entry);
    free(program);
}

void programs_free(struct programs *programs) {
    if (!programs)
        return;
    TAILQ_EACH_SAFE(program, &programs->all, link)
        forget(programs, program);
    free(programs);
}

/* ---- Recognising a job ---- */

/* choose_victim() looks at one program, and gives it unless it is in use or has recurred. So a
 * stream of jobs that never repeat costs little, and leaves the busy programs alone. */
static struct program *choose_victim(struct programs *programs) {
    struct program *oldest = TAILQ_FIRST(&programs->all);
    if (!oldest || (!oldest->was_used && !oldest->holders))
        return oldest;
    oldest->was_used = false;
    TAILQ_REMOVE(&programs->all, oldest, link);
    TAILQ_INSERT_TAIL(&programs->all, oldest, link);
    return NULL;
}

/* remember() adds a signature that the table lacks, if it finds a number and host memory for it. */
static void remember(struct programs *programs, const struct signature *signature) {
    const bool is_full =
        programs->numbers == programs->daemon->max_programs || programs->bytes >= MAX_BYTES;
    struct program *victim = is_full ? choose_victim(programs) : NULL;
    struct program *program = is_full && !victim ? NULL : malloc(sizeof *program + signature->size);
    if (!program)
        return;
    *program = (struct program){.table = programs};
    memcpy(program->signature, signature->bytes, signature->size);
    if (!byte_set_add(&programs->set, &program->entry, program->signature, signature->size)) {
        free(program);
        return;
    }
    program->number = victim ? victim->number : programs->numbers++;
    programs->bytes += sizeof *program + signature->size;
    TAILQ_INSERT_TAIL(&programs->all, program, link);
    if (victim)
        forget(programs, victim);
}

static struct program *look_up(struct programs *programs, const struct signature *signature) {
    struct byte_set_entry *entry = byte_set_find(&programs->set, signature->bytes, signature->size);
    return entry ? CONTAINER_OF(entry, struct program, entry) : NULL;
}

struct program *programs_find(struct programs *programs, const struct signature *signature,
                              bool *recurs) {
    pthread_mutex_lock(programs->lock);
    struct program *program = look_up(programs, signature);
    const bool is_prepared = program && program->state == PREPARED;
    *recurs = program && program->state == UNPREPARED && !program->runs_to_wait;
    if (program) {
        program->was_used = true;
        program->holders += is_prepared;
        program->runs_to_wait -= program->runs_to_wait > 0;
    } else {
        remember(programs, signature);
    }
    pthread_mutex_unlock(programs->lock);
    return is_prepared ? program : NULL;
}

/* ---- Preparing ---- */

/* copy_operands() gives `to` the operands of `from`, with pointers to each other among the copies.
 */
static inline bool copy_operands(struct operands *to, const struct operands *from) {
    struct operand *items = malloc(from->count * sizeof *items);
    if (!items)
        return false;
    *to = *from;
    to->items = memcpy(items, from->items, from->count * sizeof *items);
    FOR_EACH_OPERAND(operand, to) {
        if (operand->alias_of)
            operand->alias_of = items + (operand->alias_of - from->items);
        if (operand->source)
            operand->source = items + (operand->source - from->items);
    }
    return true;
}

static bool can_be_prepared(const struct operands *operands) {
    size_t listed = 0;
    FOR_EACH_OPERAND(operand, operands) {
        if (operand->storage == STORAGE_INLINE || operand->storage == STORAGE_TEMPORARY)
            return false;
        listed += operand->storage != STORAGE_INTERNAL;
    }
    return listed <= PROTO_MAX_PROGRAM_OPERANDS;
}

/* claim() makes the caller the holder of a program that is to be prepared now. A `prepare` counts
 * against the limit on `cancel` requests, and leaves half of that to them. */
static struct program *claim(struct programs *programs, const struct signature *signature,
                             const struct operands *operands) {
    pthread_mutex_lock(programs->lock);
    struct program *program = look_up(programs, signature);
    const bool is_claimed = program && program->state == UNPREPARED &&
                            programs->preparing < programs->daemon->max_in_flight / 2 &&
                            programs->bytes < MAX_BYTES &&
                            copy_operands(&program->operands, operands);
    if (is_claimed) {
        program->state = PREPARING;
        program->holders++;
        programs->preparing++;
        programs->bytes += operands->count * sizeof *operands->items;
    }
    pthread_mutex_unlock(programs->lock);
    return is_claimed ? program : NULL;
}

static void on_prepare_answered(void *context, bool succeeded) {
    struct program *program = context;
    program->holders--;
    program->table->preparing--;
    program->state = succeeded ? PREPARED : UNPREPARED;
    program->runs_to_wait = RUNS_AFTER_REFUSAL;
    if (!succeeded)
        drop_operands(program);
}

static void give_up(struct program *program, answer_callback *on_answer) {
    pthread_mutex_t *lock = program->table->lock;
    pthread_mutex_lock(lock);
    on_answer(program, false);
    pthread_mutex_unlock(lock);
}

/* start() passes the caller's hold on the program to a new request. */
static struct exchange *start(struct program *program, struct message *message,
                              answer_callback *on_answer, struct error *error) {
    message->on_answer = on_answer;
    message->context = program;
    struct exchange *exchange = exchange_start(program->table->connection, message, error);
    if (!exchange)
        give_up(program, on_answer);
    return exchange;
}

void programs_prepare(struct programs *programs, const struct signature *signature,
                      const vkm_step *steps, size_t count, const struct operands *operands,
                      const struct extent *staged) {
    struct program *program =
        can_be_prepared(operands) ? claim(programs, signature, operands) : NULL;
    if (!program)
        return;
    program->staged_bytes = staged ? staged->size : 0;
    FOR_EACH_OPERAND(operand, &program->operands) {
        if (staged && operand->storage == STORAGE_STAGING)
            operand->offset -= staged->offset;
    }
    struct message message;
    struct error unused;
    if (steps_begin_prepare(&message, program->number, steps, count, operands))
        exchange_free(start(program, &message, on_prepare_answered, &unused));
    else
        give_up(program, on_prepare_answered);
}

/* ---- Running ---- */

uint64_t program_staged_bytes(const struct program *program) {
    return program->staged_bytes;
}

bool program_copy_operands(const struct program *program, const struct signature *signature,
                           const struct extent *staged, struct operands *operands) {
    if (!copy_operands(operands, &program->operands))
        return false;
    const struct signed_tensor *own = signature->tensors;
    FOR_EACH_OPERAND(operand, operands) {
        operand->tensor = (vkm_tensor *)own->tensor;
        operand->host.data = own->tensor->data;
        if (operand->storage == STORAGE_STAGING) {
            operand->handle = staged->chunk->handle;
            operand->offset += staged->offset;
        } else if (operand->storage == STORAGE_BUFFER) {
            operand->handle = own->handle;
            operand->offset = own->start;
        }
        own++;
    }
    return true;
}

static void on_run_answered(void *context, bool succeeded) {
    (void)succeeded;
    ((struct program *)context)->holders--;
}

struct exchange *program_start_run(struct program *program, struct message *run,
                                   const struct operands *operands, struct error *error) {
    run->run.program = program->number;
    steps_list_operands(run, operands);
    return start(program, run, on_run_answered, error);
}

void program_release(struct program *program) {
    give_up(program, on_run_answered);
}
