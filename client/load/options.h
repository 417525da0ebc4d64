/* The command line, and the runs that it asks for. */
#ifndef LOAD_OPTIONS_H
#define LOAD_OPTIONS_H

#include "plan.h"
#include "proto/address.h"
#include "values.h"

struct options {
    struct plan common; /* without what is swept */
    struct numbers clients, depths, rates;
    bool door_given, each_size, json, help, version;
    char url[ADDRESS_URL_SIZE];
};

extern const char options_help[];

bool options_parse(struct options *options, int argc, char **argv, struct error *error);

size_t options_run_count(const struct options *options);
/* Sizes change fastest, then rates, depths and clients. */
struct plan options_plan(const struct options *options, size_t run);

#endif
