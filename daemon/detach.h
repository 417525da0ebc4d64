/* `vkmilld --detach`: leaving the program that started the daemon. */
#ifndef DAEMON_DETACH_H
#define DAEMON_DETACH_H

#include "proto/error.h"

/* Forks, before any thread has started. Only the child returns: it has a session of its own, its
 * limits are lifted, and *ready_fd is where it says that it is ready. The parent then passes that
 * on to the former *ready_fd, and exits with 0. If the child ends first, the parent fails too. */
bool detach(int *ready_fd, struct error *error);

#endif
