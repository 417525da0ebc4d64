/* The parameters of select.comp, beside those in shaders/lib/args.h. */
#define OUTPUT_ROW_LENGTH inner
#define ARG_TALLIES ARG_EXTRA /* each tile's keys ahead of the threshold and at it, as two u32s */

/* The values of ID_MODE. */
#define SELECT_TILES 0 /* Find each tile's own threshold, and write the keys that pass it. */
#define SELECT_TALLY 1 /* Write each tile's tallies against the row's threshold. */
#define SELECT_ROWS 2  /* Write the keys that pass, at offsets from the scanned tallies. */
