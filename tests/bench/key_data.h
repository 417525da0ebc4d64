/* Uploads a case's keys whole, since a block that repeats would be easier to sort. The value of a
 * pair is its index in the tensor. */
#ifndef BENCH_KEY_DATA_H
#define BENCH_KEY_DATA_H

#include <vkmill.h>

#include "cases.h"
#include "proto/error.h"

bool key_data_fill(const struct bench_case *c, vkm_buffer *input, struct error *error);

#endif
