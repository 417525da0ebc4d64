// From memory to a tile's raw elements.

// A reduction's elements are bytes, and a subgroup has one line of each of an outer's few columns.
layout(constant_id = ID_SPANS) const uint SPANS = 0;

uvec4 load_chunk(uint64_t address, uint type) {
    if (CHUNK * size_of(type) == 4)
        return uvec4(Bytes4(address).value, 0, 0, 0);
    if (CHUNK * size_of(type) == 8)
        return uvec4(unpackUint2x32(Bytes8(address).value), 0, 0);
    return Bytes16(address).value;
}

// A chunk in which every element is `bits`.
uvec4 chunk_of(bits_t bits, uint type) {
    if (size_of(type) == 8)
        return unpackUint2x32(uint64_t(bits)).xyxy;
    return uvec4(uint(bits) * (~0u / uint(all_bits(type))));
}

void unpack_chunk(uint line, uint chunk, uint type, uvec4 words) {
    UNROLLED(index, CHUNK) {
        uint byte = place_of(index) * size_of(type);
        set_raw(line * LINE_ITEMS + chunk * CHUNK + index,
                bits_t(element_in(words[byte / 4 % 4], words[(byte / 4 + 1) % 4], byte, type)));
    }
}

uvec4 load_whole_chunk(uint line, uint chunk, uint type, uvec4 filler) {
    uint64_t address = chunk_address(line, chunk);
    return item_exists(line, chunk * CHUNK) ? load_chunk(address, type) : filler;
}

// A chunk of narrow elements at any address, from the aligned words that hold any which exist.
uvec4 load_narrow_chunk(uint line, uint chunk, uint type, uvec4 filler, bool all_exist) {
    int size = int(CHUNK * size_of(type)), position = int(item_position(chunk * CHUNK));
    int held = all_exist ? size : clamp(reach[line] - position, 0, int(CHUNK)) * int(size_of(type));
    int skew = int(uint(chunk_address(line, 0)) % 4), first = REVERSE != 0 ? size - held : 0;
    int distance = (REVERSE != 0 ? -position : position) * int(size_of(type));
    uint64_t address = chunk_address(line, 0) - uint(skew) + int64_t(distance);
    uint words[5];
    UNROLLED(word, 5) {
        int start = 4 * int(word) - skew;
        words[word] = 0;
        if (4 * word <= size && held > 0 && start < first + held && start + 4 > first)
            words[word] = Bytes4(address + 4 * word).value;
    }
    UNROLLED(word, 4) {
        uint bits = uint(packUint2x32(uvec2(words[word], words[word + 1])) >> 8 * skew);
        int low_bytes = clamp((REVERSE != 0 ? first : held) - 4 * int(word), 0, 4);
        uint high = uint(0xfffffffful << 8 * low_bytes), kept = REVERSE != 0 ? high : ~high;
        filler[word] = bits & kept | filler[word] & ~kept;
    }
    return filler;
}

void load_elements(uint type, bool all_exist) {
    UNROLLED(line, LINES) {
        uint64_t address = item_address(line, 0);
        UNROLLED(item, LINE_ITEMS) {
            if (all_exist || item_exists(line, item))
                set_raw(line * LINE_ITEMS + item, load_element(address, type));
            address = after_item(address, item);
        }
    }
}

// A chunk's words wait in the places of its first elements.
void hold_words(uint chunk_of_all, uint type, uvec4 words) {
    UNROLLED(word, CHUNK * size_of(type) / 4) raw_low[chunk_of_all * CHUNK + word] = words[word];
}

