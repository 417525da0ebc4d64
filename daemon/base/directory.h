/* The directory of the daemon's sockets, and the lock that keeps other daemons out of it. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "proto/error.h"

#define NO_GROUP ((gid_t)-1)

bool directory_join(char path[PATH_MAX], const char *dir, const char *name, struct error *error);
/* Creates the directory and any missing parents, with this mode whatever the umask. */
bool directory_create(const char *dir, mode_t mode, struct error *error);

/* A socket's path, and which file the daemon has there. */
struct socket_file {
    char path[PATH_MAX];
    dev_t device;
    ino_t inode; /* 0 while the daemon has none */
};

/* The caller owns this struct, and sets the first four fields before directory_claim(). */
struct directory {
    const char *path;
    gid_t group;     /* the group that may connect, or NO_GROUP */
    int passed_lane; /* a service manager's listener at lane.sock, which is never removed; or -1 */
    int lock;        /* a locked descriptor that was kept across a restart, or -1 */
    struct socket_file rpc, lane;
};

/* Creates and locks the directory, and removes the sockets that a dead daemon left. It changes
 * nothing if a daemon runs there, or if something other than a socket has a socket's name. */
bool directory_claim(struct directory *directory, bool must_be_private, struct error *error);
/* Moves the socket that was just bound at `bound` to the file's path, notes it as the daemon's own,
 * and lets the daemon's user and any group connect. */
bool directory_adopt(const struct directory *directory, struct socket_file *file, const char *bound,
                     struct error *error);
/* True if the path no longer leads to the daemon's socket. */
bool directory_has_lost(const struct socket_file *file);
/* Both remove the sockets that are still the daemon's own, and may be called more than once.
 * directory_release() also unlocks the directory. */
void directory_remove_sockets(struct directory *directory);
void directory_release(struct directory *directory);
