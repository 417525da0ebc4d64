/* The parameters of histogram.comp. Each row of the result counts `extent` values. */
#define VALUE_COUNT lines       /* the number of values in all rows */
#define BIN_COUNT inner         /* the number of bins in one row */
#define BIN_MASK scalar         /* A value's bin is (value >> low_bit) & BIN_MASK. */
#define HISTOGRAM_COUNTERS 4096 /* the most bins that a workgroup counts in shared memory */
#define FAULT_OUTSIDE_BINS 2    /* A value is negative, or past the last bin. */
