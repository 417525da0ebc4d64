/* The parameters of mark.comp and pick.comp. */
#define ARG_MARKS ARG_EXTRA       /* a word for each thread, with a bit for each of its items */
#define ARG_MARK_COUNTS ARG_CARRY /* the number of marks in each subgroup */
#define ID_COUNT_TYPE ID_PAYLOAD_TYPE

#define INPUT_LENGTH                                                                               \
    inner               /* mark.comp has `extent` positions, of which this many hold elements      \
                         */
#define MARK_NOT_ZERO 0 /* ID_MODE: mark each nonzero element */
#define MARK_RUNS 1     /* mark the first key of each run, and the position after the last */

#define OUTPUT_CAPACITY inner       /* pick.comp may write this many elements */
#define OUTPUT_STRIDE scalar        /* in elements */
#define ARG_LENGTH_OUT ARG_SIDE_OUT /* a u64 that gets the number of marks */
