/* Decodes a request. docs/user/protocol.md describes the message. */
#pragma once

#include "proto/bounds.h"
#include "proto/step.h"

enum command {
    COMMAND_RUN,
    COMMAND_PREPARE,
    COMMAND_DESCRIBE,
    COMMAND_ALLOC,
    COMMAND_RESERVE,
    COMMAND_SHARE,
    COMMAND_WRITE,
    COMMAND_READ,
    COMMAND_TRANSFER,
    COMMAND_FREE,
    COMMAND_PUBLISH,
    COMMAND_OPEN,
    COMMAND_REMOVE,
    COMMAND_LIST,
    COMMAND_LOCK,
    COMMAND_UNLOCK,
    COMMAND_CANCEL,
    COMMAND_HELLO,
    COMMAND_STATUS,
    COMMAND_STOP
};

/* The keys of a command that acts on a named buffer. */
struct naming {
    char name[PROTO_MAX_NAME_BYTES + 1];
    struct layout type; /* the dtype and shape, resolved; all zeroes if there are none */
    char logical_type[PROTO_MAX_LOGICAL_TYPE_BYTES + 1]; /* "" if there is none */
    bool replace;
};

/* A decoded request. Fields for which its command has no key are zero. It owns `steps`, `sizes`,
 * `naming` and `source`, which request_free() frees, and its other pointers point into the message.
 */
struct request {
    uint64_t id;
    uint64_t after;
    enum command command;

    struct step *steps;
    uint32_t step_count;
    bool is_prepared; /* This `run` came in the binary form, which has no steps of its own. */
    bool stats;
    bool has_deadline;
    uint64_t deadline_us;
    int64_t priority;

    uint64_t buffer, offset; /* for `transfer`, the destination */
    uint64_t from, from_offset;
    uint64_t size;    /* bytes to allocate or move, or of scratch for `reserve` and `describe` */
    const void *data; /* inside the message */
    bool continues; /* True if this moves a later part of data that the client has begun to move. */
    uint64_t *sizes; /* the sizes of the buffers to reserve */
    uint32_t size_count;
    uint64_t new_bytes, fetched_bytes; /* what the results of a `reserve`'s job will take */
    uint64_t job;
    struct naming *naming;
    uint64_t stamp; /* what an `open` that has no name looks for */

    /* A prepared run has its operands in `data`. A `prepare` has its steps in `source` too, as
     * `size` bytes of msgpack in the shortest encoding. */
    uint32_t program, operand_count;
    char *source;
};

/* True if the request runs on the device. */
static inline bool request_is_job(const struct request *request) {
    enum command command = request->command;
    return command == COMMAND_RUN || command == COMMAND_ALLOC || command == COMMAND_RESERVE ||
           command == COMMAND_WRITE || command == COMMAND_READ || command == COMMAND_TRANSFER;
}

/* request_operand() returns an operand by its index among those of all the steps. */
static inline struct operand *request_operand(const struct request *request, uint32_t index) {
    return step_operand(&request->steps[index / STEP_OPERANDS], (int)(index % STEP_OPERANDS));
}

/* request_decode() checks the message's form and decodes it. ops_check() checks what a step's
 * values mean together. Even on failure it sets `id` and `after` if it can, and request_free() is
 * needed. */
bool request_decode(const void *message, size_t size, struct request *request, struct error *error);
/* request_expand() gives a prepared run the steps of its program's source, with the run's handles
 * and offsets in them. The request is then as if it had come in msgpack. */
bool request_expand(struct request *request, const char *source, size_t size, struct error *error);
void request_free(struct request *request);

/* request_blame_step() prefixes the error with the step's number, if there are several steps.
 * request_blame_operand() also adds the operand's name. Both return false. */
bool request_blame_step(const struct request *request, uint32_t step, struct error *error);
bool request_blame_operand(const struct request *request, uint32_t step, int operand,
                           struct error *error);
