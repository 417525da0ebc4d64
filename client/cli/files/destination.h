/* Where an output's path leads. */
#ifndef CLI_FILES_DESTINATION_H
#define CLI_FILES_DESTINATION_H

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

/* `path` is NULL or "-" for standard output. Sets errno on failure. */
bool destination_find(const char *path, struct destination *destination);

bool same_file(const struct stat *a, const struct stat *b);

/* Whether two paths lead to one place, where each output would spoil the other. */
bool destinations_collide(const char *a, const char *b);

/* Puts `name` in place of the path's last part. Sets errno on failure. */
bool path_sibling(const char *path, const char *name, char result[PATH_MAX]);

#endif
