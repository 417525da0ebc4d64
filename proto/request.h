/* A request, decoded. docs/user/protocol.md describes the message. */
#ifndef PROTO_REQUEST_H
#define PROTO_REQUEST_H

#include "proto/bounds.h"
#include "proto/step.h"

enum command {
    COMMAND_RUN,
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
    COMMAND_CANCEL,
    COMMAND_HELLO,
    COMMAND_STATUS,
    COMMAND_STOP
};

/* Of a command that has a name. */
struct naming {
    char name[PROTO_MAX_NAME_BYTES + 1];
    struct layout type; /* resolved, or all zeroes */
    bool replace;
};

/* What a command has no key for is zero. */
struct request {
    uint64_t id;
    uint64_t after;
    enum command command;

    struct step *steps;
    uint32_t step_count;
    bool stats;
    bool has_deadline;
    uint64_t deadline_us;
    int64_t priority;

    uint64_t buffer, offset; /* of a transfer, where it writes */
    uint64_t from, from_offset;
    uint64_t size;    /* to allocate or move, of `data`, or of the scratch that `describe` finds */
    const void *data; /* inside the message */
    bool continues;   /* it moves a later part of something that the client has begun to move */
    uint64_t *sizes;  /* of the buffers to reserve; `size` is then that of their job's scratch */
    uint32_t size_count;
    uint64_t job;
    struct naming *naming;

    const char *id_at, *after_at, *deadline_at; /* as field_wide_at() gives them */
};

/* Whether it goes to the device. */
static inline bool request_is_job(const struct request *request) {
    enum command command = request->command;
    return command == COMMAND_RUN || command == COMMAND_ALLOC || command == COMMAND_RESERVE ||
           command == COMMAND_WRITE || command == COMMAND_READ || command == COMMAND_TRANSFER;
}

/* Checks the message's form; what its values mean together is for the operations to check. The
 * request points into the message. Even a failure sets `id` and `after` if they can be read, and
 * needs request_free(). */
bool request_decode(const void *message, size_t size, struct request *request, struct error *error);
void request_free(struct request *request);

/* Says in the error which step it is about, if there are several, and returns false. */
bool request_blame_step(const struct request *request, uint32_t step, struct error *error);
/* Likewise, and which of its operands. */
bool request_blame_operand(const struct request *request, uint32_t step, int operand,
                           struct error *error);

#endif
