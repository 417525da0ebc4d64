// Vector accesses. A chunk is CHUNK neighbouring elements that take 4, 8 or 16 aligned bytes.

uvec4 read_chunk(uint64_t address, uint type) {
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

// Extracts the element at `byte` of a chunk, given the word that holds that byte and the next word.
uint64_t element_in(uint word, uint next_word, uint byte, uint type) {
    if (size_of(type) == 8)
        return packUint2x32(uvec2(word, next_word));
    return word >> byte % 4 * 8 & uint(all_bits(type));
}

bits_t element_of(uvec4 words, uint index, uint type) {
    uint byte = index * size_of(type);
    return bits_t(element_in(words[byte / 4 % 4], words[(byte / 4 + 1) % 4], byte, type));
}

// Inserts an element. Its place in `words`, and its own bits above the type's width, must be zero.
void put_element(inout uvec4 words, uint byte, uint type, uint64_t bits) {
    words[byte / 4 % 4] |= uint(bits) << byte % 4 * 8;
    if (size_of(type) == 8)
        words[(byte / 4 + 1) % 4] = uint(bits >> 32);
}
