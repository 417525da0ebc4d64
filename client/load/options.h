/* Parses the command line into the runs that it asks for. */
#pragma once

#include "client/load/config.h"
#include "proto/address.h"
#include "proto/error.h"

struct numbers {
    double values[MAX_LIST];
    size_t count;
};

struct options {
    struct config common;                  /* the settings that all runs share */
    struct numbers clients, depths, rates; /* the settings that are swept */
    bool transport_given, noise_given, each_size, json, help, version;
    char url[ADDRESS_URL_SIZE]; /* `common.address` may point here */
};

extern const char options_help[];

bool options_parse(struct options *options, int argc, char **argv, struct error *error);

size_t options_run_count(const struct options *options);
/* options_config() returns one run's settings. From run to run, sizes change fastest, then rates,
 * depths and clients. */
struct config options_config(const struct options *options, size_t run);
