/* The pipeline cache on disk, with a file for each compiled kernel. A damaged file could crash a
 * driver, so each file has a checksum. Any thread may call these functions, and each function logs
 * only its first failure. */
#pragma once

#include <stdatomic.h>

#include "daemon/gpu/pipeline.h"

/* Past either limit, the files that were last loaded longest ago are removed. General kernels are
 * loaded only at a start, so their files count apart from the others. */
#define CACHE_MAX_FILES 1024
#define CACHE_MAX_BYTES (INT64_C(256) << 20)

/* A cache directory starts as zeroes but for `path` and `identity`. */
struct cache_dir {
    const char *path; /* NULL for no cache */
    struct gpu_identity identity;
    atomic_uint stores;
    atomic_bool load_failed, store_failed;
};

/* cache_file_load() returns bytes that the caller frees. It returns none if the file is missing, is
 * damaged or was written by another driver. */
struct gpu_binary cache_file_load(struct cache_dir *dir, const struct kernel *kernel);
/* cache_file_store() replaces the kernel's file atomically, and creates the directory if need be.
 */
void cache_file_store(struct cache_dir *dir, const struct kernel *kernel, struct gpu_binary binary);
