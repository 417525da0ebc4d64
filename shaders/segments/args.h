/* The parameters of the kernels on segments. The segments have `extent` elements in all. */
#define ARG_SEGMENTS ARG_CARRY /* the table of marks.glsl, or for a sort that of table.glsl */
#define SEGMENT_COUNT lines
#define SLICE_COUNT tiles
#define SLICE_ROWS 32

#define LAST_OFFSET inner /* offsets.comp checks `extent` offsets, which must end with this */

#define ARG_TAILS ARG_SIDE_IN /* the tails of carries.glsl, level after level */
#define TAIL_BYTES 64
#define CARRY_FAN_IN rounds      /* the tails of one level for each tail of the next */
#define ARG_OFFSETS ARG_SIDE_OUT /* the checked offsets, for a reduction that needs the lengths */
#define EMPTY_RESULT scalar      /* the bits of an empty segment's min or max */

/* The values of ID_MODE: the passes of a fold, which carries.glsl explains. */
#define SEGMENT_TAILS 0
#define SEGMENT_CARRIES 1
#define SEGMENT_ENDS 2     /* Write a result for each segment. */
#define SEGMENT_ELEMENTS 3 /* Write a result for each element. */
#define SEGMENT_HEADS 4
