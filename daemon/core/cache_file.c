#include "daemon/core/cache_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/directory.h"

/* Far more than every kernel takes. It bounds what a stray file can make the daemon read. */
#define MAX_FILE_BYTES (INT64_C(1) << 30)

/* It has no padding, so it is compared as bytes. */
struct header {
    char magic[12];
    struct gpu_identity identity;
    uint64_t size;
    uint64_t checksum;
};

static struct header header_for(const struct gpu_identity *identity, const uint8_t *data,
                                size_t size) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ data[i]) * UINT64_C(0x100000001b3);
    return (struct header){"vkmill pc 1", *identity, size, hash};
}

/* A file for each model of device, so that daemons on different ones share the directory. */
static bool make_path(char path[PATH_MAX], const char *dir, const struct gpu_identity *identity,
                      const char *suffix, struct error *error) {
    char name[64];
    snprintf(name, sizeof name, "pipelines-%04" PRIx32 "-%04" PRIx32 ".bin%s", identity->vendor,
             identity->device, suffix);
    return directory_join(path, dir, name, error);
}

static void *read_checked(int fd, const struct gpu_identity *identity, size_t *size) {
    struct stat file;
    struct header header;
    if (fstat(fd, &file) != 0 || file.st_size > MAX_FILE_BYTES ||
        read(fd, &header, sizeof header) != sizeof header || header.size == 0 ||
        header.size != (uint64_t)file.st_size - sizeof header)
        return NULL;
    void *data = malloc(header.size);
    if (data && read(fd, data, header.size) == (ssize_t)header.size) {
        struct header expected = header_for(identity, data, header.size);
        if (memcmp(&header, &expected, sizeof header) == 0) {
            *size = header.size;
            return data;
        }
    }
    free(data);
    return NULL;
}

void *cache_file_load(const char *dir, const struct gpu_identity *identity, size_t *size,
                      struct error *error) {
    char path[PATH_MAX];
    *size = 0;
    error->status = VKM_OK;
    if (!make_path(path, dir, identity, "", error))
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        if (errno != ENOENT)
            error_set(error, VKM_FAILED, "cannot read %s: %m", path);
        return NULL;
    }
    void *data = read_checked(fd, identity, size);
    close(fd);
    if (!data)
        error_set(error, VKM_FAILED, "%s is damaged, or is another driver's", path);
    return data;
}

/* No fsync(): the checksum catches what a crash leaves. */
static bool write_and_close(int fd, const struct header *header, const void *data) {
    FILE *file = fdopen(fd, "wb");
    if (!file) {
        close(fd);
        return false;
    }
    bool written = fwrite(header, sizeof *header, 1, file) == 1 &&
                   fwrite(data, 1, header->size, file) == header->size;
    return fclose(file) == 0 && written;
}

bool cache_file_store(const char *dir, const struct gpu_identity *identity, const void *data,
                      size_t size, struct error *error) {
    char path[PATH_MAX], temporary[PATH_MAX];
    if (!make_path(path, dir, identity, "", error) ||
        !make_path(temporary, dir, identity, ".XXXXXX", error) || !directory_create(dir, error))
        return false;
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return FAIL(error, VKM_FAILED, "cannot write in %s: %m", dir);
    struct header header = header_for(identity, data, size);
    if (write_and_close(fd, &header, data) && rename(temporary, path) == 0)
        return true;
    error_set(error, VKM_FAILED, "cannot write %s: %m", path);
    unlink(temporary);
    return false;
}
