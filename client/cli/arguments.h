/* A parsed command line. */
#pragma once

#include <vkmill.h>

#include "client/cli/files/input.h"
#include "client/cli/flags.h"

/* Where one output goes, and in what form. */
struct output {
    const char *name;   /* among the operation's outputs; NULL if the output is not asked for */
    const char *path;   /* NULL or "-" for standard output */
    enum format format; /* never FORMAT_UNKNOWN once the output is checked */
    struct layout_options layout;
};

/* What the user asked for. main() owns it, and its strings point into argv. */
struct arguments {
    /* One of these two is set, unless `help` or `version` is. */
    const struct operation *operation;
    const struct admin_command *admin;
    bool help;
    bool version;
    bool json;
    bool require_gpu;
    const char *address;

    char **names; /* the named arrays that an admin command acts on */
    size_t name_count;

    /* These two are in the order of the operation's description. An option that was left out has
     * no name, and such an input has no path. */
    vkm_arg options[OPERATION_MAX_OPTIONS];
    struct input inputs[OPERATION_MAX_INPUTS];
    unsigned traits; /* the enum trait flags of the operation with these options */

    int64_t priority;
    uint64_t deadline_us; /* 0 for none */

    /* The first output is the result. Each other one has the name of the input at its index. */
    struct output outputs[OPERATION_MAX_INPUTS];
};

/* arguments_option() returns one of the operation's options, or NULL if it was not given. */
const vkm_arg *arguments_option(const struct arguments *arguments, enum option_id id);
/* True if the operation has the option `scalar`, a number that replaces its second input. */
bool arguments_allow_scalar(const struct arguments *arguments);

/* arguments_report() reports an error about an input, under the input's name and with its own
 * flags, and returns false. */
bool arguments_report(const struct arguments *arguments, size_t input, struct error *error);
