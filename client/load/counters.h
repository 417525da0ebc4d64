/* The counters of one worker process, in pages of their own that it shares with the parent. The
 * parent reads the atomic fields at any time, and the rest once the worker has ended or has raised
 * `stage`. */
#pragma once

#include <semaphore.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "client/load/histogram.h"
#include "proto/error.h"

/* A client waits for the others before each stage. */
enum stage { STAGE_PREPARING, STAGE_WARMING, STAGE_MEASURING, STAGE_DONE };

struct counters {
    alignas(4096) _Atomic uint64_t heartbeats; /* rises whenever the worker makes progress */
    _Atomic uint64_t jobs;                     /* jobs with right results, in this stage */
    _Atomic uint64_t errors, wrong;            /* failed jobs and wrong results, in all stages */
    _Atomic int stage;  /* the stage that the worker is in, or waits to begin */
    sem_t go;           /* the parent posts this to begin a stage */
    int64_t start, end; /* the stage's times, which the parent sets before `go` */
    int64_t last_finish;
    uint64_t bytes, unsent;
    struct error first_fault; /* describes the first job in `errors` or `wrong` */
    struct error fatal;       /* why the worker gave up */
    struct histogram latencies;
};

/* A counter has one writer, so it needs no locked instruction. */
static inline void count_one(_Atomic uint64_t *counter) {
    uint64_t count = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, count + 1, memory_order_relaxed);
}
