/* The parameters of scatter's kernels. tables.glsl explains the terms. */

/* updates.glsl reads args.extent updates, with indices at ARG_IN and values at ARG_SECOND. Their
 * shape is [outer, INDEX_COUNT, inner], and x's is [outer, AXIS_LENGTH, inner]. */
#define INDEX_COUNT lines
#define AXIS_LENGTH inner_padded
#define SCALAR_VALUE scalar    /* the bits of every value, if ID_HAS_VALUES is 0 */
#define ID_HAS_VALUES ID_LOG   /* The values are an array. */
#define ID_MANY_LINES ID_SLABS /* The indices run along more than one line of x. */
#define ID_VALUE_TYPE ID_SECOND_TYPE
#define FAULT_OUTSIDE_AXIS 4 /* An index is out of range. */

/* The tables start with the maxima. The other two are at these offsets in bytes. */
#define ARG_TABLES ARG_CARRY
#define SUMS_OFFSET outer
#define CARRIES_OFFSET view_step
#define SLOT_COUNT kept
#define ID_LIMBS ID_PLACES /* the columns that hold a sum; ID_COUNTING adds one for a count */
#define LIMB_BITS 25

/* ID_FOLD has the values of enum scatter_op. */
#define FOLD_ASSIGNING 0
#define FOLD_ADDING 1
#define FOLD_LEAST 2
#define FOLD_GREATEST 3

/* ID_MODE says what deposit.comp does with each update. */
#define DEPOSIT_FIRST_WORDS 0  /* It raises the slot's first maximum. */
#define DEPOSIT_SECOND_WORDS 1 /* It raises the second, if its first word is the greatest. */
#define DEPOSIT_SUMS 2         /* It adds to the slot's columns. */

/* deposit.comp keeps ID_ENTRIES slots in shared memory, each in ID_COPIES copies. */
#define CACHE_WORDS_PER_THREAD 11
#define ID_ENTRIES ID_CHUNKS
#define ID_TAGGED ID_ADJACENT /* There are more slots than entries, so each entry has a tag. */

/* settle.comp reads x at ARG_IN. ID_TARGET_TYPE is the type of the targets, if there are any. */
#define ID_TARGET_TYPE ID_IN_TYPE
#define ARG_COUNTS_OUT ARG_SIDE_OUT
#define ARG_TARGETS ARG_EXTRA /* each slot's place in x, unless every element has a slot */
