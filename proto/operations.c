#include "proto/operations.h"

#include <string.h>

#include "proto/dtype.h"
#include "proto/names.h"

const char *const fold_names[] = {"sum",    "prod",   "min",       "max", "mean",
                                  "argmin", "argmax", "logsumexp", NULL};
const char *const map_op_names[] = {"add", "sub", "mul", "div", "exp", "lt", "le",
                                    "gt",  "ge",  "eq",  "ne",  "and", "or", NULL};
static const char *const scan_folds[] = {"sum", "prod", "min", "max", NULL};

#define TENSOR(name, help)                                                                         \
    { name, false, help, false }
#define OPTIONAL(name, help)                                                                       \
    { name, true, help, false }
#define FLAG(name, id, help)                                                                       \
    { name, id, OPTION_TYPE_FLAG, NULL, help }
#define INTEGER(name, id, help)                                                                    \
    { name, id, OPTION_TYPE_INTEGER, NULL, help }
#define BITS(help)                                                                                 \
    { "bits", OPTION_BITS, OPTION_TYPE_BITS, NULL, help }
#define AXIS(help) INTEGER("axis", OPTION_AXIS, help)
#define LAST_AXIS AXIS("the axis to work along; negative counts from the end (default: the last)")
#define SEGMENTS OPTIONAL("segments", "offsets from 0 to the length of x, to work on each segment")
#define OUT_DTYPE                                                                                  \
    { "out_dtype", OPTION_OUT_DTYPE, OPTION_TYPE_CHOICE, dtype_names, "the result's type" }