// Unpacking comes after the choice of path, where it can merge with the elements' first use.
void load_narrow_rows(uint type, bool whole, uvec4 filler) {
    if (whole) {
        UNROLLED(i, LINES * CHUNKS)
            hold_words(i, type, load_whole_chunk(i / CHUNKS, i % CHUNKS, type, filler));
    } else if (PASS != PASS_PLAIN && subgroupAll(item_exists(0, LINE_ITEMS - 1))) {
        UNROLLED(i, CHUNKS) hold_words(i, type, load_narrow_chunk(0, i, type, filler, true));
    } else {
        UNROLLED(i, LINES * CHUNKS)
            hold_words(i, type, load_narrow_chunk(i / CHUNKS, i % CHUNKS, type, filler, false));
    }
    UNROLLED(i, LINES * CHUNKS) {
        uvec4 words = uvec4(0);
        UNROLLED(word, CHUNK * size_of(type) / 4) words[word] = raw_low[i * CHUNK + word];
        unpack_chunk(i / CHUNKS, i % CHUNKS, type, words);
    }
}

// Reading a byte for each lane keeps too little in flight. Where a subgroup spans all the columns
// its bytes are one stretch, which it fetches in aligned vectors and shares out.
const uint STRETCH_VECTORS = (SUBGROUP * ITEMS + 15) / 16 + 1;
const uint FETCHED_WORDS = SPANS != 0 ? THREADS / SUBGROUP * STRETCH_VECTORS * 4 : 1u;
shared uint fetched[FETCHED_WORDS];

void load_spanned_bytes() {
    uint row = uint(job.inner), place = team_lane() * row + uint(inner);
    uint64_t start = first_address - place;
    uint skew = uint(start) % 16, first_word = gl_SubgroupID * STRETCH_VECTORS * 4;
    UNROLLED(turn, (STRETCH_VECTORS + SUBGROUP - 1) / SUBGROUP) {
        uint vector = turn * SUBGROUP + gl_SubgroupInvocationID;
        if (16 * vector < skew + LANES * ITEMS * row) {
            uvec4 words = Bytes16(start - skew + 16 * vector).value;
            UNROLLED(word, 4) fetched[first_word + 4 * vector + word] = words[word];
        }
    }
    subgroupBarrier();
    uint byte = 4 * first_word + skew + (present[0] ? place : 0);
    UNROLLED(item, ITEMS) {
        // Every fourth item has the same place in its word.
        uint near = byte + item % 4 * LANES * row;
        set_raw(item, fetched[near / 4 + item / 4 * LANES * row] >> near % 4 * 8 & 0xffu);
    }
    subgroupBarrier();
}

// A thread's adjacent rows of 16-bit elements are whole vectors.
void load_adjacent_rows() {
    UNROLLED(vector, ITEMS / 8) {
        uvec4 words = Bytes16(first_address + 16 * vector).value;
        UNROLLED(i, 8) set_raw(8 * vector + i, words[i / 2] >> i % 2 * 16 & 0xffffu);
    }
}

// Items that do not exist get the bits of `filler`.
void load_strided_tile(uint slot, uint type, u64vec3 strides, bits_t filler) {
    UNROLLED(i, ITEMS) set_raw(i, filler);
    bool whole = aim(slot, type, strides);
    if (size_of(type) < 4 && CHUNK * size_of(type) > 4 && strides.y == 1) {
        load_narrow_rows(type, whole, chunk_of(filler, type));
    } else if (whole) {
        UNROLLED(i, LINES * CHUNKS) {
            uvec4 words = load_whole_chunk(i / CHUNKS, i % CHUNKS, type, chunk_of(filler, type));
            unpack_chunk(i / CHUNKS, i % CHUNKS, type, words);
        }
    } else if (adjacent) {
        load_adjacent_rows();
    } else if (SPANS != 0 && subgroupAll(holds_full_columns() || inner >= job.inner) &&
               subgroupAny(present[0])) {
        load_spanned_bytes();
    } else if (holds_full_columns()) {
        load_elements(type, true);
    } else if (ACROSS == 1 || item_exists(0, 0)) {
        load_elements(type, false);
    }
}

void load_tile(uint slot, uint type, bits_t filler) {
    load_strided_tile(slot, type, dense_strides(), filler);
}
