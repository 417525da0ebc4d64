/* Restarting the daemon by exec, which makes Linux take the device away from a driver that is
 * stuck. The pid stays the same, so no supervisor is needed, and none is confused. */
#pragma once

#include "daemon/device/device.h"
#include "daemon/options.h"

/* What a daemon hands to its restarted self. */
struct handover {
    struct restart_state state;
    int lock;       /* the directory's lock, which is never released between; -1 at a first start */
    uint64_t model; /* the device's vendor and model, which the restarted daemon must find again */
};

/* Notes how the daemon was started, and returns what was handed over. main() calls it first. */
struct handover restart_init(char **argv);
/* Executes the daemon anew, with the file's settings as flags, since the file may have changed.
 * Only the standard streams, the lock and `listener`, which may be -1, stay open. */
_Noreturn void restart(const struct handover *handover, const struct options *options,
                       int listener);
