/* Compares windows of a fold's or a copy's output, the first and the last among them, with the
 * CPU's answer. */
#ifndef BENCH_CHECK_H
#define BENCH_CHECK_H

#include <vkmill.h>

#include "cases.h"
#include "proto/error.h"

bool check_output(const struct bench_case *c, vkm_buffer *output, struct error *error);

#endif
