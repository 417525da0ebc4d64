/* The positions of sort's outputs. Include proto/operations.h, which includes this file. */
enum { OUTPUT_KEYS, OUTPUT_INDICES, OUTPUT_VALUES };
