// Vectorised loads and stores for map.comp, in chunks of CHUNK neighbouring elements. The plan sets
// CHUNK above 1 only if the inputs are dense. A general kernel leaves this path out.

#ifdef GENERAL
#define has_whole_chunks() false
#define load_chunks(has_second, scalar) scalar
#define store_chunks() 0
#else
PLAN_POWER_OF_TWO(CHUNK, ID_CHUNK);
#include "shaders/tiles/chunk.glsl"

bool has_whole_chunks() {
    return CHUNK > 1 && filled == TILE &&
           uint(args.address[ARG_IN] | args.address[ARG_SECOND] | args.address[ARG_OUT]) % 16 == 0;
}

uint64_t chunk_address(uint slot, uint type, uint chunk) {
    uint64_t first = array_from(slot, type, tile_first() + thread_index() * CHUNK);
    return first + chunk * THREADS * CHUNK * size_of(type);
}

void load_chunks(bool has_second, bits_t scalar) {
    UNROLLED(chunk, ITEMS / CHUNK) {
        uvec4 a = read_chunk(chunk_address(ARG_IN, IN_TYPE, chunk), IN_TYPE), b = uvec4(0);
        if (has_second)
            b = read_chunk(chunk_address(ARG_SECOND, SECOND_TYPE, chunk), SECOND_TYPE);
        UNROLLED(i, CHUNK) {
            set_result(chunk * CHUNK + i, element_of(a, i, IN_TYPE));
            set_second(chunk * CHUNK + i, has_second ? element_of(b, i, SECOND_TYPE) : scalar);
        }
    }
}

void store_chunks() {
    UNROLLED(chunk, ITEMS / CHUNK) {
        uvec4 words = uvec4(0);
        UNROLLED(i, CHUNK)
            put_element(words, i * size_of(OUT_TYPE), OUT_TYPE, result_of(chunk * CHUNK + i));
        store_chunk(chunk_address(ARG_OUT, OUT_TYPE, chunk), OUT_TYPE, words);
    }
}
#endif
