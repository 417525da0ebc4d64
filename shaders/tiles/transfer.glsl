// Computes the addresses of a tile's elements, for load.glsl and store.glsl. Elements move in whole
// chunks of up to 16 bytes where those are aligned.

#include "shaders/tiles/chunk.glsl"
#include "shaders/tiles/view.glsl"

uint64_t first_address, line_bytes, step_bytes;

u64vec3 dense_strides() {
    return u64vec3(args.extent * inner_length(), inner_length(), 1);
}

// Returns the address of the element that lies `distance` positions past the thread's first.
uint64_t address_at(uint line, int distance) {
    int64_t steps = REVERSE != 0 ? -distance : distance;
    return first_address + line * line_bytes + steps * step_bytes;
}

uint64_t item_address(uint line, uint item) {
    return address_at(line, int(item_position(item)));
}

// A chunk lies in memory backwards when positions count from the line's end.
uint place_of(uint index) {
    return REVERSE != 0 ? CHUNK - 1 - index : index;
}

uint64_t chunk_address(uint line, uint chunk) {
    return item_address(line, chunk * CHUNK + place_of(0));
}

// Sets up the addresses for a tensor with the given strides of [outer, extent, inner]. Returns true
// if this thread can move all of its elements in whole, aligned chunks.
bool locate_tile(uint slot, uint type, u64vec3 strides) {
    uint64_t position = tile_start + first_position;
    if (REVERSE != 0)
        position = args.extent - 1 - position;
    step_bytes = strides.y * size_of(type);
    uint chunk_bytes = CHUNK * size_of(type);
    bool whole = CHUNK > 1 && chunk_bytes >= 4 && strides.y == 1;
    u64vec2 bytes = strides.xz * size_of(type);
    first_address = open_array(slot) + position * step_bytes + first_line_start(bytes);
    whole = whole && (!reads_view || view_has_chunks(type));
    line_bytes = line_distance(bytes);
    UNROLLED(line, LINES) {
        uint ragged = uint(max(remaining[line], 0)) % CHUNK;
        whole = whole && (uint(chunk_address(line, 0)) & chunk_bytes - 1 | ragged) == 0;
    }
    return whole;
}

// Advances an item's address to the next item's. Adding is cheaper than multiplying by a stride.
uint64_t after_item(uint64_t address, uint item, uint64_t step) {
    int64_t steps = int(item_position(item + 1) - item_position(item));
    return address + (REVERSE != 0 ? -steps : steps) * step;
}

#ifndef GENERAL
// A chunk of narrow elements may be held packed, in the items of its first elements. The loops'
// bounds are constants, or the compiler would keep the elements in local memory.
const uint HELD_WORDS = CHUNK < 4 ? CHUNK : 4u;

void hold_words(uint chunk_of_all, uvec4 words) {
    UNROLLED(word, HELD_WORDS) raw_low[chunk_of_all * CHUNK + word] = words[word];
}

uvec4 held_words(uint chunk_of_all) {
    uvec4 words = uvec4(0);
    UNROLLED(word, HELD_WORDS) words[word] = raw_low[chunk_of_all * CHUNK + word];
    return words;
}

bool is_held_as_words(uint type) {
    return size_of(type) < 4 && CHUNK * size_of(type) > 4;
}

// True if a thread of a long row can move its chunks with no condition on each. The largest
// workgroups run one at a time, so memory is idle for as long as they take to begin.
bool holds_full_row() {
    return ONE_ROW && item_exists(0, LINE_ITEMS - 1);
}

// True if all of a thread's items of columns exist, so that it needs no condition on each.
// Conditions keep few reads in flight. A thread's last line is the first to be absent.
bool holds_full_columns() {
    return ACROSS > 1 && item_exists(LINES - 1, LINE_ITEMS - 1);
}
#endif

#include "shaders/tiles/load.glsl"
#include "shaders/tiles/store.glsl"
