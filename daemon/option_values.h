/* The kinds of value that vkmilld's options take. */
#pragma once

#include <stdbool.h>

struct value_kind {
    const char *label;  /* its name in the help, or NULL for a flag */
    const char *wanted; /* what an error message says that it must be */
    bool (*parse)(const char *text, void *field);
};

/* Each comment gives the type of the field that parse() sets. A string points into the text. */
extern const struct value_kind value_flag;                                        /* bool */
extern const struct value_kind value_dir, value_file, value_device, value_tuning; /* const char * */
extern const struct value_kind value_group;                                       /* gid_t */
extern const struct value_kind value_descriptor;                                  /* int */
extern const struct value_kind value_count, value_depth, value_port;              /* uint64_t */
extern const struct value_kind value_seconds;                    /* uint64_t, in ms */
extern const struct value_kind value_queue_bytes, value_portion; /* struct amount */
extern const struct value_kind value_size, value_size_or_none;   /* struct amount */
