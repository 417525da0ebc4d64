/* A stable code and a sentence that names the cause. */
#ifndef PROTO_ERROR_H
#define PROTO_ERROR_H

#include <stdbool.h>
#include <stddef.h>

#include "proto/vkmill_codes.h"

#define STATUS_COUNT (VKM_BUFFER_LOST + 1)

struct error {
    vkm_status status;
    char message[384];
};

void error_set(struct error *error, vkm_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For `return FAIL(error, status, format, ...)` from a function that returns true on success. */
#define FAIL(...) (error_set(__VA_ARGS__), false)

/* Sets VKM_EXISTS for that buffer's name, and returns false. */
bool error_name_exists(struct error *error, const char *name);

/* Puts "CONTEXT: " before the message. */
void error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds to the message that the daemon runs under these resource limits, unless they are "". */
void error_blame_limits(struct error *error, const char *limits);

const char *status_name(vkm_status status);
/* VKM_FAILED for an unknown name. */
vkm_status status_from_name(const char *name, size_t length);

#endif
