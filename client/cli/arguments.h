/* The command line, parsed. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <vkmill.h>

#include "client/cli/files/input.h"
#include "client/cli/options.h"

struct arguments {
    /* One of these is set, unless `help` or `version` is. */
    const struct operation *operation;
    const struct admin_command *admin;
    bool help;
    bool version;
    const char *address;

    /* In the order of the operation's table entry. What was left out has no name, or no path. */
    vkm_arg options[OPERATION_MAX_OPTIONS];
    struct input inputs[OPERATION_MAX_INPUTS];

    int64_t priority;
    uint64_t deadline_us; /* 0 for none */

    const char *output;
    enum format out_format; /* never FORMAT_UNKNOWN for an operation */
    struct layout_options out_layout;
};

/* Fails on a mistake of usage. Keeps pointers into argv. */
bool arguments_parse(int argc, char **argv, struct arguments *arguments, struct error *error);

#endif
