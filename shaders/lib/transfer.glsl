// Moving a tile between memory and `raw`, in whole chunks of up to 16 bytes where they are aligned.

uint64_t first_address, line_bytes, step_bytes;

u64vec3 dense_strides() {
    return u64vec3(job.extent * inner_length(), inner_length(), 1);
}

// Of the element that lies `distance` positions past the thread's first.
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

// Points at a tensor with the given strides of [outer, extent, inner], and says whether this thread
// can move all that it holds in whole, aligned chunks.
bool aim(uint slot, uint type, u64vec3 strides) {
    uint64_t position = tile_start + first_position;
    if (REVERSE != 0)
        position = job.extent - 1 - position;
    step_bytes = strides.y * size_of(type);
    uint chunk_bytes = CHUNK * size_of(type);
    bool whole = CHUNK > 1 && chunk_bytes >= 4 && strides.y == 1;
    u64vec2 bytes = strides.xz * size_of(type);
    first_address = job.address[slot] + position * step_bytes + first_line_start(bytes);
    line_bytes = line_distance(bytes);
    UNROLLED(line, LINES) {
        uint ragged = uint(max(reach[line], 0)) % CHUNK;
        whole = whole && (uint(chunk_address(line, 0)) % chunk_bytes | ragged) == 0;
    }
    return whole;
}

uvec4 load_chunk(uint64_t address, uint type) {
    if (CHUNK * size_of(type) == 4)
        return uvec4(Bytes4(address).value, 0, 0, 0);
    if (CHUNK * size_of(type) == 8)
        return uvec4(unpackUint2x32(Bytes8(address).value), 0, 0);
    return Bytes16(address).value;
}

void store_chunk(uint64_t address, uint type, uvec4 words) {
    if (CHUNK * size_of(type) == 4)
        Bytes4(address).value = words.x;
    else if (CHUNK * size_of(type) == 8)
        Bytes8(address).value = packUint2x32(words.xy);
    else
        Bytes16(address).value = words;
}

// The element that starts at `byte` of a chunk, from the word that holds that byte and the next.
uint64_t element_in(uint word, uint next_word, uint byte, uint type) {
    if (size_of(type) == 8)
        return packUint2x32(uvec2(word, next_word));
    return word >> byte % 4 * 8 & uint(all_bits(type));
}

// A narrow module can store 64-bit sums: its line's base, plus a raw word of IN_TYPE's sign.
uvec2 widening_bases[LINES];

uint64_t bits_to_store(uint i, uint type) {
#ifndef ACC_WIDE
    if (size_of(type) == 8)
        return packUint2x32(widening_bases[i / LINE_ITEMS]) + widen_word(raw_of(i), IN_TYPE);
#endif
    return raw_of(i);
}

