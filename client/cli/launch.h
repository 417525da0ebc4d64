/* Finds vkmilld, and starts one for the user when none runs. */
#ifndef CLI_LAUNCH_H
#define CLI_LAUNCH_H

#include <stdbool.h>

#include <vkmill.h>

#include "client/cli/report.h"

/* How often a wait for another process looks again. */
#define LAUNCH_POLL_MS 10

/* The daemon that the user has named, by `address` or by $VKMILL_ADDRESS; NULL for none. */
const char *launch_named_daemon(const char *address);

/* Connects, first starting a daemon if the user has named none and none runs. Reports a failure. */
enum exit_status launch_connect(const char *address, vkm_client **client);

/* Whether a daemon holds the directory, as it does from before it listens until after it stops. */
bool launch_is_occupied(const char *dir);

/* Replaces this process with `vkmilld --list-devices`, or reports why not. */
enum exit_status launch_list_devices(void);

#endif
