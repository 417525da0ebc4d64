#include "daemon/core/sharing.h"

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

#include "daemon/limits.h"
#include "proto/lane.h"

/* Linux gives a process 65,530 mappings by default. Freed buffers may hold as many again as this,
 * and the driver needs its part. */
#define MAX_MAPPINGS 16384

/* How long a backlog's thread works before it gives back the room that it has made. */
#define UNDO_NS 1000000

/* A page that a file has lost, or a huge page that the system cannot give, is a SIGBUS to whoever
 * touches it. The seals come first, since asking for them never waits on a file system. */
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
        return FAIL(error, VKM_BAD_ARGUMENT, "the descriptor is not a memfd of ordinary pages");
    if (!(seals & F_SEAL_SHRINK))
        return FAIL(error, VKM_BAD_ARGUMENT, "the memfd is not sealed with F_SEAL_SHRINK");
    if ((uint64_t)file.st_size != size)
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "the memfd's size is %" PRIu64 " bytes, but must be %" PRIu64,
                    (uint64_t)file.st_size, size);
    return true;
}

void *sharing_map(int descriptor, uint64_t size, struct error *error) {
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

static void backlog_init(struct backlog *backlog) {
    STAILQ_INIT(&backlog->queued);
    STAILQ_INIT(&backlog->begun);
    backlog->work.data = backlog;
}

void sharing_init(struct sharing *sharing, uv_loop_t *loop, struct gpu *gpu, bool imports,
                  uint64_t limit) {
    *sharing = (struct sharing){.loop = loop, .gpu = gpu, .imports = imports, .limit = limit};
    backlog_init(&sharing->freed);
    backlog_init(&sharing->uncharged);
}

static uint64_t whole_pages(uint64_t size) {
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    return howmany(size, page) * page;
}

uint32_t sharing_most_mappings(const struct sharing *sharing) {
    return MIN(MAX_MAPPINGS, gpu_info(sharing->gpu)->most_blocks / 2);
}

static bool can_map(const struct sharing *sharing, uint64_t size, struct error *error) {
    uint64_t largest = gpu_info(sharing->gpu)->largest_block;
    if (size > largest || whole_pages(size) > largest)
        return FAIL(error, VKM_NO_MEMORY,
                    "the device cannot use %" PRIu64 " bytes in one piece: its limit is %" PRIu64,
                    size, largest);
    if (sharing->mappings + sharing->uncharged.count >= sharing_most_mappings(sharing))
        return FAIL(error, VKM_NO_MEMORY,
                    "the daemon is at its limit of %" PRIu32 " shared buffers for all clients",
                    sharing_most_mappings(sharing));
    return true;
}

struct mapping *mapping_create(struct sharing *sharing, struct shared_account *account,
                               int descriptor, uint64_t size, struct error *error) {
    if (!can_map(sharing, size, error))
        return NULL;
    struct mapping *mapping = calloc(1, sizeof *mapping);
    if (!mapping) {
        error_set(error, VKM_NO_MEMORY, "no host memory for a shared buffer");
        return NULL;
    }
    mapping->sharing = sharing;
    mapping->file_size = lane_file_size(size);
    mapping->bytes = sharing_map(descriptor, mapping->file_size, error);
    if (!mapping->bytes) {
        free(mapping);
        return NULL;
    }
    sharing->mappings++;
    mapping->account = account;
    account->mappings++;
    return mapping;
}

enum progress mapping_charge(struct mapping *mapping, struct error *error) {
    struct sharing *sharing = mapping->sharing;
    uint64_t room = sharing->limit - sharing->used;
    if (mapping->file_size > room)
        return PROGRESS_FAIL(error, VKM_NO_MEMORY,
                             "no room to share %" PRIu64 " bytes: shared buffers hold %" PRIu64
                             " of the %" PRIu64 " that the daemon's --max-shared allows",
                             mapping->file_size, sharing->used, sharing->limit);
    if (mapping->file_size > room - sharing->freed.bytes ||
        sharing->charged + sharing->freed.count >= sharing_most_mappings(sharing))
        return PROGRESS_WAITING;
    mapping->charge = mapping->file_size;
    sharing->used += mapping->charge;
    sharing->charged++;
    mapping->account->bytes += mapping->charge;
    return PROGRESS_DONE;
}

bool mapping_attach(struct mapping *mapping, struct error *error) {
    struct gpu *gpu = mapping->sharing->gpu;
    if (mapping->sharing->imports)
        mapping->block =
            gpu_block_import(gpu, mapping->bytes, whole_pages(mapping->file_size), error);
    if (!mapping->block)
        mapping->block = gpu_block_create(gpu, GPU_MEMORY_HOST, mapping->file_size, error);
    return mapping->block != NULL;
}

void mapping_detach(struct mapping *mapping) {
    gpu_block_destroy(mapping->sharing->gpu, mapping->block);
    mapping->block = NULL;
}

static void undo_some(uv_work_t *work) {
    struct backlog *backlog = work->data;
    uint64_t end = uv_hrtime() + UNDO_NS;
    do {
        struct mapping *mapping = STAILQ_FIRST(&backlog->begun);
        STAILQ_REMOVE_HEAD(&backlog->begun, link);
        mapping_detach(mapping);
        munmap(mapping->bytes, mapping->file_size);
        backlog->undone_count++;
        backlog->undone_bytes += mapping->charge;
        free(mapping);
    } while (!STAILQ_EMPTY(&backlog->begun) && uv_hrtime() < end);
}

static void on_undone(uv_work_t *work, int status);

static void start_undoing(uv_loop_t *loop, struct backlog *backlog) {
    STAILQ_CONCAT(&backlog->begun, &backlog->queued);
    backlog->undone_count = 0;
    backlog->undone_bytes = 0;
    uv_queue_work(loop, &backlog->work, undo_some, on_undone);
}

static void on_undone(uv_work_t *work, int status) {
    (void)status;
    struct backlog *backlog = work->data;
    backlog->count -= backlog->undone_count;
    backlog->bytes -= backlog->undone_bytes;
    if (backlog->count)
        start_undoing(work->loop, backlog);
}

void mapping_destroy(struct mapping *mapping) {
    if (!mapping)
        return;
    struct sharing *sharing = mapping->sharing;
    struct backlog *backlog = mapping->charge ? &sharing->freed : &sharing->uncharged;
    sharing->mappings--;
    sharing->charged -= mapping->charge != 0;
    sharing->used -= mapping->charge;
    mapping->account->mappings--;
    mapping->account->bytes -= mapping->charge;
    backlog->bytes += mapping->charge;
    STAILQ_INSERT_TAIL(&backlog->queued, mapping, link);
    if (backlog->count++ == 0 && !(sharing->paused && mapping->charge))
        start_undoing(sharing->loop, backlog);
}

void sharing_resume(struct sharing *sharing) {
    sharing->paused = false;
    if (sharing->freed.count)
        start_undoing(sharing->loop, &sharing->freed);
}
