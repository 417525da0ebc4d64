#include "tests/model/large/chunks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_THREADS 12

/* What the threads of one chunks_visit() share. */
struct traversal {
    uint64_t count;
    chunk_visitor *visit;
    void *context;
    _Atomic uint64_t next; /* the start of the first chunk that no thread has taken */
    atomic_bool failed;
    struct error *error; /* written by the first thread that fails */
};

static void *take_chunks(void *argument) {
    struct traversal *shared = argument;
    struct error error;
    struct chunk chunk = {.scratch = malloc(CHUNK_SCRATCH_BYTES)};
    bool ok = chunk.scratch || FAIL(&error, VKM_NO_MEMORY, "the host is out of memory");
    while (ok && !shared->failed) {
        chunk.start = atomic_fetch_add(&shared->next, CHUNK_ELEMENTS);
        if (chunk.start >= shared->count)
            break;
        chunk.count = smaller(CHUNK_ELEMENTS, shared->count - chunk.start);
        ok = shared->visit(shared->context, &chunk, &error);
    }
    if (!ok && !atomic_exchange(&shared->failed, true))
        *shared->error = error;
    free(chunk.scratch);
    return NULL;
}

bool chunks_visit(uint64_t count, chunk_visitor *visit, void *context, struct error *error) {
    struct traversal shared = {.count = count, .visit = visit, .context = context, .error = error};
    uint64_t cores = smaller((uint64_t)sysconf(_SC_NPROCESSORS_ONLN), MAX_THREADS);
    uint64_t wanted = smaller(cores - 1, count / CHUNK_ELEMENTS), started = 0;
    pthread_t threads[MAX_THREADS];
    while (started < wanted && pthread_create(&threads[started], NULL, take_chunks, &shared) == 0)
        started++;
    take_chunks(&shared);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    return !shared.failed;
}

struct upload {
    const vkm_tensor *tensor;
    const struct source *source;
};

static bool upload_chunk(void *context, const struct chunk *chunk, struct error *error) {
    const struct upload *upload = context;
    const vkm_tensor *tensor = upload->tensor;
    uint64_t size = type_size(tensor->dtype);
    for (uint64_t i = 0; i < chunk->count; i++)
        store_bits(tensor->dtype, chunk->scratch, i, source_bits(upload->source, chunk->start + i));
    return succeeded(vkm_buffer_write(tensor->buffer, tensor->offset + chunk->start * size,
                                      chunk->scratch, chunk->count * size),
                     error);
}

bool tensor_fill(const vkm_tensor *tensor, const struct source *source, struct error *error) {
    struct upload upload = {tensor, source};
    return chunks_visit(tensor_count(tensor), upload_chunk, &upload, error);
}

bool tensor_read(const vkm_tensor *tensor, uint64_t start, uint64_t count, void *to,
                 struct error *error) {
    uint64_t size = type_size(tensor->dtype);
    return count * size == 0 ||
           succeeded(
               vkm_buffer_read(tensor->buffer, tensor->offset + start * size, to, count * size),
               error);
}
