#include "daemon/memory/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "daemon/base/limits.h"
#include "daemon/memory/host_block.h"
#include "proto/lane.h"

/* Linux gives a process 65,530 mappings by default. Freed buffers may hold as many mappings again
 * as this limit, and the driver needs some too. */
#define MAX_MAPPINGS 16384

/* The thread of an unmap queue works this long before it reports the capacity that it has freed. */
#define UNMAP_SLICE_NS 1000000

/* Touching a page that a file has lost, or a huge page that the system cannot supply, raises
 * SIGBUS. check_file() reads the seals first, since that never waits on a file system. */
static bool check_file(int descriptor, uint64_t size, struct error *error) {
    struct statfs system;
    struct stat file;
    if (descriptor < 0) {
        error_set(error, VKM_BAD_ARGUMENT,
                  "exactly one descriptor must come with it, and none reached the daemon");
        limits_blame_descriptors(error);
        return false;
    }
    int seals = fcntl(descriptor, F_GET_SEALS);
    if (seals < 0 || fstatfs(descriptor, &system) != 0 || system.f_type != TMPFS_MAGIC ||
        fstat(descriptor, &file) != 0)
        return BAD(error, "the descriptor is not a memfd of ordinary pages");
    if (!(seals & F_SEAL_SHRINK))
        return BAD(error, "the memfd is not sealed with F_SEAL_SHRINK");
    if ((uint64_t)file.st_size != size)
        return BAD(error, "the memfd's size is %" PRIu64 " bytes, but must be %" PRIu64,
                   (uint64_t)file.st_size, size);
    return true;
}

void *shared_memory_map(int descriptor, uint64_t size, struct error *error) {
    if (!check_file(descriptor, size, error))
        return NULL;
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (bytes != MAP_FAILED)
        return bytes;
    error_set(error, errno == ENOMEM ? VKM_NO_MEMORY : VKM_BAD_ARGUMENT,
              "cannot map the memfd for writing: %m");
    if (error->status == VKM_NO_MEMORY)
        limits_blame_memory(error);
    return NULL;
}

static void unmap_queue_init(struct unmap_queue *queue) {
    STAILQ_INIT(&queue->queued);
    STAILQ_INIT(&queue->begun);
    queue->work.data = queue;
}

void shared_memory_init(struct shared_memory *shared, uv_loop_t *loop, struct gpu *gpu,
                        bool imports, uint64_t limit) {
    *shared = (struct shared_memory){.loop = loop, .gpu = gpu, .imports = imports, .limit = limit};
    unmap_queue_init(&shared->freed);
    unmap_queue_init(&shared->uncharged);
}

static uint64_t whole_pages(uint64_t size) {
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    return howmany(size, page) * page;
}

uint32_t shared_memory_max_mappings(const struct shared_memory *shared) {
    return MIN(MAX_MAPPINGS, gpu_info(shared->gpu)->most_blocks / 2);
}

static bool can_map(const struct shared_memory *shared, uint64_t size, struct error *error) {
    uint64_t largest = host_block_largest(shared->gpu, shared->imports);
    if (size > largest || whole_pages(size) > largest)
        return FAIL(error, VKM_NO_MEMORY,
                    "the device cannot use %" PRIu64 " bytes in one piece: its limit is %" PRIu64,
                    size, largest);
    if (shared->mappings + shared->uncharged.count >= shared_memory_max_mappings(shared))
        return FAIL(error, VKM_NO_MEMORY,
                    "the daemon is at its limit of %" PRIu32 " shared buffers for all clients",
                    shared_memory_max_mappings(shared));
    return true;
}

struct mapping *mapping_create(struct shared_memory *shared, struct shared_account *account,
                               int descriptor, uint64_t size, struct error *error) {
    if (!can_map(shared, size, error))
        return NULL;
    struct mapping *mapping = calloc(1, sizeof *mapping);
    if (!mapping)
        return FAIL_NULL(error, VKM_NO_MEMORY, "no host memory for a shared buffer");
    mapping->shared = shared;
    mapping->file_size = lane_file_size(size);
    mapping->bytes = shared_memory_map(descriptor, mapping->file_size, error);
    if (!mapping->bytes) {
        free(mapping);
        return NULL;
    }
    shared->mappings++;
    mapping->account = account;
    account->mappings++;
    return mapping;
}

