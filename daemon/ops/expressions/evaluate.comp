// Writes an expression's result to a dense array. The threads take turns, CHUNK elements at a time.
// Accumulators: f64 emulated
// Polled: f64
#define FUSED
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/stagger.glsl"
#include "shaders/lib/stripes.glsl"

#ifdef GENERAL
const uint CHUNK = 1;
#else
PLAN_POWER_OF_TWO(CHUNK, ID_CHUNK);
#endif

uint filled;

uint place_in_tile(uint item) {
    return (item / CHUNK * THREADS + thread_index()) * CHUNK + item % CHUNK;
}

BITS_ARRAY(result_low, result_high, result_of, set_result)

#define ADJACENT_ITEMS CHUNK
#define position_of_item(item) (tile_first() + place_in_tile(item))
#define wants_item(item) (place_in_tile(item) < filled)
#define set_computed(item, bits) set_result(item, bits)
#include "shaders/expressions/evaluate.glsl"

#ifndef GENERAL
#include "shaders/tiles/chunk.glsl"

void store_chunks(uint64_t to) {
    UNROLLED(chunk, ITEMS / CHUNK) {
        uvec4 words = uvec4(0);
        UNROLLED(i, CHUNK)
            put_element(words, i * size_of(OUT_TYPE), OUT_TYPE, result_of(chunk * CHUNK + i));
        uint64_t address = element_at(to, OUT_TYPE, place_in_tile(chunk * CHUNK));
        if (CHUNK * size_of(OUT_TYPE) == 2)
            store_element(address, TYPE_U16, words.x);
        else
            store_chunk(address, OUT_TYPE, words);
    }
}
#endif

void store_results(uint64_t to) {
#ifndef GENERAL
    if (CHUNK > 1 && filled == TILE && uint(to) % (CHUNK * size_of(OUT_TYPE)) == 0) {
        store_chunks(to);
        return;
    }
#endif
    UNROLLED(item, ITEMS) {
        if (wants_item(item))
            store_element(element_at(to, OUT_TYPE, place_in_tile(item)), OUT_TYPE, result_of(item));
    }
}

void main() {
    if (group_is_idle())
        return;
    await_turn_to_load();
    filled = tile_filled();
    uint64_t to = array_from(ARG_OUT, OUT_TYPE, tile_first());
    open_expression();
    compute_items(filled % CHUNK == 0);
    store_results(to);
    end_turn_to_load();
}
