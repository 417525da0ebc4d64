/* The macros with which an operation, or a chain command of the vkmill program, is described. */
#pragma once

#include "proto/dtype.h"
#include "proto/operations.h"

/* The last argument of each macro is the help text, which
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
