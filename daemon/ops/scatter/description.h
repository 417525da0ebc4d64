/* The choices of scatter's option `op`. Include proto/operations.h, which includes this file. */
enum scatter_op { SCATTER_ASSIGN, SCATTER_ADD, SCATTER_MIN, SCATTER_MAX };
static const char *const scatter_op_names[] = {"assign", "add", "min", "max", NULL};
static const unsigned scatter_op_traits[sizeof scatter_op_names / sizeof *scatter_op_names] = {
    [SCATTER_ADD] = TRAIT_ADDS};