// The bits of `raw` above the type's width must be zero.
uvec4 pack_chunk(uint line, uint chunk, uint type) {
    uvec4 words = uvec4(0);
    UNROLLED(index, CHUNK) {
        uint64_t bits = bits_to_store(line * LINE_ITEMS + chunk * CHUNK + index, type);
        uint byte = place_of(index) * size_of(type);
        words[byte / 4 % 4] |= uint(bits) << byte % 4 * 8;
        if (size_of(type) == 8)
            words[(byte / 4 + 1) % 4] = uint(bits >> 32);
    }
    return words;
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

// Whether a column's thread holds all of its items, and so can move them with no condition on each.
// Conditions keep few reads in flight. A thread's last line is the first to be absent.
bool holds_full_columns() {
    return ACROSS > 1 && item_exists(LINES - 1, LINE_ITEMS - 1);
}

// From one item's address to the next's. Adding is cheaper than multiplying by a column's stride.
uint64_t after_item(uint64_t address, uint item) {
    int64_t steps = int(item_position(item + 1) - item_position(item));
    return address + (REVERSE != 0 ? -steps : steps) * step_bytes;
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

// Unpacking comes after the choice of path, where it can merge with the elements' first use.
void load_narrow_rows(uint type, bool whole, uvec4 filler) {
    uvec4 words[LINES * CHUNKS];
    if (whole) {
        UNROLLED(i, LINES * CHUNKS) words[i] = load_whole_chunk(i / CHUNKS, i % CHUNKS, type, filler);
    } else if (subgroupAll(item_exists(LINES - 1, LINE_ITEMS - 1))) {
        UNROLLED(i, LINES * CHUNKS)
            words[i] = load_narrow_chunk(i / CHUNKS, i % CHUNKS, type, filler, true);
    } else {
        UNROLLED(i, LINES * CHUNKS)
            words[i] = load_narrow_chunk(i / CHUNKS, i % CHUNKS, type, filler, false);
    }
    UNROLLED(i, LINES * CHUNKS) unpack_chunk(i / CHUNKS, i % CHUNKS, type, words[i]);
}

// A thread's adjacent rows of 16-bit elements are whole vectors.
void load_adjacent_rows() {
    UNROLLED(vector, ITEMS / 8) {
        uvec4 words = Bytes16(first_address + 16 * vector).value;
        UNROLLED(i, 8) set_raw(8 * vector + i, words[i / 2] >> i % 2 * 16 & 0xffffu);
    }
}

void store_adjacent_rows() {
    UNROLLED(vector, ITEMS / 8) {
        uvec4 words = uvec4(0);
        UNROLLED(i, 8) words[i / 2] |= uint(raw_of(8 * vector + i)) << i % 2 * 16;
        Bytes16(first_address + 16 * vector).value = words;
    }
}

// Items that do not exist get the bits of `filler`.
void load_strided_tile(uint slot, uint type, u64vec3 strides, bits_t filler) {
    UNROLLED(i, ITEMS) set_raw(i, filler);
    bool whole = aim(slot, type, strides);
    if (size_of(type) < 4 && CHUNK * size_of(type) >= 4 && strides.y == 1) {
        load_narrow_rows(type, whole, chunk_of(filler, type));
    } else if (whole) {
        UNROLLED(i, LINES * CHUNKS) {
            uvec4 words = load_whole_chunk(i / CHUNKS, i % CHUNKS, type, chunk_of(filler, type));
            unpack_chunk(i / CHUNKS, i % CHUNKS, type, words);
        }
    } else if (adjacent) {
        load_adjacent_rows();
    } else if (holds_full_columns()) {
        load_elements(type, true);
    } else if (ACROSS == 1 || item_exists(0, 0)) {
        load_elements(type, false);
    }
}

void load_tile(uint slot, uint type, bits_t filler) {
    load_strided_tile(slot, type, dense_strides(), filler);
}

const uint STAGED_CHUNKS = CHUNK > 1 ? THREADS : 1u;
shared uvec4 staged[STAGED_CHUNKS];

// A cache absorbs scattered reads, but scattered writes run at less than half the speed. So the
// lanes trade elements until neighbouring lanes hold neighbouring ones.
void store_unaligned_chunk(uint line, uint chunk, uint type) {
    staged[thread_index()] = pack_chunk(line, chunk, type);
    subgroupBarrier();
    UNROLLED(turn, CHUNK) {
        uint index = turn * LANES + team_lane();
        uint holder = thread_index() - team_lane() + index / CHUNK;
        uint byte = place_of(index % CHUNK) * size_of(type);
        uint64_t bits =
            element_in(staged[holder][byte / 4], staged[holder][byte / 4 | 1], byte, type);
        int distance = int(item_position(chunk * CHUNK) + index - team_lane() * CHUNK);
        if (distance < reach[line])
            store_element(address_at(line, distance), type, bits);
    }
    subgroupBarrier();
}

void store_unaligned(uint chunk_of_all) {
    store_unaligned_chunk(chunk_of_all / CHUNKS, chunk_of_all % CHUNKS, OUT_TYPE);
}

void store_elements(bool all_exist) {
    UNROLLED(line, LINES) {
        uint64_t address = item_address(line, 0);
        UNROLLED(item, LINE_ITEMS) {
            if (all_exist || item_exists(line, item))
                store_element(address, OUT_TYPE, bits_to_store(line * LINE_ITEMS + item, OUT_TYPE));
            address = after_item(address, item);
        }
    }
}

// To JOB_OUT.
void store_tile() {
    bool whole = aim(JOB_OUT, OUT_TYPE, dense_strides());
    if (CHUNK == 1) {
        if (adjacent)
            store_adjacent_rows();
        else if (holds_full_columns())
            store_elements(true);
        else if (ACROSS == 1 || item_exists(0, 0))
            store_elements(false);
    } else if (subgroupAll(whole)) {
        UNROLLED(line, LINES) UNROLLED(chunk, CHUNKS) {
            if (item_exists(line, chunk * CHUNK))
                store_chunk(chunk_address(line, chunk), OUT_TYPE, pack_chunk(line, chunk, OUT_TYPE));
        }
    } else {
        CALL_SIXTEEN(store_unaligned, 0, LINES * CHUNKS);
    }
}
