/* The parameters of the kernels that sort segments, beside those of all kernels on segments. */
#include "shaders/segments/args.h"

#define TINY_KEYS 16            /* the longest tiny segment, unless a subgroup is smaller */
#define SLICE_LENGTH inner      /* the items of a slice, and the longest that a short segment is */
#define RECHECK_INTERVAL rounds /* cut.comp checks the order of the offsets this far apart */

/* long_tiles.comp lists the tiles of the long segments, in two passes. */
#define LONG_COUNT 0              /* ID_MODE: count the tiles of each slice */
#define LONG_DESCRIBE 1           /* fill in the list */
#define ARG_TILE_COUNTS ARG_EXTRA /* those counts, which are scanned between the passes */
#define LONG_TILE_KEYS rounds
#define LIST_CAPACITY kept

/* The kernels of long.glsl read the list. */
#define ARG_LIST ARG_CARRY
#define LIST_LENGTH tiles
#define LONG_TILE_BYTES 16 /* the size of an entry */
