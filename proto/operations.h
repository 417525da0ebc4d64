/* The table of operations, from which the decoder, `hello` and the command line learn their names
 * and parameters. */
#ifndef PROTO_OPERATIONS_H
#define PROTO_OPERATIONS_H

#include <stdbool.h>
#include <stddef.h>

#define OPERATION_MAX_INPUTS 3
#define OPERATION_MAX_OUTPUTS 3
#define OPERATION_MAX_OPTIONS 6

enum operation_id {
    OPERATION_SCAN,
    OPERATION_SORT_OFFSET,
    OPERATION_REDUCE,
    OPERATION_SOFTMAX,
    OPERATION_COPY,
    OPERATION_SORT,
    OPERATION_HISTOGRAM,
    OPERATION_TOPK,
    OPERATION_GATHER,
    OPERATION_MAP,
    OPERATION_COMPACT,
    OPERATION_RUNS,
    OPERATION_SEARCHSORTED,
    OPERATION_COUNT
};

/* An option's meaning, whichever operation has it. */
enum option_id {
    OPTION_OP,
    OPTION_AXIS,
    OPTION_EXCLUSIVE,
    OPTION_REVERSE,
    OPTION_INITIAL,
    OPTION_KEEPDIMS,
    OPTION_LOG,
    OPTION_TEMPERATURE,
    OPTION_MASKED_ZERO,
    OPTION_OUT_DTYPE,
    OPTION_DESCENDING,
    OPTION_BITS,
    OPTION_BINS,
    OPTION_TILE,
    OPTION_K,
    OPTION_SMALLEST,
    OPTION_SCALAR,
    OPTION_RIGHT,
    OPTION_COUNT
};

enum option_type {
    OPTION_TYPE_FLAG,
    OPTION_TYPE_INTEGER, /* fits an i64 */
    OPTION_TYPE_NUMBER,  /* any i64, u64 or f64 */
    OPTION_TYPE_BITS,    /* "LO:HI" */
    OPTION_TYPE_CHOICE   /* one of `choices` */
};

/* The choices of `op`, in the order of their names. A scan has the first four. */
enum fold {
    FOLD_SUM,
    FOLD_PROD,
    FOLD_MIN,
    FOLD_MAX,
    FOLD_MEAN,
    FOLD_ARGMIN,
    FOLD_ARGMAX,
    FOLD_LOGSUMEXP
};
extern const char *const fold_names[];

/* The choices of map's `op`, in the order of their names. Those from MAP_LT on give a truth value.
 */
enum map_op {
    MAP_ADD,
    MAP_SUB,
    MAP_MUL,
    MAP_DIV,
    MAP_EXP,
    MAP_LT,
    MAP_LE,
    MAP_GT,
    MAP_GE,
    MAP_EQ,
    MAP_NE,
    MAP_AND,
    MAP_OR
};
extern const char *const map_op_names[];

/* The outputs of sort; topk has the first two. */
enum { OUTPUT_KEYS, OUTPUT_INDICES, OUTPUT_VALUES };

struct option_spec {
    const char *name;
    enum option_id id;
    enum option_type type;
    const char *const *choices; /* ends with NULL */
    const char *help;
};

struct tensor_spec {
    const char *name;
    bool optional;
    const char *help;
    bool positional; /* on the command line, though it is optional */
};

/* Each list ends with an entry whose name is NULL. */
struct operation {
    const char *name;
    enum operation_id id;
    bool finds_length; /* its result is a vector whose length depends on the data */
    const char *help;
    struct tensor_spec inputs[OPERATION_MAX_INPUTS + 1];
    struct tensor_spec outputs[OPERATION_MAX_OUTPUTS + 1];
    struct option_spec options[OPERATION_MAX_OPTIONS + 1];
};

extern const struct operation operations[OPERATION_COUNT];

/* NULL for an unknown name. */
const struct operation *operation_find(const char *name, size_t length);
/* The position of the input that an output may replace: the one of its name, or else the first. */
unsigned operation_replaced_input(const struct operation *operation, const char *output_name);

#endif
