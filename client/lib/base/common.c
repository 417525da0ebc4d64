#include "client/lib/base/common.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static _Thread_local struct error last_error;

const char *vkm_last_error(void) {
    return last_error.message;
}

vkm_status to_status(bool succeeded, const struct error *error) {
    if (succeeded)
        return VKM_OK;
    memcpy(last_error.message, error->message, strlen(error->message) + 1);
    return error->status;
}

static void *explain_null(void *memory, size_t size, struct error *error) {
    if (!memory)
        error_set(error, VKM_NO_MEMORY, "no host memory for %zu bytes", size);
    return memory;
}

void *allocate(size_t count, size_t size, struct error *error) {
    return explain_null(calloc(MAX(count, 1), size), count * size, error);
}

void *allocate_unset(size_t size, struct error *error) {
    return explain_null(malloc(MAX(size, 1)), size, error);
}
