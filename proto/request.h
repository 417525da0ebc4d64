/* A request, decoded. docs/protocol.md describes the message. */
#ifndef PROTO_REQUEST_H
#define PROTO_REQUEST_H

#include "proto/step.h"

enum command {
    COMMAND_RUN,
    COMMAND_DESCRIBE,
    COMMAND_ALLOC,
    COMMAND_WRITE,
    COMMAND_READ,
    COMMAND_FREE,
    COMMAND_HELLO,
    COMMAND_STATUS,
    COMMAND_STOP
};

/* What a command has no key for is zero. */
struct request {
    uint64_t id;
    uint64_t after;
    enum command command;

    struct step *steps;
    uint32_t step_count;
    bool stats;

    uint64_t buffer;
    uint64_t offset;
    uint64_t size;    /* to allocate or read, or of `data` */
    const void *data; /* inside the message */
};

/* Checks the message's form; what its values mean together is for the operations to check. The
 * request points into the message. Even a failure sets `id` and `after` if they can be read, and
 * needs request_free(). */
bool request_decode(const void *message, size_t size, struct request *request, struct error *error);
void request_free(struct request *request);

/* Says in the error which step it is about, if there are several, and returns false. */
bool request_blame_step(const struct request *request, uint32_t step, struct error *error);

#endif
