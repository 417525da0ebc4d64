// Loads a tile from memory into raw_of(). load_strided_tile() picks the widest accesses that the
// shape and alignment allow. Every path puts the same element in the same item.

// A line that has one stride needs source_of() only for its first item.
#define STEPS_IN_PLACE (!reads_view || VIEW_STEPS != STEPS_UNEVEN)

uint64_t source_of_chunk(uint line, uint chunk, uint type) {
    uint64_t address = chunk_address(line, chunk);
    uint64_t known = reads_view && STEPS_IN_PLACE ? item_address(line, 0) : address;
    return source_of(known, type) + (address - known);
}

// Returns a chunk in which every element is `bits`.
uvec4 chunk_of(bits_t bits, uint type) {
    if (size_of(type) == 8)
        return unpackUint2x32(uint64_t(bits)).xyxy;
    return uvec4(uint(bits) * (~0u / uint(all_bits(type))));
}

void unpack_chunk(uint line, uint chunk, uint type, uvec4 words) {
    UNROLLED(index, CHUNK)
        set_raw(line * LINE_ITEMS + chunk * CHUNK + index,
                element_of(words, place_of(index), type));
}

uvec4 load_whole_chunk(uint line, uint chunk, uint type, uvec4 filler) {
    uint64_t address = source_of_chunk(line, chunk, type);
    return item_exists(line, chunk * CHUNK) ? read_chunk(address, type) : filler;
}

uint64_t first_to_load(uint line, uint type) {
    return STEPS_IN_PLACE ? source_of(item_address(line, 0), type) : item_address(line, 0);
}

uint64_t next_to_load(uint64_t address, uint item, uint type) {
    return after_item(address, item,
                      reads_view && STEPS_IN_PLACE ? view_step * size_of(type) : step_bytes);
}

bits_t load_item(uint64_t address, uint type) {
    return load_element(STEPS_IN_PLACE ? address : source_of(address, type), type);
}

void load_elements(uint type, bool all_exist) {
    UNROLLED(line, LINES) {
        uint64_t address = first_to_load(line, type);
        UNROLLED(item, LINE_ITEMS) {
            if (all_exist || item_exists(line, item))
                set_raw(line * LINE_ITEMS + item, load_item(address, type));
            address = next_to_load(address, item, type);
        }
    }
}

void load_whole_chunks(uint type, uvec4 filler) {
    UNROLLED(line, LINES) UNROLLED(chunk, CHUNKS)
        unpack_chunk(line, chunk, type, load_whole_chunk(line, chunk, type, filler));
}

