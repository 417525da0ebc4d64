/* Finds vkmilld, and starts one for the user when none runs. The command and the Python binding
 * share this; libvkmill itself starts no process. */
#ifndef LAUNCH_LAUNCH_H
#define LAUNCH_LAUNCH_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include <vkmill.h>

#include "proto/error.h"

#define LAUNCH_DAEMON "vkmilld"
/* How often a wait for another process looks again. */
#define LAUNCH_POLL_MS 10
/* In the directory of a daemon that has been started here. */
#define LAUNCH_LOG "vkmilld.log"
#define LAUNCH_ANY_DEVICE (-1)

/* Starts as zeroes but for `program`. */
struct launch {
    const char *program; /* set by the caller: the daemon to start, or NULL to search for it */
    bool started;
    char lines[8192]; /* why the call failed; each line ends in a newline */
};

/* The daemon that the user has named, by `address` or by $VKMILL_ADDRESS; NULL for none. */
const char *launch_named_daemon(const char *address);

/* Connects, first starting a daemon if the user has named none and none runs. */
vkm_status launch_connect(const char *address, vkm_client **client, struct launch *launch);

/* The same for the user's daemon on the device of that index, which has a directory of its own. */
vkm_status launch_connect_device(int device, vkm_client **client, struct launch *launch);

/* If the client's daemon is on a CPU, writes a sentence that says so and returns true. */
bool launch_notice_of_cpu(vkm_client *client, struct launch *launch);

/* Creates the user's directory if need be, and checks that it is private. */
bool launch_make_user_dir(char dir[PATH_MAX], struct error *error);

/* Whether a daemon holds the directory, as it does from before it listens until after it stops. */
bool launch_is_occupied(const char *dir);

/* The daemon beside this program, or else a bare name for a search of PATH. */
const char *launch_find_daemon(char path[PATH_MAX]);

#endif
