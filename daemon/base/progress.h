/* The result of a function that never blocks. After PROGRESS_WAITING, the caller tries again on a
 * later turn of the event loop: whatever the function waits for wakes the loop when it ends. */
#pragma once

#include "proto/error.h"

enum progress { PROGRESS_DONE, PROGRESS_WAITING, PROGRESS_FAILED };

/* PROGRESS_FAIL(error, status, format, ...) sets the error, and its value is PROGRESS_FAILED. */
#define PROGRESS_FAIL(...) (error_set(__VA_ARGS__), PROGRESS_FAILED)

static inline enum progress done_if(bool succeeded) {
    return succeeded ? PROGRESS_DONE : PROGRESS_FAILED;
}
