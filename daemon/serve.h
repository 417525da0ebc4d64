/* The daemon's life: starting, running and ending. */
#ifndef DAEMON_SERVE_H
#define DAEMON_SERVE_H

#include "daemon/restart.h"

/* A closed one's number would go to a client's socket, which would then get the log, or to libuv,
 * which aborts when it closes such a descriptor. */
void serve_fill_standard_descriptors(void);
/* Returns the exit status. */
int serve(const struct options *options, const struct legacy *legacy);

#endif
