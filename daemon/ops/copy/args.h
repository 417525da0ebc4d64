/* The parameters of relayout.comp and transpose.comp. */
#define PACKED_LENGTH inner /* the length of the output's packed axis, without its padding */
#define RELAYOUT_ITEMS 4    /* the elements that one thread of relayout.comp moves */
#define TILE_SHIFT low_bit  /* log2 of a transposed tile's length along axis 1 */
