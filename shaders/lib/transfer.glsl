// Moving a tile between memory and `raw`, in whole chunks where they are aligned.

uint64_t first_address[LINES];
uint64_t step_bytes;

u64vec3 dense_strides() {
    return u64vec3(job.extent * inner_length(), inner_length(), 1);
}

uint64_t item_address(uint line, uint item) {
    uint64_t distance = item_position(item) * step_bytes;
    return REVERSE != 0 ? first_address[line] - distance : first_address[line] + distance;
}

// The item that is at the given place of a chunk in memory.
uint chunk_item(uint chunk, uint place) {
    return chunk * CHUNK + (REVERSE != 0 ? CHUNK - 1 - place : place);
}

// Points at a tensor with the given strides of [outer, extent, inner], and says whether this thread
// can move all that it holds in whole, aligned chunks.
bool aim(uint slot, uint type, u64vec3 strides) {
    uint64_t position = uint64_t(tile) * TILE + first_position;
    if (REVERSE != 0)
        position = job.extent - 1 - position;
    step_bytes = strides.y * size_of(type);
    uint chunk_bytes = CHUNK * size_of(type);
    bool whole = CHUNK > 1 && chunk_bytes >= 4 && strides.y == 1;
    UNROLLED(line, LINES) {
        uint64_t first = outer[line] * strides.x + position * strides.y + inner[line] * strides.z;
        first_address[line] = job.address[slot] + first * size_of(type);
        uint misalignment = uint(item_address(line, chunk_item(0, 0))) % min(chunk_bytes, 16);
        whole = whole && (misalignment | reach[line] % CHUNK) == 0;
    }
    return whole;
}

// A chunk has at most 8 elements of 8 bytes.
#define CHUNK_VECTORS 4
uvec4 vectors[CHUNK_VECTORS];

void load_chunk(uint64_t address, uint bytes) {
    if (bytes == 4)
        vectors[0].x = Bytes4(address).value;
    else if (bytes == 8)
        vectors[0].xy = unpackUint2x32(Bytes8(address).value);
    UNROLLED(i, bytes / 16) vectors[i] = Bytes16(address + 16 * i).value;
}

void store_chunk(uint64_t address, uint bytes) {
    if (bytes == 4)
        Bytes4(address).value = vectors[0].x;
    else if (bytes == 8)
        Bytes8(address).value = packUint2x32(vectors[0].xy);
    UNROLLED(i, bytes / 16) Bytes16(address + 16 * i).value = vectors[i];
}

bits_t chunk_element(uint place, uint type) {
    uint byte = place * size_of(type);
    uint word = vectors[byte / 16][byte / 4 % 4];
    if (size_of(type) == 8)
        return bits_t(packUint2x32(uvec2(word, vectors[byte / 16][(byte / 4 + 1) % 4])));
    return word >> byte % 4 * 8 & uint(all_bits(type));
}

void add_chunk_element(uint place, uint type, bits_t bits) {
    uint byte = place * size_of(type);
    vectors[byte / 16][byte / 4 % 4] |= uint(bits) << byte % 4 * 8;
    if (size_of(type) == 8)
        vectors[byte / 16][(byte / 4 + 1) % 4] = uint(uint64_t(bits) >> 32);
}

// Items that do not exist are left as zero.
void load_strided_tile(uint slot, uint type, u64vec3 strides) {
    if (aim(slot, type, strides)) {
        UNROLLED(line, LINES) UNROLLED(chunk, CHUNKS) {
            UNROLLED(i, CHUNK_VECTORS) vectors[i] = uvec4(0);
            if (item_exists(line, chunk * CHUNK))
                load_chunk(item_address(line, chunk_item(chunk, 0)), CHUNK * size_of(type));
            UNROLLED(place, CHUNK)
                raw[line * LINE_ITEMS + chunk_item(chunk, place)] = chunk_element(place, type);
        }
        return;
    }
    UNROLLED(line, LINES) UNROLLED(item, LINE_ITEMS) {
        raw[line * LINE_ITEMS + item] = 0;
        if (item_exists(line, item))
            raw[line * LINE_ITEMS + item] = load_element(item_address(line, item), type);
    }
}

void load_tile(uint slot, uint type) {
    load_strided_tile(slot, type, dense_strides());
}

// The bits of `raw` above the type's width must be zero.
void store_tile(uint slot, uint type) {
    if (aim(slot, type, dense_strides())) {
        UNROLLED(line, LINES) UNROLLED(chunk, CHUNKS) {
            UNROLLED(i, CHUNK_VECTORS) vectors[i] = uvec4(0);
            UNROLLED(place, CHUNK)
                add_chunk_element(place, type, raw[line * LINE_ITEMS + chunk_item(chunk, place)]);
            if (item_exists(line, chunk * CHUNK))
                store_chunk(item_address(line, chunk_item(chunk, 0)), CHUNK * size_of(type));
        }
        return;
    }
    UNROLLED(line, LINES) UNROLLED(item, LINE_ITEMS) {
        if (item_exists(line, item))
            store_element(item_address(line, item), type, raw[line * LINE_ITEMS + item]);
    }
}
