/* Converts and sleeps until the times of proto/clock.h. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <time.h>

#include "proto/clock.h"

#define NEVER (INT64_MAX / 2) /* a time that can be added to without overflow */

static inline int64_t time_of_seconds(double seconds) {
    return (int64_t)(seconds * (double)NS_PER_SECOND);
}

static inline double time_in_seconds(int64_t time) {
    return (double)time / (double)NS_PER_SECOND;
}

static inline void sleep_until(int64_t time) {
    const struct timespec until = timespec_of(time);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
}
