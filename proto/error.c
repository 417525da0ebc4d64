#include "proto/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "proto/containers.h"
#include "proto/names.h"
#include "proto/printable.h"
#include "proto/text.h"

static const char *const status_names[] = {
    [VKM_OK] = "ok",
    [VKM_BAD_MESSAGE] = "bad_message",
    [VKM_BAD_ARGUMENT] = "bad_argument",
    [VKM_BAD_HANDLE] = "bad_handle",
    [VKM_UNSUPPORTED] = "unsupported",
    [VKM_TOO_LARGE] = "too_large",
    [VKM_NO_MEMORY] = "no_memory",
    [VKM_BUSY] = "busy",
    [VKM_DUPLICATE] = "duplicate",
    [VKM_DEVICE_ERROR] = "device_error",
    [VKM_STOPPING] = "stopping",
    [VKM_DENIED] = "denied",
    [VKM_NO_DAEMON] = "no_daemon",
    [VKM_PENDING] = "pending",
    [VKM_FORKED] = "forked",
    [VKM_FAILED] = "failed",
    [VKM_EXPIRED] = "expired",
    [VKM_CANCELLED] = "cancelled",
    [VKM_NOT_FOUND] = "not_found",
    [VKM_EXISTS] = "exists",
    [VKM_DEVICE_LOST] = "device_lost",
    [VKM_BUFFER_LOST] = "buffer_lost",
    NULL,
};

_Static_assert(COUNT(status_names) == STATUS_COUNT + 1, "each has a name");

void error_set(struct error *error, vkm_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    error->status = status;
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
}

bool error_name_exists(struct error *error, const char *name) {
    return FAIL(error, VKM_EXISTS, "a buffer is named \"%s\" already; remove or replace it",
                printable_string(name).text);
}

void error_prefix(struct error *error, const char *format, ...) {
    char context[96];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    const struct error cause = *error;
    error_set(error, cause.status, "%s: %s", context, cause.message);
}

void error_blame_limits(struct error *error, const char *limits) {
    if (limits[0])
        text_append(error->message, sizeof error->message, " (the daemon was started under %s)",
                    limits);
}

const char *status_name(vkm_status status) {
    return status_names[(size_t)status < STATUS_COUNT ? status : VKM_FAILED];
}

vkm_status status_from_name(const char *name, size_t length) {
    int index = names_find(status_names, name, length);
    return index < 0 ? VKM_FAILED : (vkm_status)index;
}
