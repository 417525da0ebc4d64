// Loads a tile of logits and applies the mask. Items past the end of a line become -inf.

#include "shaders/tiles/tile.glsl"
#include "shaders/folds/team.glsl"
#include "shaders/numbers/exp.glsl"
#include "daemon/ops/softmax/weights.glsl"

void load_logits() {
    load_tile(ARG_IN, IN_TYPE, top_bit(IN_TYPE) | infinity_bits(IN_TYPE));
    UNROLLED(i, ITEMS) set_item(i, to_real(raw_of(i), IN_TYPE));
    if (MASK_TYPE != TYPE_NONE) {
        load_strided_tile(ARG_MASK, MASK_TYPE,
                          u64vec3(args.MASK_STRIDES[0], args.MASK_STRIDES[1], args.MASK_STRIDES[2]),
                          0);
        if (is_float(MASK_TYPE) && scale_argument() != 1)
            UNROLLED(i, ITEMS) set_item(i, item_of(i) / scale_argument());
        UNROLLED(i, ITEMS) {
            if (is_float(MASK_TYPE))
                set_item(i, combine(OP_SUM, item_of(i), to_real(raw_of(i), MASK_TYPE)));
            else if (raw_of(i) == 0)
                set_item(i, -INFINITE);
        }
    }
    UNROLLED(line, LINES) UNROLLED(item, LINE_ITEMS) {
        if (!is_float(IN_TYPE) && !item_exists(line, item))
            set_item(line * LINE_ITEMS + item, -INFINITE);
    }
}
