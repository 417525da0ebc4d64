/* An error is a stable code and a sentence that names the cause. The caller owns its struct
 * error. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "proto/vkmill_codes.h"

#define STATUS_COUNT (VKM_BUFFER_LOST + 1)

struct error {
    vkm_status status;
    char message[384];
};

/* Pass UNREAD_ERROR where the cause of a failure does not matter. It takes time to zero, so a hot
 * path declares a variable instead. */
#define UNREAD_ERROR (&(struct error){0})

void error_set(struct error *error, vkm_status status, const char *format, ...)
    __attribute__((cold, format(printf, 3, 4)));

/* FAIL() sets the error and is false, for `return FAIL(error, status, format, ...)`. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
/* FAIL_NULL() is the same for a function that returns a pointer. */
#define FAIL_NULL(...) (error_set(__VA_ARGS__), NULL)
/* BAD() is the usual failure: something is wrong with what the caller or the user gave. */
#define BAD(error, ...) FAIL(error, VKM_BAD_ARGUMENT, __VA_ARGS__)

/* error_name_exists() sets VKM_EXISTS, with a message about that name, and returns false. */
bool error_name_exists(struct error *error, const char *name);

/* error_prefix() puts the formatted text and ": " before the message. */
void error_prefix(struct error *error, const char *format, ...)
    __attribute__((cold, format(printf, 2, 3)));
/* FAIL_IN() calls error_prefix() and is false. It passes a failure on, and says where that was. */
#define FAIL_IN(...) (error_prefix(__VA_ARGS__), false)

/* error_blame_limits() appends the resource limits that the daemon runs under, unless they are
 * "". */
void error_blame_limits(struct error *error, const char *limits);

/* True if the status says that the daemon has gone or is going. */
static inline bool status_is_gone(vkm_status status) {
    return status == VKM_NO_DAEMON || status == VKM_STOPPING;
}

const char *status_name(vkm_status status);
/* status_from_name() returns VKM_FAILED for an unknown name. */
vkm_status status_from_name(const char *name, size_t length);
