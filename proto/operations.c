#include "proto/operations.h"

#include <string.h>

#include "proto/dtype.h"
#include "proto/names.h"

/* Descriptions are written with these macros. The last argument of each is the help text, which
 * more fields may follow, as in INPUT("b", "the right operand", .optional = true). Positional
 * inputs come before named ones. The build declares each OPTION_ constant that it finds here or in
 * a description. */
/* clang-format off */
#define INPUT(text, ...) {.name = text, .positional = true, .help = __VA_ARGS__}
#define NAMED_INPUT(text, ...) {.name = text, .optional = true, .help = __VA_ARGS__}
#define OUTPUT(text, ...) {.name = text, .help = __VA_ARGS__}
#define FLAG(id, text, ...) {text, id, OPTION_TYPE_FLAG, .help = __VA_ARGS__}
#define INTEGER(id, text, ...) {text, id, OPTION_TYPE_INTEGER, .help = __VA_ARGS__}
#define NUMBER(id, text, ...) {text, id, OPTION_TYPE_NUMBER, .help = __VA_ARGS__}
#define BITS(id, text, ...) {text, id, OPTION_TYPE_BITS, .help = __VA_ARGS__}
#define CHOICE(id, text, names, ...) \
    {text, id, OPTION_TYPE_CHOICE, .choices = names, .help = __VA_ARGS__}
/* clang-format on */
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Many operations share these options and this input. */
#define AXIS(help) INTEGER(OPTION_AXIS, "axis", help)
#define LAST_AXIS AXIS("the axis to work along; negative counts from the end (default: the last)")
#define OUT_DTYPE CHOICE(OPTION_OUT_DTYPE, "out_dtype", dtype_names, "the result's type")
#define SEGMENTS                                                                                   \
    NAMED_INPUT("segments", "offsets from 0 to the length of x, to work on each segment",          \
                .role = ROLE_OFFSETS)

const struct operation operations[OPERATION_COUNT] = {
#include "proto/operation_table.inc"
};

#define NAME_OF(name, id, input_count) #name,
const char *const operation_names[] = {FOR_EACH_OPERATION(NAME_OF) NULL};

const struct operation *operation_find(const char *name, size_t length) {
    int id = names_find(operation_names, name, length);
    return id < 0 ? NULL : &operations[id];
}

unsigned operation_replaced_input(const struct operation *operation, const char *output_name) {
    for (unsigned i = 0; operation->inputs[i].name; i++) {
        if (strcmp(operation->inputs[i].name, output_name) == 0)
            return i;
    }
    return 0;
}
