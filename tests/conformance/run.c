#include "tests/conformance/run.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool fail(struct run *run, const char *format, ...) {
    va_list args;
    va_start(args, format);
    if (!run->failure[0])
        vsnprintf(run->failure, sizeof run->failure, format, args);
    va_end(args);
    return false;
}

bool fail_with(struct run *run, const struct error *error) {
    if (!run->failure[0])
        run->status = error->status;
    return fail(run, "%s", error->message);
}

bool succeeds(struct run *run, vkm_status status) {
    if (status == VKM_OK)
        return true;
    if (!run->failure[0])
        run->status = status;
    return fail(run, "%s: %s", vkm_status_name(status), vkm_last_error());
}

bool is_refusal(struct run *run, vkm_status status) {
    if (status == VKM_OK)
        return fail(run, "the job succeeded, but must end in bad_argument");
    return status == VKM_BAD_ARGUMENT || succeeds(run, status);
}

bool same_bytes(struct run *run, const void *got, const void *want, uint64_t size,
                const char *complaint) {
    if (memcmp(got, want, size) == 0)
        return true;
    const uint8_t *a = got, *b = want;
    uint64_t at = 0;
    while (a[at] == b[at])
        at++;
    return fail(run, "%s: byte %" PRIu64 " of %" PRIu64 " is 0x%02x, not 0x%02x", complaint, at,
                size, a[at], b[at]);
}
