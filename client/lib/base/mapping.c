#include "client/lib/base/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/bounds.h"
#include "proto/lane.h"

#define WINDOW_BYTES LANE_FILE_UNIT
#define MAX_BYTES MIN(PROTO_MAX_SPAN_BYTES, (uint64_t)SIZE_MAX / 2)

static bool check_size(uint64_t size, struct error *error) {
    if (size > MAX_BYTES)
        return FAIL(error, VKM_TOO_LARGE,
                    "%" PRIu64 " bytes of shared memory are past the limit of %" PRIu64, size,
                    MAX_BYTES);
    /* ftruncate() would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && lane_file_size(size) > limit.rlim_cur)
        return FAIL(error, VKM_NO_MEMORY,
                    "%" PRIu64 " bytes of shared memory are past this process's limit on the size "
                    "of a file (ulimit -f)",
                    size);
    return true;
}

static bool map(struct mapping *mapping, int fd, size_t size, enum mapping_kind kind) {
    if (ftruncate(fd, (off_t)size) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        return false;
    *mapping = (struct mapping){.data = data, .size = size};
    if (kind != MAPPING_DETACHABLE)
        return kind == MAPPING_INHERITED || madvise(data, size, MADV_DONTFORK) == 0;
    /* The window can grow to the file's size later, so no descriptor need stay open for that. */
    void *window = mmap(NULL, WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    mapping->window = window == MAP_FAILED ? NULL : window;
    return mapping->window != NULL;
}

bool mapping_open(struct mapping *mapping, struct private_fd *file, uint64_t size,
                  enum mapping_kind kind, struct error *error) {
    if (!check_size(size, error))
        return false;
    fork_hold();
    bool mapped = private_fd_adopt(file, memfd_create("vkmill", MFD_CLOEXEC | MFD_ALLOW_SEALING)) &&
                  map(mapping, file->fd, lane_file_size(size), kind);
    fork_allow();
    return mapped || FAIL(error, errno == ENOMEM ? VKM_NO_MEMORY : VKM_FAILED,
                          "cannot make %" PRIu64 " bytes of shared memory: %m", size);
}

/* A copy-on-write mapping shows the file's bytes until a page is written. So the switch to it loses
 * no other thread's write, as a switch to a copy would. */
bool mapping_detach(struct mapping *mapping) {
    const size_t size = mapping->size;
    char *whole = mremap(mapping->window, WINDOW_BYTES, size, MREMAP_MAYMOVE);
    if (whole == MAP_FAILED)
        return false;
    if (mremap(whole, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, mapping->data) == MAP_FAILED) {
        mremap(whole, size, WINDOW_BYTES, 0);
        mapping->window = whole;
        return false;
    }
    mapping->window = NULL;
    /* An atomic write that changes nothing makes the kernel copy the page. */
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t offset = 0; offset < size; offset += page_bytes)
        __atomic_fetch_or((volatile char *)mapping->data + offset, 0, __ATOMIC_RELAXED);
    return true;
}

void mapping_close(struct mapping *mapping) {
    if (mapping->data)
        munmap(mapping->data, mapping->size);
    if (mapping->window)
        munmap(mapping->window, WINDOW_BYTES);
    *mapping = (struct mapping){0};
}
