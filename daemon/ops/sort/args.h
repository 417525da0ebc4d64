/* The parameters of count.comp and sweep.comp, beside those in shaders/lib/args.h. */
#define ARG_TILE_OFFSETS                                                                           \
    ARG_CARRY               /* [rows, tiles, DIGITS]: scatter offsets, or look-back state          \
                             */
#define SWEEP_COUNT_BITS 30 /* A word of look-back state holds a count in this many bits. */

/* The values of ID_COUNTING. */
#define COUNT_ROWS 0       /* Add to each row's histogram. */
#define COUNT_TILES 1      /* Write a histogram for each tile. */
#define COUNT_CANDIDATES 2 /* Add only the keys that tie with the row's threshold so far. */
