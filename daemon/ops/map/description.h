/* The choices of map's option `op`. Include proto/operations.h, which includes this file. */
enum map_op {
    MAP_ADD,
    MAP_SUB,
    MAP_MUL,
    MAP_DIV,
    MAP_EXP,
    MAP_LT, /* This operator and the later ones give a truth value. */
    MAP_LE,
    MAP_GT,
    MAP_GE,
    MAP_EQ,
    MAP_NE,
    MAP_AND,
    MAP_OR
};
static const char *const map_op_names[] = {"add", "sub", "mul", "div", "exp", "lt", "le",
                                           "gt",  "ge",  "eq",  "ne",  "and", "or", NULL};
static const unsigned map_op_traits[sizeof map_op_names / sizeof *map_op_names] = {
    [MAP_ADD] = TRAIT_ADDS,    [MAP_SUB] = TRAIT_SUBTRACTS, [MAP_MUL] = TRAIT_MULTIPLIES,
    [MAP_EXP] = TRAIT_UNARY,   [MAP_LT] = TRAIT_COMPARES,   [MAP_LE] = TRAIT_COMPARES,
    [MAP_GT] = TRAIT_COMPARES, [MAP_GE] = TRAIT_COMPARES,   [MAP_EQ] = TRAIT_COMPARES,
    [MAP_NE] = TRAIT_COMPARES};
