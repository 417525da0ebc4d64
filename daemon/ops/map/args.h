/* The parameters of map.comp. */
#define SCALAR_OPERAND scalar /* the bits of the right operand, if there is no second input */
#define TRUE_BITS inner       /* the bits of 1 in the result's type, for a true comparison */

/* The values of ID_MODE, which equal those of enum map_op. */
#define MODE_ADD 0
#define MODE_SUB 1
#define MODE_MUL 2
#define MODE_DIV 3
#define MODE_EXP 4
#define MODE_LT 5
#define MODE_LE 6
#define MODE_GT 7
#define MODE_GE 8
#define MODE_EQ 9
#define MODE_NE 10
#define MODE_AND 11
#define MODE_OR 12
