/* Replacing the process's program with a new daemon, which makes the kernel take the device away
 * from the old one. The pid stays, so no supervisor is needed, and none is confused. */
#ifndef DAEMON_RESTART_H
#define DAEMON_RESTART_H

#include "daemon/core/core.h"

/* First of all. Gives what the daemon before this one left, or zeroes. */
struct past restart_init(char **argv);
/* Keeps only the standard streams, and `listener` unless that is -1. */
_Noreturn void restart(struct past past, int listener);

#endif
