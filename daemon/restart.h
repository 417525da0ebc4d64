/* Replacing the process's program with a new daemon, which makes the kernel take the device away
 * from the old one. The pid stays, so no supervisor is needed, and none is confused. */
#ifndef DAEMON_RESTART_H
#define DAEMON_RESTART_H

#include "daemon/options.h"
#include "daemon/server/server.h"

/* What one daemon leaves to the next. */
struct legacy {
    struct restart_state past;
    int lock;       /* the directory's, so that no other daemon comes between; or -1 */
    uint64_t model; /* of the device, which the next must find again */
};

static inline bool legacy_exists(const struct legacy *legacy) {
    return legacy->lock >= 0;
}

/* First of all. */
struct legacy restart_init(char **argv);
/* The file's settings go on as flags, since the file may have changed. It keeps only the standard
 * streams, the lock, and `listener` unless that is -1. */
_Noreturn void restart(const struct legacy *legacy, const struct options *options, int listener);

#endif
