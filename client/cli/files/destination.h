/* Finds what an output's path leads to, which decides how the output is written. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

struct destination {
    enum {
        DESTINATION_STANDARD,  /* standard output */
        DESTINATION_HELD_OPEN, /* through /proc, to a file that someone has open */
        DESTINATION_SPECIAL,   /* a device or a FIFO */
        DESTINATION_FILE       /* to be made or replaced */
    } kind;
    char target[PATH_MAX]; /* the path, with its last symbolic links followed */
    bool exists;
    struct stat status; /* if it exists */
};

/* destination_find() examines `path`, which is NULL or "-" for standard output. It sets errno on
 * failure. */
bool destination_find(const char *path, struct destination *destination);

bool same_file(const struct stat *a, const struct stat *b);

/* True if two paths lead to one file, in which each output would overwrite the other. */
bool destinations_collide(const char *a, const char *b);

/* path_sibling() replaces the path's last part with `name`. It sets errno on failure. */
bool path_sibling(const char *path, const char *name, char result[PATH_MAX]);
