// Computes a tile from an expression into raw_of(), in place of load.glsl. Each item gets the
// element that it would have loaded from the expression's stored result.

uint64_t tile_origin, line_step;
bits_t tile_filler;

uint64_t position_in_tensor(uint item) {
    int distance = int(item_position(item % LINE_ITEMS));
    int64_t steps = REVERSE != 0 ? -distance : distance;
    return tile_origin + item / LINE_ITEMS * line_step + steps * inner_length();
}

#define ADJACENT_ITEMS (REVERSE != 0 ? 1u : CHUNK)
#define position_of_item(item) position_in_tensor(item)
#define wants_item(item) item_exists((item) / LINE_ITEMS, (item) % LINE_ITEMS)
#define set_computed(item, bits) set_raw(item, wants_item(item) ? bits : tile_filler)
#include "shaders/expressions/evaluate.glsl"

// Items that do not exist get the bits of `filler`.
void compute_tile(bits_t filler) {
    uint64_t start = tile_start + first_position;
    tile_origin = (REVERSE != 0 ? args.extent - 1 - start : start) * inner_length() +
                  first_line_start(dense_strides().xz);
    line_step = line_distance(dense_strides().xz);
    tile_filler = filler;
    uint misfit = 0;
    UNROLLED(line, LINES)
        misfit |= uint(tile_origin + line * line_step) | uint(max(remaining[line], 0));
    UNROLLED(i, ITEMS) set_raw(i, filler);
    open_expression();
    compute_items(misfit % RUN == 0);
}