// A general kernel leaves out the paths that only gain speed on some shapes, and so builds quickly.
#ifndef GENERAL
// Loads an unaligned chunk of narrow elements, from the aligned words that hold those which exist.
uvec4 load_narrow_chunk(uint line, uint chunk, uint type, uvec4 filler, bool all_exist) {
    int size = int(CHUNK * size_of(type)), position = int(item_position(chunk * CHUNK));
    int held =
        all_exist ? size : clamp(remaining[line] - position, 0, int(CHUNK)) * int(size_of(type));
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

// Loads a column that ends within the tile. Widening a narrow element waits for its read, which
// under a condition holds up the later reads. So the last element is read again in place of those
// that do not exist. The first `sure` items are known to exist.
void load_short_column(uint type, bits_t filler, uint sure) {
    uint64_t address = first_to_load(0, type);
    UNROLLED(item, LINE_ITEMS) {
        set_raw(item, load_item(address, type));
        bool goes_on = item + 1 < sure || item_exists(0, item + 1);
        address = goes_on ? next_to_load(address, item, type) : address;
    }
    UNROLLED(item, LINE_ITEMS)
        set_raw(item, item < sure || item_exists(0, item) ? raw_of(item) : filler);
}

// Loads rows of 8- or 16-bit elements as words. They are unpacked after the choice of path, where
// that can merge with their first use.
void load_narrow_rows(uint type, bool whole, uvec4 filler) {
    if (whole && holds_full_row()) {
        UNROLLED(i, CHUNKS) hold_words(i, read_chunk(chunk_address(0, i), type));
    } else if (whole) {
        UNROLLED(i, LINES * CHUNKS)
            hold_words(i, load_whole_chunk(i / CHUNKS, i % CHUNKS, type, filler));
    } else if (PASS != PASS_PLAIN && subgroupAll(item_exists(0, LINE_ITEMS - 1))) {
        UNROLLED(i, CHUNKS) hold_words(i, load_narrow_chunk(0, i, type, filler, true));
    } else {
        UNROLLED(i, LINES * CHUNKS)
            hold_words(i, load_narrow_chunk(i / CHUNKS, i % CHUNKS, type, filler, false));
    }
    UNROLLED(i, LINES * CHUNKS) unpack_chunk(i / CHUNKS, i % CHUNKS, type, held_words(i));
}

// Loads a thread's adjacent rows of 16-bit elements as whole vectors.
void load_adjacent_rows() {
    UNROLLED(vector, ADJACENT * ITEMS / 8) {
        uvec4 words = Bytes16(first_address + 16 * vector).value;
        UNROLLED(i, 8) set_raw(8 * vector + i, words[i / 2] >> i % 2 * 16 & 0xffffu);
    }
}

// True if the thread's items of a transposed input's column are whole, aligned vectors in memory.
bool holds_whole_vectors(uint type) {
    if (!reads_view || PART_SIZE != 1 || REVERSE != 0 ||
        LINE_ITEMS * size_of(type) % 16 != 0)
        return false;
    uint misalignment = 0;
    UNROLLED(line, LINES) misalignment |= uint(first_to_load(line, type));
    return holds_full_columns() && misalignment % 16 == 0;
}

void load_vectors(uint type) {
    const uint count = 16 / size_of(type);
    UNROLLED(line, LINES) {
        uint64_t address = first_to_load(line, type);
        uvec4 words;
        UNROLLED(item, LINE_ITEMS) {
            if (item % count == 0)
                words = Bytes16(address + item * size_of(type)).value;
            set_raw(line * LINE_ITEMS + item, element_of(words, item % count, type));
        }
    }
}

void load_columns(uint type, bits_t filler) {
    const uint usual = LINE_ITEMS - LINE_ITEMS / 4; // A line that the tile was sized for has these.
    if (VIEW_STEPS == STEPS_OF_ONE) {
        if (holds_whole_vectors(type)) {
            load_vectors(type);
            return;
        }
    }
    if (holds_full_columns()) {
        load_elements(type, true);
    } else if (LINES == 1 && size_of(type) < 4) {
        if (item_exists(0, usual - 1))
            load_short_column(type, filler, usual);
        else if (item_exists(0, 0))
            load_short_column(type, filler, 1);
    } else if (item_exists(0, 0)) {
        load_elements(type, false);
    }
}

void load_chunks(uint type, bool whole, bool dense, uvec4 filler) {
    if (is_held_as_words(type) && dense && !reads_view) {
        load_narrow_rows(type, whole, filler);
    } else if (whole && holds_full_row()) {
        UNROLLED(i, CHUNKS) unpack_chunk(0, i, type, read_chunk(source_of_chunk(0, i, type), type));
    } else if (whole) {
        load_whole_chunks(type, filler);
    } else if (VIEW_STEPS == STEPS_EVEN && item_exists(LINES - 1, LINE_ITEMS - 1)) {
        load_elements(type, true);
    } else {
        load_elements(type, false);
    }
}
#endif

// Loads the tile from the array at `slot`. Items that do not exist get the bits of `filler`.
void load_strided_tile(uint slot, uint type, u64vec3 strides, bits_t filler) {
    UNROLLED(i, ITEMS) set_raw(i, filler);
    bool whole = locate_tile(slot, type, strides);
#ifdef GENERAL
    if (whole)
        load_whole_chunks(type, chunk_of(filler, type));
#else
    if (ACROSS > 1)
        load_columns(type, filler);
    else if (CHUNK > 1)
        load_chunks(type, whole, strides.y == 1, chunk_of(filler, type));
    else if (adjacent)
        load_adjacent_rows();
#endif
    else
        load_elements(type, false);
}

void load_tile(uint slot, uint type, bits_t filler) {
    load_strided_tile(slot, type, dense_strides(), filler);
}
