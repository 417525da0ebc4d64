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

#include "proto/lane.h"

/* Linux gives a process 65,530 mappings by default, and the driver needs its part of them. */
#define MAX_MAPPINGS 16384

/* A page that a file has lost, or a huge page that the system cannot give, is a SIGBUS to whoever
 * touches it. The seals come first, since asking for them never waits on a file system. */
static bool check_file(int descriptor, uint64_t size, struct error *error) {
    struct statfs system;
    struct stat file;
    if (descriptor < 0)
        return FAIL(error, VKM_BAD_ARGUMENT,
                    "exactly one descriptor must come with it, and none reached the daemon");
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
    return NULL;
}

void sharing_init(struct sharing *sharing, uv_loop_t *loop, struct gpu *gpu, bool imports,
                  uint64_t limit) {
    *sharing = (struct sharing){.loop = loop, .gpu = gpu, .imports = imports, .limit = limit};
    STAILQ_INIT(&sharing->backlog);
}

static uint64_t whole_pages(uint64_t size) {
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    return howmany(size, page) * page;
}

static bool can_map(const struct sharing *sharing, uint64_t size, struct error *error) {
    uint64_t largest = gpu_info(sharing->gpu)->largest_block;
    if (size > largest || whole_pages(size) > largest)
        return FAIL(error, VKM_NO_MEMORY,
                    "the device cannot use %" PRIu64 " bytes in one piece: its limit is %" PRIu64,
                    size, largest);
    /* Clients that leave do not wait, so they can take the backlog past its own limit. */
    uint32_t overflow = sharing->backlog_count - MIN(sharing->backlog_count, SHARING_MAX_BACKLOG);
    uint32_t most = MIN(MAX_MAPPINGS, gpu_info(sharing->gpu)->most_blocks / 2);
    if (sharing->mappings + overflow >= most)
        return FAIL(error, VKM_NO_MEMORY,
                    "the daemon is at its limit of %" PRIu32 " shared buffers for all clients",
                    most);
    return true;
}

struct mapping *mapping_create(struct sharing *sharing, int descriptor, uint64_t size,
                               struct error *error) {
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
    return mapping;
}

enum progress mapping_charge(struct mapping *mapping, struct error *error) {
    struct sharing *sharing = mapping->sharing;
    /* Even before a refusal, which adds to the backlog. */
    if (sharing->backlog_count >= SHARING_MAX_BACKLOG)
        return PROGRESS_WAITING;
    uint64_t room = sharing->limit - sharing->used;
    if (mapping->file_size > room)
        return PROGRESS_FAIL(error, VKM_NO_MEMORY,
                             "no room to share %" PRIu64 " bytes: shared buffers hold %" PRIu64
                             " of the %" PRIu64 " that the daemon's --max-shared allows",
                             mapping->file_size, sharing->used, sharing->limit);
    if (mapping->file_size > room - sharing->backlog_bytes)
        return PROGRESS_WAITING;
    mapping->charge = mapping->file_size;
    sharing->used += mapping->charge;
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

static void detach(uv_work_t *work) {
    struct mapping *mapping = work->data;
    gpu_block_destroy(mapping->sharing->gpu, mapping->block);
    munmap(mapping->bytes, mapping->file_size);
}

static void start_detaching(struct sharing *sharing);

static void on_detached(uv_work_t *work, int status) {
    (void)status;
    struct mapping *mapping = work->data;
    struct sharing *sharing = mapping->sharing;
    STAILQ_REMOVE_HEAD(&sharing->backlog, link);
    sharing->backlog_bytes -= mapping->charge;
    free(mapping);
    if (--sharing->backlog_count)
        start_detaching(sharing);
}

static void start_detaching(struct sharing *sharing) {
    struct mapping *first = STAILQ_FIRST(&sharing->backlog);
    first->work.data = first;
    uv_queue_work(sharing->loop, &first->work, detach, on_detached);
}

void mapping_destroy(struct mapping *mapping) {
    if (!mapping)
        return;
    struct sharing *sharing = mapping->sharing;
    sharing->mappings--;
    sharing->used -= mapping->charge;
    sharing->backlog_bytes += mapping->charge;
    STAILQ_INSERT_TAIL(&sharing->backlog, mapping, link);
    if (sharing->backlog_count++ == 0)
        start_detaching(sharing);
}
