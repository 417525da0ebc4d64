/* The kinds of value that vkmilld's options take. */
#ifndef DAEMON_OPTION_VALUES_H
#define DAEMON_OPTION_VALUES_H

#include <stdbool.h>

struct value_kind {
    const char *label;  /* in the help; NULL for a flag */
    const char *wanted; /* in a message */
    bool (*parse)(const char *text, void *field);
};

extern const struct value_kind value_flag; /* bool */
/* const char *, which points at the text itself */
extern const struct value_kind value_dir, value_file, value_device, value_tuning;
extern const struct value_kind value_group;                          /* gid_t */
extern const struct value_kind value_descriptor;                     /* int */
extern const struct value_kind value_count, value_depth, value_port; /* uint64_t */
extern const struct value_kind value_seconds;                        /* uint64_t, in ms */
extern const struct value_kind value_room, value_size, value_size_or_none,
    value_portion; /* amounts */

#endif
