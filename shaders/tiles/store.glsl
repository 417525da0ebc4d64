// Stores a tile from raw_of() to ARG_OUT. store_tile() picks the widest accesses that it can.

// A 32-bit module stores a 64-bit sum as its line's base, plus a word with IN_TYPE's sign.
uvec2 widening_bases[LINE_SLOTS];

uint64_t bits_to_store(uint i, uint type) {
#ifndef ACC_WIDE
    if (size_of(type) == 8)
        return packUint2x32(widening_bases[i / LINE_ITEMS]) + widen_word(uint(raw_of(i)), IN_TYPE);
#endif
    return raw_of(i);
}

// Packs a chunk's elements into words. Their bits above the type's width must be zero.
uvec4 pack_chunk(uint line, uint chunk, uint type) {
    uvec4 words = uvec4(0);
    UNROLLED(index, CHUNK) {
        uint64_t bits = bits_to_store(line * LINE_ITEMS + chunk * CHUNK + index, type);
        put_element(words, place_of(index) * size_of(type), type, bits);
    }
    return words;
}

void store_elements(bool all_exist) {
    UNROLLED(line, LINES) {
        uint64_t address = item_address(line, 0);
        UNROLLED(item, LINE_ITEMS) {
            if (all_exist || item_exists(line, item))
                store_element(address, OUT_TYPE, bits_to_store(line * LINE_ITEMS + item, OUT_TYPE));
            address = after_item(address, item, step_bytes);
        }
    }
}

#ifdef GENERAL
void store_tile() {
    if (!locate_tile(ARG_OUT, OUT_TYPE, dense_strides())) {
        store_elements(false);
        return;
    }
    UNROLLED(line, LINES) UNROLLED(chunk, CHUNKS) {
        if (item_exists(line, chunk * CHUNK))
            store_chunk(chunk_address(line, chunk), OUT_TYPE, pack_chunk(line, chunk, OUT_TYPE));
    }
}
#else
uvec4 words_to_store(uint line, uint chunk) {
    if (is_held_as_words(OUT_TYPE))
        return held_words(line * CHUNKS + chunk);
    return pack_chunk(line, chunk, OUT_TYPE);
}

void store_adjacent_rows() {
    UNROLLED(vector, ADJACENT * ITEMS / 8) {
        uvec4 words = uvec4(0);
        UNROLLED(i, 8) words[i / 2] |= uint(raw_of(8 * vector + i)) << i % 2 * 16;
        Bytes16(first_address + 16 * vector).value = words;
    }
}

const uint STAGED_CHUNKS = CHUNK > 1 ? THREADS : 1u;
shared uvec4 staged[STAGED_CHUNKS];

// A cache absorbs scattered reads, but scattered writes run at less than half the speed. So the
// elements pass through shared memory, and neighbouring threads write neighbouring ones.
void store_unaligned_chunk(uint line, uint chunk, uint type) {
    staged[thread_index()] = words_to_store(line, chunk);
    sync_subgroup();
    UNROLLED(turn, CHUNK) {
        uint index = turn * PART_SIZE + part_rank();
        uint holder = thread_index() - part_rank() + index / CHUNK;
        uint byte = place_of(index % CHUNK) * size_of(type);
        uint64_t bits =
            element_in(staged[holder][byte / 4], staged[holder][byte / 4 | 1], byte, type);
        int distance = int(item_position(chunk * CHUNK) + index - part_rank() * CHUNK);
        if (distance < remaining[line])
            store_element(address_at(line, distance), type, bits);
    }
    sync_subgroup();
}

void store_unaligned(uint chunk_of_all) {
    store_unaligned_chunk(chunk_of_all / CHUNKS, chunk_of_all % CHUNKS, OUT_TYPE);
}

void store_tile() {
    // Packing comes before the choice of path, where it can merge with the elements' last step.
    if (is_held_as_words(OUT_TYPE))
        UNROLLED(i, LINES * CHUNKS)
            hold_words(i, pack_chunk(i / CHUNKS, i % CHUNKS, OUT_TYPE));
    bool whole = locate_tile(ARG_OUT, OUT_TYPE, dense_strides());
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
                store_chunk(chunk_address(line, chunk), OUT_TYPE, words_to_store(line, chunk));
        }
    } else {
        CALL_SIXTEEN(store_unaligned, 0, LINES * CHUNKS);
    }
}
#endif
