/* The answer of a call that never blocks. One that must wait is made again on a later turn of the
 * loop: whatever it waits for wakes the loop when it ends. */
#ifndef CORE_PROGRESS_H
#define CORE_PROGRESS_H

#include "proto/error.h"

enum progress { PROGRESS_DONE, PROGRESS_WAITING, PROGRESS_FAILED };

/* For `return PROGRESS_FAIL(error, status, format, ...)`. */
#define PROGRESS_FAIL(...) (error_set(__VA_ARGS__), PROGRESS_FAILED)

static inline enum progress done_if(bool succeeded) {
    return succeeded ? PROGRESS_DONE : PROGRESS_FAILED;
}

#endif
