/* Checks every element of a result that lies in buffers, in linear time and with no copy of any
 * whole array on the host. The inputs are generated sources. */
#pragma once

#include "proto/error.h"
#include "tests/model/op.h"
#include "tests/model/source.h"

/* Checks `outputs`, which are dense and are indexed by `enum output`. The op must be a sort or a
 * topk as large/sort.h describes, a histogram, a compact, or one whose rules have `by_element`.
 * Sets `length` to the number of elements that each output should have. */
bool large_check(const struct op *op, const struct source *inputs, const vkm_tensor *outputs,
                 uint64_t *length, struct error *error);
