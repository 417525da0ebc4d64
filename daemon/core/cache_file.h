/* The drivers' compiled kernels on disk, a file for each. A damaged file could crash a driver, so
 * each has a checksum. Any thread may call these. Each logs only its first failure. */
#ifndef CORE_CACHE_FILE_H
#define CORE_CACHE_FILE_H

#include <stdatomic.h>

#include "daemon/gpu/pipeline.h"

/* Past either limit, the files that were last loaded longest ago are removed. General kernels are
 * loaded only at a start, so their files count apart from the others. */
#define CACHE_MAX_FILES 1024
#define CACHE_MAX_BYTES (INT64_C(256) << 20)

/* Starts as zeroes but for the first two. */
struct cache_dir {
    const char *path; /* NULL for no cache */
    struct gpu_identity identity;
    atomic_uint stores;
    atomic_bool load_failed, store_failed;
};

/* The caller frees the bytes. There are none if the file is missing, damaged or another driver's.
 */
struct gpu_binary cache_file_load(struct cache_dir *dir, const struct kernel *kernel);
/* Replaces the kernel's file in one step, and creates the directory if need be. */
void cache_file_store(struct cache_dir *dir, const struct kernel *kernel, struct gpu_binary binary);

#endif
