/* The driver's pipeline cache on disk. Drivers trust those bytes, so they get only what this same
 * device and driver wrote, whole. */
#ifndef CORE_CACHE_FILE_H
#define CORE_CACHE_FILE_H

#include "daemon/gpu/device.h"

/* The caller frees the bytes. NULL, with a size of 0, if the file is missing; the error's status is
 * then VKM_OK, and otherwise it says why the file is of no use. */
void *cache_file_load(const char *dir, const struct gpu_identity *identity, size_t *size,
                      struct error *error);

/* Creates the directory if need be, and replaces the file in one step. */
bool cache_file_store(const char *dir, const struct gpu_identity *identity, const void *data,
                      size_t size, struct error *error);

#endif
