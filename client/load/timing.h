/* Clock helpers. Times are nanoseconds of the monotonic clock, which all processes share. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER (INT64_MAX / 2) /* a time that can be added to without overflow */

static inline int64_t time_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t time_of_seconds(double seconds) {
    return (int64_t)(seconds * (double)SECOND);
}

static inline double time_in_seconds(int64_t time) {
    return (double)time / (double)SECOND;
}

static inline struct timespec time_spec(int64_t time) {
    return (struct timespec){time / SECOND, time % SECOND};
}

static inline void sleep_until(int64_t time) {
    const struct timespec until = time_spec(time);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
    }
}
