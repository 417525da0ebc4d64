/* Checks all of the output of a case that takes keys. */
#ifndef BENCH_CHECK_KEYS_H
#define BENCH_CHECK_KEYS_H

#include <vkmill.h>

#include "cases.h"
#include "proto/error.h"

bool check_keys(const struct bench_case *c, vkm_buffer *output, struct error *error);

#endif
