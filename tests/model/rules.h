/* The form in which a file of ops/ describes an operation.
 *
 * To add one, give it an `enum op_kind` and its options in op.h, write its rules in ops/, declare
 * them here, and list them in model.c. A new option also needs a line in step.c. */
#pragma once

#include "tests/model/check.h"

struct op_rules {
    /* The protocol's names for the operation and its tensors. */
    const char *name, *inputs[INPUTS], *outputs[OUTPUTS];

    bool last_axis;      /* without `axis` it works along the last axis, and not on all of x */
    bool gives_integers; /* its result is positions or counts, which are i64 by default */
    bool by_element;     /* `check` can take any window of the result, and not only all of it */

    /* Where one of these three is NULL, the answer is the type or shape of x. */
    vkm_dtype (*default_type)(const struct op *op); /* of the result, without `out_dtype` */
    vkm_dtype (*working_type)(const struct op *op, vkm_dtype result);
    struct shape (*result_shape)(const struct op *op); /* the most, if its length varies */

    /* Returns the length of a result that depends on the data. It is NULL for other results. */
    uint64_t (*length)(const struct op *op, const struct source *inputs);
    /* Compares each element of the outputs with the right answer, for an op without segments. */
    void (*check)(struct check *check);
};

extern const struct op_rules scan_rules, reduce_rules, softmax_rules, sort_offset_rules, copy_rules,
    sort_rules, topk_rules, histogram_rules, gather_rules, map_rules, compact_rules, runs_rules,
    searchsorted_rules, where_rules, arange_rules, fill_rules, scatter_rules;
