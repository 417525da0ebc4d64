/* Checks a sort or a topk that is too long for the reference, which would have to sort it too. */
#pragma once

#include "proto/error.h"
#include "tests/model/op.h"
#include "tests/model/source.h"

/* Checks that the keys are in order, that they are the input's and, where the op shows their
 * origins, that the sort is stable. The op must give its keys, in their own type. A topk must give
 * indices. A sort may give indices or values, and each value must be its own index in x. */
bool large_check_sort(const struct op *op, const struct source *inputs, const vkm_tensor *outputs,
                      struct error *error);
