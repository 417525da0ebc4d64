#include "daemon/device/cache_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/directory.h"
#include "daemon/base/log.h"

#define NAME_PREFIX "pipelines-"
#define GENERAL_PREFIX NAME_PREFIX "general-"
/* The directory is trimmed at the first store, and then after every so many. */
#define STORES_TO_TRIM 32
#define FNV_BASIS UINT64_C(0xcbf29ce484222325)

/* The header has no padding, so it can be compared as bytes. */
struct header {
    char magic[12];
    struct gpu_identity identity;
    uint64_t size;
    uint64_t checksum;
};

/* The hash is FNV-1a. */
static uint64_t hash_more(uint64_t hash, const void *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static struct header header_for(const struct gpu_identity *identity, const void *data,
                                size_t size) {
    return (struct header){"vkmill pc 1", *identity, size, hash_more(FNV_BASIS, data, size)};
}

/* The name includes the device's model, so that daemons on different models can share the
 * directory. */
static bool make_path(char path[PATH_MAX], const struct cache_dir *dir, const struct kernel *kernel,
                      const char *suffix, struct error *error) {
    uint64_t hash = hash_more(FNV_BASIS, kernel->shader->words, kernel->shader->size);
    char name[80];
    snprintf(name, sizeof name, "%s%04" PRIx32 "-%04" PRIx32 "-%016" PRIx64 ".bin%s",
             kernel->shader->general ? NAME_PREFIX : GENERAL_PREFIX, dir->identity.vendor,
             dir->identity.device, hash_more(hash, kernel->constants, sizeof kernel->constants),
             suffix);
    return directory_join(path, dir->path, name, error);
}

static void *read_checked(int fd, const struct gpu_identity *identity, size_t *size) {
    struct stat file;
    struct header header;
    if (fstat(fd, &file) != 0 || file.st_size > CACHE_MAX_BYTES ||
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

static bool load(const struct cache_dir *dir, const struct kernel *kernel,
                 struct gpu_binary *binary, struct error *error) {
    char path[PATH_MAX];
    if (!make_path(path, dir, kernel, "", error))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || FAIL(error, VKM_FAILED, "cannot read %s: %m", path);
    binary->bytes = read_checked(fd, &dir->identity, &binary->size);
    if (binary->bytes)
        futimens(fd, NULL);
    close(fd);
    return binary->bytes || FAIL(error, VKM_FAILED, "%s is damaged, or is another driver's", path);
}

struct gpu_binary cache_file_load(struct cache_dir *dir, const struct kernel *kernel) {
    struct gpu_binary binary = {0};
    struct error error;
    if (dir->path && !load(dir, kernel, &binary, &error) &&
        !atomic_exchange(&dir->load_failed, true))
        log_warning("the pipeline cache is ignored: %s", error.message);
    return binary;
}

/* The file needs no fsync(), because the checksum catches what a crash leaves. */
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

static bool store(const struct cache_dir *dir, const struct kernel *kernel,
                  struct gpu_binary binary, struct error *error) {
    char path[PATH_MAX], temporary[PATH_MAX];
    if (!make_path(path, dir, kernel, "", error) ||
        !make_path(temporary, dir, kernel, ".XXXXXX", error) ||
        !directory_create(dir->path, 0700, error))
        return false;
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return FAIL(error, VKM_FAILED, "cannot write in %s: %m", dir->path);
    struct header header = header_for(&dir->identity, binary.bytes, binary.size);
    if (write_and_close(fd, &header, binary.bytes) && rename(temporary, path) == 0)
        return true;
    error_set(error, VKM_FAILED, "cannot write %s: %m", path);
    unlink(temporary);
    return false;
}

struct listed_file {
    struct dirent *entry;
    struct stat status;
};

static int is_general(const struct dirent *entry) {
    return strncmp(entry->d_name, GENERAL_PREFIX, strlen(GENERAL_PREFIX)) == 0;
}

static int is_specialised(const struct dirent *entry) {
    return strncmp(entry->d_name, NAME_PREFIX, strlen(NAME_PREFIX)) == 0 && !is_general(entry);
}

static int latest_first(const void *left, const void *right) {
    const struct timespec *a = &((const struct listed_file *)left)->status.st_mtim,
                          *b = &((const struct listed_file *)right)->status.st_mtim;
    return a->tv_sec != b->tv_sec ? (a->tv_sec < b->tv_sec) - (a->tv_sec > b->tv_sec)
                                  : (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

/* remove_oldest() leaves space for the files that will be stored before the next trim. */
static void remove_oldest(int dir, struct listed_file *files, int count) {
    qsort(files, (size_t)count, sizeof *files, latest_first);
    int64_t bytes = 0;
    for (int i = 0; i < count; i++) {
        bytes += files[i].status.st_size;
        if (i > CACHE_MAX_FILES - STORES_TO_TRIM || bytes > CACHE_MAX_BYTES)
            unlinkat(dir, files[i].entry->d_name, 0);
    }
}

static void trim(const char *path, int (*is_of_kind)(const struct dirent *)) {
    int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        return;
    struct dirent **entries = NULL;
    int count = scandirat(dir, ".", &entries, is_of_kind, NULL);
    struct listed_file *files = count > 0 ? calloc((size_t)count, sizeof *files) : NULL;
    for (int i = 0; files && i < count; i++) {
        files[i].entry = entries[i];
        fstatat(dir, entries[i]->d_name, &files[i].status, AT_SYMLINK_NOFOLLOW);
    }
    if (files)
        remove_oldest(dir, files, count);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(files);
    free(entries);
    close(dir);
}

void cache_file_store(struct cache_dir *dir, const struct kernel *kernel,
                      struct gpu_binary binary) {
    struct error error;
    if (!store(dir, kernel, binary, &error) && !atomic_exchange(&dir->store_failed, true))
        log_warning("the pipeline cache is not saved: %s", error.message);
    if (dir->stores++ % STORES_TO_TRIM == 0) {
        trim(dir->path, is_general);
        trim(dir->path, is_specialised);
    }
}
