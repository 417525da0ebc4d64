// Loads a tile into the accumulators of a scan or a reduction, and stores it from them.

#include "shaders/tiles/tile.glsl"
#include "shaders/folds/team.glsl"
#include "shaders/folds/terms.glsl"
#ifdef FUSED
#include "shaders/tiles/compute.glsl"
#endif

acc_t load_acc(uint64_t address, uint type) {
#ifdef ACC_SCALED
    if (type == TYPE_SCALED)
        return Bytes16(address).value.xyz;
#endif
    return to_acc(load_element(address, type), type);
}

void store_acc(uint64_t address, uint type, acc_t value) {
#ifdef ACC_SCALED
    if (type == TYPE_SCALED) {
        Bytes16(address).value = uvec4(value, 0);
        return;
    }
#endif
    store_element(address, type, from_acc(value, type));
}

// Returns the bits of the fold's identity in IN_TYPE, with which a tile is padded.
bits_t neutral_element() {
    bits_t top = top_bit(IN_TYPE), infinity = infinity_bits(IN_TYPE);
    if (OP == OP_SUM)
        return 0;
    if (OP == OP_PROD)
        return is_float(IN_TYPE) ? infinity >> 1 & infinity : 1;
    if (is_float(IN_TYPE))
        return SEEKS_MIN ? infinity : top | infinity;
    return (SEEKS_MIN ? all_bits(IN_TYPE) : 0) ^ (is_signed(IN_TYPE) ? top : 0);
}

// Loads the tile as accumulators. A scaled element is too wide for set_raw(), and so bypasses it.
void load_items() {
#if defined(ACC_SCALED) && !defined(FUSED)
    if (IN_TYPE == TYPE_SCALED) {
        locate_tile(ARG_IN, IN_TYPE, dense_strides());
        UNROLLED(line, LINES) UNROLLED(item, LINE_ITEMS) {
            set_item(line * LINE_ITEMS + item, identity(OP));
            if (item_exists(line, item))
                set_item(line * LINE_ITEMS + item, load_acc(item_address(line, item), IN_TYPE));
        }
        return;
    }
#endif
#ifdef FUSED
    compute_tile(neutral_element());
#else
    load_tile(ARG_IN, IN_TYPE, neutral_element());
#endif
#ifndef ACC_FLOAT
    // This converts floats for an integer sum or product. Inside the loop below, even unused, this
    // much code costs a u32 scan two thirds of its speed on NVIDIA's driver.
    if (OP != OP_MAX && (IN_TYPE == TYPE_F16 || IN_TYPE == TYPE_BF16 || IN_TYPE == TYPE_F32))
        UNROLLED(i, ITEMS) set_raw(i, convert(raw_of(i), IN_TYPE, OUT_TYPE));
#endif
    UNROLLED(i, ITEMS) set_item(i, to_acc(raw_of(i), IN_TYPE));
}

void store_items() {
#ifdef ACC_SCALED
    if (OUT_TYPE == TYPE_SCALED) {
        locate_tile(ARG_OUT, OUT_TYPE, dense_strides());
        UNROLLED(line, LINES) UNROLLED(item, LINE_ITEMS) {
            if (item_exists(line, item))
                store_acc(item_address(line, item), OUT_TYPE, item_of(line * LINE_ITEMS + item));
        }
        return;
    }
#endif
    UNROLLED(i, ITEMS) set_raw(i, from_acc(item_of(i), OUT_TYPE));
    store_tile();
}