enum progress mapping_charge(struct mapping *mapping, struct error *error) {
    struct shared_memory *shared = mapping->shared;
    uint64_t available = shared->limit - shared->used;
    if (mapping->file_size > available)
        return PROGRESS_FAIL(error, VKM_NO_MEMORY,
                             "no room to share %" PRIu64 " bytes: shared buffers hold %" PRIu64
                             " of the %" PRIu64 " that the daemon's --max-shared allows",
                             mapping->file_size, shared->used, shared->limit);
    if (mapping->file_size > available - shared->freed.bytes ||
        shared->charged + shared->freed.count >= shared_memory_max_mappings(shared))
        return PROGRESS_WAITING;
    mapping->charge = mapping->file_size;
    shared->used += mapping->charge;
    shared->charged++;
    mapping->account->bytes += mapping->charge;
    return PROGRESS_DONE;
}

bool mapping_attach(struct mapping *mapping, struct error *error) {
    struct gpu *gpu = mapping->shared->gpu;
    if (mapping->shared->imports)
        mapping->block =
            host_block_import(gpu, mapping->bytes, whole_pages(mapping->file_size), error);
    if (!mapping->block && mapping->file_size <= host_block_largest(gpu, false))
        mapping->block = gpu_block_create(gpu, GPU_MEMORY_HOST, mapping->file_size, error);
    return mapping->block != NULL;
}

void mapping_detach(struct mapping *mapping) {
    host_block_destroy(mapping->shared->gpu, mapping->block);
    mapping->block = NULL;
}

static void unmap_some(uv_work_t *work) {
    struct unmap_queue *queue = work->data;
    uint64_t end = uv_hrtime() + UNMAP_SLICE_NS;
    do {
        struct mapping *mapping = STAILQ_FIRST(&queue->begun);
        STAILQ_REMOVE_HEAD(&queue->begun, link);
        mapping_detach(mapping);
        munmap(mapping->bytes, mapping->file_size);
        queue->unmapped_count++;
        queue->unmapped_bytes += mapping->charge;
        free(mapping);
    } while (!STAILQ_EMPTY(&queue->begun) && uv_hrtime() < end);
}

static void on_unmapped(uv_work_t *work, int status);

static void start_unmapping(uv_loop_t *loop, struct unmap_queue *queue) {
    STAILQ_CONCAT(&queue->begun, &queue->queued);
    queue->unmapped_count = 0;
    queue->unmapped_bytes = 0;
    uv_queue_work(loop, &queue->work, unmap_some, on_unmapped);
}

static void on_unmapped(uv_work_t *work, int status) {
    (void)status;
    struct unmap_queue *queue = work->data;
    queue->count -= queue->unmapped_count;
    queue->bytes -= queue->unmapped_bytes;
    if (queue->count)
        start_unmapping(work->loop, queue);
}

void mapping_destroy(struct mapping *mapping) {
    if (!mapping)
        return;
    struct shared_memory *shared = mapping->shared;
    struct unmap_queue *queue = mapping->charge ? &shared->freed : &shared->uncharged;
    shared->mappings--;
    shared->charged -= mapping->charge != 0;
    shared->used -= mapping->charge;
    mapping->account->mappings--;
    mapping->account->bytes -= mapping->charge;
    queue->bytes += mapping->charge;
    STAILQ_INSERT_TAIL(&queue->queued, mapping, link);
    if (queue->count++ == 0 && !(shared->paused && mapping->charge))
        start_unmapping(shared->loop, queue);
}

void shared_memory_resume(struct shared_memory *shared) {
    shared->paused = false;
    if (shared->freed.count)
        start_unmapping(shared->loop, &shared->freed);
}