const struct operation operations[OPERATION_COUNT] = {
    {
        .name = "scan",
        .id = OPERATION_SCAN,
        .help = "running sum, product, minimum or maximum along an axis",
        .inputs = {TENSOR("x", "the values"), SEGMENTS},
        .outputs = {TENSOR("out", "the running fold")},
        .options =
            {
                {"op", OPTION_OP, OPTION_TYPE_CHOICE, scan_folds, "the fold (default: sum)"},
                LAST_AXIS,
                FLAG("exclusive", OPTION_EXCLUSIVE, "leave each element out of its own result"),
                FLAG("reverse", OPTION_REVERSE, "run from the end of the axis to its start"),
                {"initial", OPTION_INITIAL, OPTION_TYPE_NUMBER, NULL, "a value to fold in first"},
                OUT_DTYPE,
            },
    },
    {
        .name = "sort_offset",
        .id = OPERATION_SORT_OFFSET,
        .help = "a radix-sort pass's digit counts [groups, digits] to scatter offsets",
        .inputs = {TENSOR("counts", "what each group holds of each digit")},
        .outputs = {TENSOR("out", "where each group writes each digit")},
        .options = {OUT_DTYPE},
    },
    {
        .name = "reduce",
        .id = OPERATION_REDUCE,
        .help = "fold one axis, or everything, to one value",
        .inputs = {TENSOR("x", "the values"), SEGMENTS},
        .outputs = {TENSOR("out", "the folded values")},
        .options =
            {
                {"op", OPTION_OP, OPTION_TYPE_CHOICE, fold_names, "the fold (default: sum)"},
                AXIS("the axis to fold; negative counts from the end (default: all of them)"),
                FLAG("keepdims", OPTION_KEEPDIMS, "keep each folded axis, with length 1"),
                OUT_DTYPE,
            },
    },
    {
        .name = "softmax",
        .id = OPERATION_SOFTMAX,
        .help = "softmax of x / temperature + mask along an axis",
        .inputs = {TENSOR("x", "the logits"),
                   OPTIONAL("mask", "floats to add, or u8 that keeps where it is not zero"),
                   SEGMENTS},
        .outputs = {TENSOR("out", "the probabilities")},
        .options =
            {
                LAST_AXIS,
                FLAG("log", OPTION_LOG, "give the logarithm of the softmax"),
                {"temperature", OPTION_TEMPERATURE, OPTION_TYPE_NUMBER, NULL,
                 "divide by this first; finite and above 0 (default: 1)"},
                FLAG("masked_zero", OPTION_MASKED_ZERO,
                     "give zeros, not NaN, for a row that is all -inf"),
                OUT_DTYPE,
            },
    },
    {
        .name = "copy",
        .id = OPERATION_COPY,
        .help = "the same values in another type or layout",
        .inputs = {TENSOR("x", "the values")},
        .outputs = {TENSOR("out", "the copy")},
        .options = {OUT_DTYPE},
    },
    {
        .name = "sort",
        .id = OPERATION_SORT,
        .help = "stable sort along an axis",
        .inputs = {TENSOR("x", "the keys"), OPTIONAL("values", "values to move with the keys"),
                   SEGMENTS},
        .outputs = {OPTIONAL("keys", "the keys in order"),
                    OPTIONAL("indices", "where each key was"),
                    OPTIONAL("values", "the values in their keys' order")},
        .options =
            {
                LAST_AXIS,
                FLAG("descending", OPTION_DESCENDING, "put the greatest key first"),
                BITS("compare only bits LO up to, not including, HI of an unsigned key"),
                OUT_DTYPE,
            },
    },
    {
        .name = "histogram",
        .id = OPERATION_HISTOGRAM,
        .help = "count each integer value, or each digit",
        .inputs = {TENSOR("x", "the integers")},
        .outputs = {TENSOR("out", "the counts")},
        .options =
            {
                INTEGER("bins", OPTION_BINS, "count the values from 0 to N - 1"),
                BITS("count the digits in bits LO up to, not including, HI of unsigned values"),
                INTEGER("tile", OPTION_TILE, "give a row of counts for every N elements"),
                OUT_DTYPE,
            },
    },
    {
        .name = "topk",
        .id = OPERATION_TOPK,
        .help = "the k greatest keys along an axis, in order",
        .inputs = {TENSOR("x", "the keys")},
        .outputs = {OPTIONAL("keys", "the chosen keys"), OPTIONAL("indices", "where each key was")},
        .options =
            {
                INTEGER("k", OPTION_K, "how many to give, up to the axis's length"),
                LAST_AXIS,
                FLAG("smallest", OPTION_SMALLEST, "give the least keys, the least first"),
                OUT_DTYPE,
            },
    },
    {
        .name = "gather",
        .id = OPERATION_GATHER,
        .help = "the values at the given indices along an axis",
        .inputs = {TENSOR("x", "the values"),
                   TENSOR("indices", "places on the axis; a vector applies to every line")},
        .outputs = {TENSOR("out", "the chosen values")},
        .options = {LAST_AXIS, OUT_DTYPE},
    },
    {
        .name = "map",
        .id = OPERATION_MAP,
        .help = "arithmetic, comparison or logic on each element, with broadcasting",
        .inputs = {TENSOR("a", "the left operand"), {"b", true, "the right operand", true}},
        .outputs = {TENSOR("out", "the results")},
        .options =
            {
                {"op", OPTION_OP, OPTION_TYPE_CHOICE, map_op_names, "what to compute"},
                {"scalar", OPTION_SCALAR, OPTION_TYPE_NUMBER, NULL, "a number in place of b"},
                OUT_DTYPE,
            },
    },
    {
        .name = "compact",
        .id = OPERATION_COMPACT,
        .help = "the values whose mask is not zero, in order",
        .finds_length = true,
        .inputs = {TENSOR("x", "the values"), TENSOR("mask", "keeps where it is not zero")},
        .outputs = {TENSOR("out", "the kept values")},
        .options = {OUT_DTYPE},
    },
    {
        .name = "runs",
        .id = OPERATION_RUNS,
        .help = "offsets of the runs of equal keys, ready to be segments",
        .finds_length = true,
        .inputs = {TENSOR("x", "the keys")},
        .outputs = {TENSOR("out", "where each run starts, then the length of x")},
        .options = {OUT_DTYPE},
    },
    {
        .name = "searchsorted",
        .id = OPERATION_SEARCHSORTED,
        .help = "where each query would go in sorted keys, row by row",
        .inputs = {TENSOR("x", "the keys, ascending along the last axis"),
                   TENSOR("queries", "the values to look for")},
        .outputs = {TENSOR("out", "the insertion points")},
        .options = {FLAG("right", OPTION_RIGHT, "go after equal keys, not before them"), OUT_DTYPE},
    },
};

const struct operation *operation_find(const char *name, size_t length) {
    for (int i = 0; i < OPERATION_COUNT; i++) {
        if (name_is(operations[i].name, name, length))
            return &operations[i];
    }
    return NULL;
}

unsigned operation_replaced_input(const struct operation *operation, const char *output_name) {
    for (unsigned i = 0; operation->inputs[i].name; i++) {
        if (strcmp(operation->inputs[i].name, output_name) == 0)
            return i;
    }
    return 0;
}
