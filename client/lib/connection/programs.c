#include "client/lib/connection/programs.h"

#include <stdlib.h>

#include "client/lib/base/common.h"
#include "proto/bounds.h"
#include "proto/byte_set.h"
#include "proto/containers.h"

/* A daemon that has refused a program will probably refuse it again. */
#define RUNS_AFTER_REFUSAL 1024

struct program {
    struct byte_set_entry entry;
    struct programs *table;
    TAILQ_ENTRY(program) link;
    uint32_t number;
    enum { UNPREPARED, PREPARING, PREPARED } state;
    unsigned runs_to_wait; /* This many more ordinary runs go before the next `prepare`. */
    /* While a request with the number is unanswered, no other program may take that number: through
     * nng, the new `prepare` could overtake the request. */
    unsigned requests;
    bool was_used; /* A job has had these steps since eviction last came by. */
    char steps[];
};

struct programs {
    struct connection *connection;
    const struct daemon_info *daemon;
    pthread_mutex_t *lock; /* the connection's lock, which guards the rest and every program */
    struct byte_set set;
    TAILQ_HEAD(, program) all; /* the next to be evicted first */
    uint32_t numbers;          /* All the numbers below this one have been given out. */
    uint64_t preparing;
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

static void forget(struct programs *programs, struct program *program) {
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

/* choose_victim() looks at one program, and gives it unless it is in use or has recurred. So a
 * stream of jobs that never repeat costs little, and leaves the busy programs alone. */
static struct program *choose_victim(struct programs *programs) {
    struct program *oldest = TAILQ_FIRST(&programs->all);
    if (!oldest || (!oldest->was_used && !oldest->requests))
        return oldest;
    oldest->was_used = false;
    TAILQ_REMOVE(&programs->all, oldest, link);
    TAILQ_INSERT_TAIL(&programs->all, oldest, link);
    return NULL;
}

/* remember() adds steps that the table lacks, if it finds a number and host memory for them. */
static void remember(struct programs *programs, const struct message *steps) {
    const bool is_full = programs->numbers == programs->daemon->max_programs;
    struct program *victim = is_full ? choose_victim(programs) : NULL;
    struct program *program = is_full && !victim ? NULL : malloc(sizeof *program + steps->size);
    if (!program)
        return;
    *program = (struct program){.table = programs};
    memcpy(program->steps, steps->bytes, steps->size);
    if (!byte_set_add(&programs->set, &program->entry, program->steps, (uint32_t)steps->size)) {
        free(program);
        return;
    }
    program->number = victim ? victim->number : programs->numbers++;
    TAILQ_INSERT_TAIL(&programs->all, program, link);
    if (victim)
        forget(programs, victim);
}

static void on_run_answered(void *context, bool succeeded) {
    (void)succeeded;
    ((struct program *)context)->requests--;
}

static void on_prepare_answered(void *context, bool succeeded) {
    struct program *program = context;
    program->requests--;
    program->table->preparing--;
    program->state = succeeded ? PREPARED : UNPREPARED;
    program->runs_to_wait = RUNS_AFTER_REFUSAL;
}

/* start() sends a request for a program that already counts it among its `requests`. */
static struct exchange *start(struct program *program, struct message *message,
                              answer_callback *on_answer, struct error *error) {
    struct programs *programs = program->table;
    message->on_answer = on_answer;
    message->context = program;
    struct exchange *exchange = exchange_start(programs->connection, message, error);
    if (!exchange) {
        pthread_mutex_lock(programs->lock);
        on_answer(program, false);
        pthread_mutex_unlock(programs->lock);
    }
    return exchange;
}

static void prepare(struct program *program) {
    struct message message;
    message_begin(&message, "prepare", 2);
    message.overtakes = true;
    pack_key_uint(&message.packer, "program", program->number);
    pack_string(&message.packer, "steps");
    message.tail = program->steps;
    message.tail_size = program->entry.size;
    struct error unused;
    exchange_free(start(program, &message, on_prepare_answered, &unused));
}

/* A `prepare` counts against the limit on `cancel` requests, and leaves half of that to them. */
static bool should_prepare(struct programs *programs, struct program *program) {
    if (program->state != UNPREPARED || programs->preparing >= programs->daemon->max_in_flight / 2)
        return false;
    if (!program->runs_to_wait)
        return true;
    program->runs_to_wait--;
    return false;
}

/* take() gives the program with these steps if the caller is to send a request for it, which is a
 * run if *is_prepared is set, and otherwise the `prepare`. */
static struct program *take(struct programs *programs, const struct message *steps,
                            bool *is_prepared) {
    struct byte_set_entry *entry =
        byte_set_find(&programs->set, steps->bytes, (uint32_t)steps->size);
    if (!entry) {
        remember(programs, steps);
        return NULL;
    }
    struct program *program = CONTAINER_OF(entry, struct program, entry);
    program->was_used = true;
    *is_prepared = program->state == PREPARED;
    if (!*is_prepared) {
        if (!should_prepare(programs, program))
            return NULL;
        program->state = PREPARING;
        programs->preparing++;
    }
    program->requests++;
    return program;
}

bool programs_start_run(struct programs *programs, const struct message *steps, struct message *run,
                        struct exchange **exchange, struct error *error) {
    if (steps->out_of_memory || steps->size > PROTO_MAX_PROGRAM_BYTES)
        return false;
    bool is_prepared = false;
    pthread_mutex_lock(programs->lock);
    struct program *program = take(programs, steps, &is_prepared);
    pthread_mutex_unlock(programs->lock);
    if (is_prepared) {
        run->run.program = program->number;
        *exchange = start(program, run, on_run_answered, error);
    } else if (program) {
        prepare(program);
    }
    return is_prepared;
}
