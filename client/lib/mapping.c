#include "client/lib/mapping.h"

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

#define MAX_BYTES MIN(PROTO_MAX_SPAN_BYTES, (uint64_t)SIZE_MAX / 2)

static bool check_size(uint64_t size, struct error *error) {
    if (size > MAX_BYTES) {
        return FAIL(error, VKM_TOO_LARGE,
                    "%" PRIu64 " bytes of shared memory are past the limit of %" PRIu64, size,
                    MAX_BYTES);
    }
    /* ftruncate() would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && lane_file_size(size) > limit.rlim_cur) {
        return FAIL(error, VKM_NO_MEMORY,
                    "%" PRIu64 " bytes of shared memory are past this process's limit on the size "
                    "of a file (ulimit -f)",
                    size);
    }
    return true;
}

static bool map(struct mapping *mapping, int fd, size_t size, enum mapping_heirs heirs) {
    if (ftruncate(fd, (off_t)size) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        return false;
    *mapping = (struct mapping){data, size};
    return heirs == MAPPING_INHERITED || madvise(data, size, MADV_DONTFORK) == 0;
}

bool mapping_open(struct mapping *mapping, struct private_fd *file, uint64_t size,
                  enum mapping_heirs heirs, struct error *error) {
    if (!check_size(size, error))
        return false;
    fork_hold();
    bool mapped = private_fd_adopt(file, memfd_create("vkmill", MFD_CLOEXEC | MFD_ALLOW_SEALING)) &&
                  map(mapping, file->fd, lane_file_size(size), heirs);
    fork_allow();
    return mapped ||
           FAIL(error, errno == ENOMEM ? VKM_NO_MEMORY : VKM_FAILED,
                "cannot make %" PRIu64 " bytes of shared memory: %s", size, strerror(errno));
}

bool mapping_detach(struct mapping *mapping) {
    const size_t size = mapping->size;
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return false;
    memcpy(copy, mapping->data, size);
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, mapping->data) != MAP_FAILED)
        return true;
    munmap(copy, size);
    return false;
}

void mapping_close(struct mapping *mapping) {
    if (mapping->data)
        munmap(mapping->data, mapping->size);
    *mapping = (struct mapping){0};
}
