/* Finds vkmilld, and starts one for the user when none runs. The command and the Python binding
 * share this; libvkmill itself starts no process. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include <vkmill.h>

#include "proto/error.h"

#define LAUNCH_DAEMON "vkmilld"
/* A wait for another process checks on it this often. */
#define LAUNCH_POLL_MS 10
/* A daemon that this module starts logs to this file in its directory. */
#define LAUNCH_LOG "vkmilld.log"
#define LAUNCH_ANY_DEVICE (-1)

/* The settings and the outcome of one launch. The caller owns it, and zeroes all but `program`. */
struct launch {
    const char *program; /* the daemon to start, or NULL to search for it */
    bool started;        /* set if the call started a daemon */
    char lines[8192];    /* why the call failed; each line ends in a newline */
};

/* launch_named_daemon() returns `address`, or else $VKMILL_ADDRESS, or NULL if that is empty. */
const char *launch_named_daemon(const char *address);

/* launch_connect() connects, first starting a daemon if the user has named none and none runs. */
vkm_status launch_connect(const char *address, vkm_client **client, struct launch *launch);

/* launch_connect_device() connects to the user's daemon for the device with that index, and starts
 * it if need be. That daemon has a directory of its own. */
vkm_status launch_connect_device(int device, vkm_client **client, struct launch *launch);

/* launch_notice_of_cpu() returns true if the daemon's device is a CPU, and says so in `lines`. */
bool launch_notice_of_cpu(vkm_client *client, struct launch *launch);

/* launch_make_user_dir() creates the user's directory if need be, and checks that it is private. */
bool launch_make_user_dir(char dir[PATH_MAX], struct error *error);

/* launch_is_occupied() returns true if a daemon holds the directory's lock, as one does from before
 * it listens until after it stops. */
bool launch_is_occupied(const char *dir);

/* launch_find_daemon() returns the vkmilld beside this program, or else its bare name. */
const char *launch_find_daemon(char path[PATH_MAX]);
