/* The table of operations. Each entry is the file daemon/ops/NAME/description.def, from which the
 * decoder, `hello`, the C functions and the command learn all that they know of the operation.
 * docs/dev/adding-an-operation.md walks through one. The table is constant. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define OPERATION_MAX_INPUTS 3
#define OPERATION_MAX_OUTPUTS 3
#define OPERATION_MAX_OPTIONS 6

/* What a step does with its numbers. The command guards against mistakes by these flags. A step has
 * the traits of its operation, of each option that is given, and of each choice that applies. */
enum trait {
    TRAIT_ADDS = 1 << 0, /* With any of these three, the result can overflow. */
    TRAIT_SUBTRACTS = 1 << 1,
    TRAIT_MULTIPLIES = 1 << 2,
    TRAIT_COMPARES = 1 << 3,    /* The inputs are compared with each other. */
    TRAIT_POSITIONS = 1 << 4,   /* The step reads or gives the positions of elements. */
    TRAIT_VECTOR = 1 << 5,      /* The first input must be a vector. */
    TRAIT_ELEMENTWISE = 1 << 6, /* The first input broadcasts with the second or with `scalar`. */
    TRAIT_UNARY = 1 << 7,       /* An elementwise step has no second operand. */
    TRAIT_CHECKS_DATA = 1 << 8, /* A kernel can refuse the data, so Python waits for the step. */
    TRAIT_RAISES = 1 << 9,      /* The result is a power, which can overflow or be a fraction. */
    TRAIT_SHIFTS = 1 << 10,     /* The step shifts left, which can overflow. */
    TRAIT_STORES = 1 << 11,     /* The step converts its last input to the type of its first. */
    TRAIT_DIVIDES = 1 << 12,    /* The step gives 0 where an integer divisor is 0. */
    TRAIT_QUOTIENT = 1 << 13    /* The result is a whole quotient, which can overflow. */
};

#include "proto/operation_list.h"

enum option_type {
    OPTION_TYPE_FLAG,
    OPTION_TYPE_INTEGER, /* fits an i64 */
    OPTION_TYPE_NUMBER,  /* any i64, u64 or f64 */
    OPTION_TYPE_BITS,    /* "LO:HI" */
    OPTION_TYPE_CHOICE   /* one of `choices` */
};

/* One option of an operation. A name of one letter is also a short flag of the command. */
struct option_spec {
    const char *name;
    enum option_id id;
    enum option_type type;
    /* With REQUIRED_OR_NEXT, a step needs exactly one of this option and the next. */
    enum { NOT_REQUIRED, REQUIRED, REQUIRED_OR_NEXT } required;
    unsigned traits;
    const char *const *choices;    /* ends with NULL */
    const unsigned *choice_traits; /* NULL, or one for each choice; the first is the default */
    const char *help;
    /* A chain command parses the text of an option that has a `form`, such as "LO:HI", itself. */
    const char *form;
};

/* What an input is to the main input. The command infers a file's type and shape from the role. */
enum input_role {
    ROLE_MAIN,      /* the main input itself, which is usually the first */
    ROLE_OPERAND,   /* numbers of the same kind, to combine with it */
    ROLE_QUERIES,   /* numbers of the same kind, each of which is looked up in its rows */
    ROLE_OFFSETS,   /* a vector of integers that divides it into segments */
    ROLE_INDICES,   /* positions in it */
    ROLE_MASK,      /* broadcasts to it; integers keep where they are not zero, and floats add */
    ROLE_CONDITION, /* a truth value for each of its elements */
    ROLE_PAYLOAD,   /* a value of any type for each of its elements */
    ROLE_KEYS       /* a number or a word for each of its elements, to group them by */
};

/* One input or output of an operation. The command has the flag --indices for an output named
 * "indices", and --NAME-out for any other output but the first. */
struct tensor_spec {
    const char *name;
    bool optional;
    bool positional; /* The input is a parameter of the C functions and a word of the command. */
    enum input_role role;
    const char *label; /* what the command's help calls the first input; NULL for "INPUT" */
    const char *help;
};

/* An operation's description. Each of its three arrays ends with an entry whose name is NULL. */
struct operation {
    const char *name;     /* the name of its folder */
    enum operation_id id; /* its position in the table, and so in `hello` and the command's help */
    bool finds_length;    /* True if its result is a vector whose length depends on the data. */
    unsigned traits;
    const char *help;
    struct tensor_spec inputs[OPERATION_MAX_INPUTS + 1];
    struct tensor_spec outputs[OPERATION_MAX_OUTPUTS + 1];
    struct option_spec options[OPERATION_MAX_OPTIONS + 1];
    const char *const *examples; /* command lines for the help, ending with NULL */
};

extern const struct operation operations[OPERATION_COUNT];
/* The operations' names, in the table's order. The list ends with NULL. */
extern const char *const operation_names[];

/* operation_find() returns the operation of that name, or NULL. */
const struct operation *operation_find(const char *name, size_t length);
/* operation_replaced_input() returns the position of the input that an output may overwrite in
 * place: the input of the same name, or else the first. */
unsigned operation_replaced_input(const struct operation *operation, const char *output_name);
