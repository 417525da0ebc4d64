/* The pipelines that run kernels. A job runs on general pipelines, of which there is a fixed set,
 * until its kernels have recurred and their specialised ones have been built. Builds run on libuv's
 * threads. */
#ifndef CORE_PIPELINES_H
#define CORE_PIPELINES_H

#include <uv.h>

#include "daemon/core/progress.h"
#include "daemon/gpu/command.h"
#include "daemon/ops/common/tuning.h"

/* The most builds at once. The thread pool needs more threads than this, or builds would hold up
 * allocations and copies. */
#define PIPELINES_MAX_BUILDS 12

struct pipelines;
/* What is known of one kernel: its pipeline if it has one, and how much it has run. */
struct kernel_entry;

/* `cache_dir` is NULL for no cache on disk. It and `tuning` must outlast the result. With
 * `hurries`, even a CPU device builds ahead while it has jobs. */
struct pipelines *pipelines_create(uv_loop_t *loop, struct gpu *gpu, const struct tuning *tuning,
                                   const char *cache_dir, bool hurries, struct error *error);
/* Takes NULL. Call it once the loop has ended, and every entry has been let go. */
void pipelines_destroy(struct pipelines *pipelines);

/* Changing the device, in this order, with only entries ended and let go meanwhile: pause; once
 * they are quiet, unload, from any thread; resume. */
void pipelines_pause(struct pipelines *pipelines);
bool pipelines_are_quiet(const struct pipelines *pipelines);
void pipelines_unload(struct pipelines *pipelines);
void pipelines_resume(struct pipelines *pipelines);

/* Gives the kernel's entry, which lasts until it is let go; or NULL for want of memory. */
struct kernel_entry *pipelines_hold(struct pipelines *pipelines, const struct kernel *kernel);
void kernel_entry_let_go(struct kernel_entry *entry);
/* Waits until some pipeline can run the kernel, for a dispatch of that cost. A failure is reported
 * once, and the next call tries again. */
enum progress kernel_entry_prepare(struct kernel_entry *entry, uint64_t cost, struct error *error);
/* Gives the command the best pipeline of an entry that has just been prepared. The pipeline lasts
 * until kernel_entry_end_use(), which is told the latest submission. */
void kernel_entry_begin_use(struct kernel_entry *entry, uint64_t cost, struct gpu_command *command);
void kernel_entry_end_use(struct kernel_entry *entry, uint64_t submission);

/* Drops the least recently used pipelines that are past the limit, but none that was prepared since
 * the last call. Vulkan knows that the submissions up to `signalled` have ended. */
void pipelines_trim(struct pipelines *pipelines, uint64_t signalled);
/* How many pipelines exist, and how many are being built or due to be. Those that a CPU device
 * leaves for a lull are not due. */
uint64_t pipelines_count(const struct pipelines *pipelines);
uint64_t pipelines_pending(const struct pipelines *pipelines);

#endif
