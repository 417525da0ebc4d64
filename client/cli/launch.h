/* Finds vkmilld, and starts one for the user when none runs. */
#ifndef CLI_LAUNCH_H
#define CLI_LAUNCH_H

#include <stdbool.h>

#include <vkmill.h>

#include "client/cli/report.h"

/* How often a wait for another process looks again. */
#define LAUNCH_POLL_MS 10
/* In the directory of a daemon that a command has started. */
#define LAUNCH_LOG "vkmilld.log"

/* The daemon that the user has named, by `address` or by $VKMILL_ADDRESS; NULL for none. */
const char *launch_named_daemon(const char *address);

/* Connects, first starting a daemon if the user has named none and none runs. Reports a failure. */
enum exit_status launch_connect(const char *address, vkm_client **client);

/* Whether a daemon holds the directory, as it does from before it listens until after it stops. */
bool launch_is_occupied(const char *dir);

/* Replaces this process with `vkmilld --list-devices`, or reports why not. */
enum exit_status launch_list_devices(void);

/* Runs vkmilld with one option, and returns whether it succeeded. `text` gets the start of all that
 * it printed, or else why it did not run. */
bool launch_ask(const char *option, char *text, size_t size);

#endif
