/* This module builds and keeps the pipelines that run kernels. A job runs on general pipelines, of
 * which there is a fixed set, until its kernels have recurred and their specialised pipelines have
 * been built. Builds run on libuv's threads. */
#pragma once

#include <uv.h>

#include "daemon/base/progress.h"
#include "daemon/gpu/command.h"
#include "daemon/ops/common/tuning.h"

/* At most this many builds run at once. The thread pool needs more threads than this, or builds
 * would hold up allocations and copies. */
#define PIPELINES_MAX_BUILDS 16

struct pipelines;
/* A kernel entry holds one kernel's pipeline, if it has one, and how much the kernel has run. */
struct kernel_entry;

/* `cache_dir` is NULL for no cache on disk. It and `tuning` must outlast the result. With
 * `warms_up`, even a CPU device builds pipelines ahead of need while it has jobs. */
struct pipelines *pipelines_create(uv_loop_t *loop, struct gpu *gpu, const struct tuning *tuning,
                                   const char *cache_dir, bool warms_up, struct error *error);
/* pipelines_destroy() accepts NULL. The loop must have ended, and every entry been released. */
void pipelines_destroy(struct pipelines *pipelines);

/* To change the device, the owner pauses, waits until the pipelines are idle, unloads them on any
 * thread, and resumes. Meanwhile, uses may end and entries may be released, but nothing else may
 * happen. */
void pipelines_pause(struct pipelines *pipelines);
bool pipelines_are_idle(const struct pipelines *pipelines);
void pipelines_unload(struct pipelines *pipelines);
void pipelines_resume(struct pipelines *pipelines);

/* pipelines_acquire() returns the kernel's entry, which lasts until it is released. It returns NULL
 * if host memory runs out. */
struct kernel_entry *pipelines_acquire(struct pipelines *pipelines, const struct kernel *kernel);
void kernel_entry_release(struct kernel_entry *entry);
/* kernel_entry_prepare() waits until some pipeline can run the kernel for a dispatch of that cost.
 * It reports a failed build once, and the next call builds again. */
enum progress kernel_entry_prepare(struct kernel_entry *entry, uint64_t cost, struct error *error);
/* kernel_entry_specialise() is true if the entry has its specialised pipeline, and so is prepared.
 * Otherwise it has that built in the background. */
bool kernel_entry_specialise(struct kernel_entry *entry);
/* kernel_entry_begin_use() gives the command the best pipeline of an entry that has just been
 * prepared. The pipeline lasts until kernel_entry_end_use(), which takes the number of the latest
 * submission. */
void kernel_entry_begin_use(struct kernel_entry *entry, uint64_t cost, struct gpu_command *command);
void kernel_entry_end_use(struct kernel_entry *entry, uint64_t submission);

/* pipelines_trim() destroys the least recently used pipelines past the limit, but none that was
 * prepared since the last call. Vulkan knows that the submissions up to `signalled` have ended. */
void pipelines_trim(struct pipelines *pipelines, uint64_t signalled);
/* These count the pipelines that exist, and those that are being built or are due to be. Builds
 * that a CPU device defers until it is idle are not due. */
uint64_t pipelines_count(const struct pipelines *pipelines);
uint64_t pipelines_pending(const struct pipelines *pipelines);
