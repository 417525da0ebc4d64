#include "client/examples/support/stopwatch.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LEAST_REPEATS = 3 };

static double lap_start;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void stopwatch_lap(const char *name) {
    double lap_end = now();
    if (lap_start > 0 && getenv("EXAMPLE_SECONDS"))
        fprintf(stderr, "%s %.9f\n", name, lap_end - lap_start);
    lap_start = now();
}

bool stopwatch_repeat(void) {
    static unsigned runs;
    static double first_end;
    stopwatch_lap(runs ? "run" : "setup");
    if (runs == 1)
        first_end = lap_start;
    if (runs++ == 0)
        return true;
    const char *seconds = getenv("EXAMPLE_SECONDS");
    return seconds && (runs <= 1 + LEAST_REPEATS || lap_start - first_end < strtod(seconds, NULL));
}
