/* Copying an array between the caller's memory and one of the daemon's buffers, in pieces that pass
 * through staging or within messages. The buffer holds the array's flat form. */
#pragma once

#include "client/lib/base/host_array.h"
#include "client/lib/staging/staging.h"

enum transfer_kind {
    TRANSFER_UPLOAD,
    TRANSFER_DOWNLOAD,
    TRANSFER_RESULT /* a download of a job's result, which even a stopping daemon serves */
};

/* transfer_array() blocks until the whole array has arrived. */
bool transfer_array(struct staging *staging, enum transfer_kind kind, uint64_t handle,
                    uint64_t offset, const struct host_array *array, struct error *error);
