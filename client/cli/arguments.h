/* The command line, parsed. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <vkmill.h>

#include "client/cli/files/input.h"
#include "client/cli/options.h"

struct output {
    const char *name;   /* among the operation's outputs; NULL if it is not asked for */
    const char *path;   /* NULL or "-" for standard output */
    enum format format; /* never FORMAT_UNKNOWN with a name */
    struct layout_options layout;
};

struct arguments {
    /* One of these is set, unless `help` or `version` is. */
    const struct operation *operation;
    const struct admin_command *admin;
    bool help;
    bool version;
    bool json;
    bool require_gpu;
    const char *address;

    char **names; /* of arrays, for a command that is not an operation */
    size_t name_count;

    /* In the order of the operation's table entry. What was left out has no name, or no path. */
    vkm_arg options[OPERATION_MAX_OPTIONS];
    struct input inputs[OPERATION_MAX_INPUTS];

    int64_t priority;
    uint64_t deadline_us; /* 0 for none */

    /* The first is the result. Each other has the name of the input at its index. */
    struct output outputs[OPERATION_MAX_INPUTS];
};

/* NULL if the operation's option was left out. */
const vkm_arg *arguments_option(const struct arguments *arguments, enum option_id id);
/* Whether --op is given with that name. */
bool arguments_has_op(const struct arguments *arguments, const char *name);

/* Reports an error about an input, under its name and with its own options, and returns false. */
bool arguments_blame(const struct arguments *arguments, size_t input, struct error *error);

#endif
