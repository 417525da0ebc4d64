#include "chunks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "elements.h"

#define MAX_THREADS 12

struct tour {
    uint64_t count;
    chunk_visitor *visit;
    void *context;
    _Atomic uint64_t next;
    atomic_bool failed;
    struct error *error; /* written by the first thread that fails */
};

static void *take_chunks(void *argument) {
    struct tour *tour = argument;
    struct error error;
    struct chunk chunk = {.scratch = malloc(CHUNK_SCRATCH_BYTES)};
    bool ok = chunk.scratch || FAIL(&error, VKM_NO_MEMORY, "the host is out of memory");
    while (ok && !tour->failed) {
        chunk.start = atomic_fetch_add(&tour->next, CHUNK_ELEMENTS);
        if (chunk.start >= tour->count)
            break;
        chunk.count = smaller(CHUNK_ELEMENTS, tour->count - chunk.start);
        ok = tour->visit(tour->context, &chunk, &error);
    }
    if (!ok && !atomic_exchange(&tour->failed, true))
        *tour->error = error;
    free(chunk.scratch);
    return NULL;
}

bool chunks_visit(uint64_t count, chunk_visitor *visit, void *context, struct error *error) {
    struct tour tour = {.count = count, .visit = visit, .context = context, .error = error};
    uint64_t cores = smaller((uint64_t)sysconf(_SC_NPROCESSORS_ONLN), MAX_THREADS);
    uint64_t wanted = smaller(cores - 1, count / CHUNK_ELEMENTS), started = 0;
    pthread_t helpers[MAX_THREADS];
    while (started < wanted && pthread_create(&helpers[started], NULL, take_chunks, &tour) == 0)
        started++;
    take_chunks(&tour);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    return !tour.failed;
}
