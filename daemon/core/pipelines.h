/* Each kernel's pipeline, built once on libuv's threads and cached on disk. */
#ifndef CORE_PIPELINES_H
#define CORE_PIPELINES_H

#include <uv.h>

#include "daemon/core/progress.h"
#include "daemon/gpu/pipeline.h"

/* The most builds at once. The thread pool needs more threads than this, or builds would hold up
 * allocations and copies. */
#define PIPELINES_MAX_BUILDS 8

struct pipelines;

/* `cache_dir`, which must outlast the result, is NULL for no cache on disk. */
struct pipelines *pipelines_create(uv_loop_t *loop, struct gpu *gpu, const char *cache_dir,
                                   struct error *error);
/* Takes NULL. Once the loop has ended: saves what is new, and frees everything. */
void pipelines_destroy(struct pipelines *pipelines);

/* Changing the device, in this order, with no call of pipelines_get() meanwhile: pause; once they
 * are quiet, unload and load, from any thread; resume. */
void pipelines_pause(struct pipelines *pipelines);
bool pipelines_are_quiet(const struct pipelines *pipelines);
void pipelines_unload(struct pipelines *pipelines);
bool pipelines_load(struct pipelines *pipelines, struct error *error);
void pipelines_resume(struct pipelines *pipelines);

/* Starts the build if need be. A failure is reported once, and the next call tries again.
 * Builds that a client is held up by, `needed_now`, go before those asked for ahead of time. */
enum progress pipelines_get(struct pipelines *pipelines, const struct kernel *kernel,
                            bool needed_now, const struct gpu_pipeline **pipeline,
                            struct error *error);
uint64_t pipelines_count(const struct pipelines *pipelines);

#endif
