/* What one process has done. It lies in memory that the process shares with the parent, on pages
 * of its own. The parent reads the atomic fields at any time, and the rest once the process has
 * ended or has raised `stage`. */
#ifndef LOAD_TALLY_H
#define LOAD_TALLY_H

#include <semaphore.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "histogram.h"
#include "proto/error.h"

/* A client waits for the others before each stage. */
enum stage { STAGE_PREPARING, STAGE_WARMING, STAGE_MEASURING, STAGE_DONE };

struct tally {
    alignas(4096) _Atomic uint64_t beats; /* rises while the process gets anywhere */
    _Atomic uint64_t jobs;                /* right ones, in this stage */
    _Atomic uint64_t errors, wrong;       /* in any stage */
    _Atomic int stage;                    /* the one that it is in, or waits to begin */
    sem_t go;
    int64_t start, end; /* of the stage; the parent sets them before `go` */
    int64_t last_finish;
    uint64_t bytes, unsent;
    struct error first_fault; /* of those counted in `errors` and `wrong` */
    struct error fatal;       /* why the process gave up */
    struct histogram latencies;
};

/* A counter has one writer, so it needs no locked instruction. */
static inline void count_one(_Atomic uint64_t *counter) {
    uint64_t count = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, count + 1, memory_order_relaxed);
}

#endif
