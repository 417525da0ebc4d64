/* A parsed command line. */
#pragma once

#include <vkmill.h>

#include "client/cli/files/input.h"
#include "client/cli/flags.h"

/* Where one output goes, and in what form. */
struct output {
    const char *name;   /* among the operation's outputs; NULL if the output is not asked for */
    const char *path;   /* NULL or "-" for standard output; "@NAME" for a named array */
    enum format format; /* Once it is checked, only a named array has FORMAT_UNKNOWN. */
    struct layout_options layout;
};

/* What the user asked for. main() owns it, and its strings point into argv. */
struct arguments {
    /* One of these two is set, unless `help` or `version` is. */
    const struct operation *operation;
    const struct admin_command *admin;
    const struct chain_command *chain; /* NULL, or the command that `operation` describes */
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

    /* These are in the order of the description too, except that --indices renames the first. */
    struct output outputs[OPERATION_MAX_OUTPUTS];
};

/* arguments_option() returns one of the operation's options, or NULL if it was not given. */
const vkm_arg *arguments_option(const struct arguments *arguments, enum option_id id);
/* arguments_out_dtype() returns --out-dtype, or VKM_NO_DTYPE. */
vkm_dtype arguments_out_dtype(const struct arguments *arguments);
/* arguments_scalar_input() returns the position of the input that the option `scalar` can replace,
 * which is the last. It returns 0 if the operation has no such option. */
size_t arguments_scalar_input(const struct arguments *arguments);
/* True if the first output, which must have been checked, is written as text. */
bool arguments_write_text(const struct arguments *arguments);

/* arguments_report() reports an error about an input, under the input's name and with its own
 * flags, and returns false. */
bool arguments_report(const struct arguments *arguments, size_t input, struct error *error);
