// Loads and stores the payload that moves with each key: a value of PAYLOAD_TYPE or, if that is
// none, the key's position in its row. It is stored as OUT_TYPE. Both types are unsigned integers.

PLAN_CONSTANT(PAYLOAD_TYPE, ID_PAYLOAD_TYPE, TYPE_NONE);
DERIVED bool HAS_PAYLOAD = OUT_TYPE != TYPE_NONE;

uvec2 load_payload(uint64_t address, uint position) {
    if (PAYLOAD_TYPE == TYPE_NONE)
        return uvec2(position, 0);
    if (size_of(PAYLOAD_TYPE) == 8)
        return unpackUint2x32(Bytes8(address).value);
    return uvec2(load_element(address, PAYLOAD_TYPE), 0);
}

void store_payload(uint64_t address, uvec2 words) {
    if (size_of(OUT_TYPE) == 8)
        Bytes8(address).value = packUint2x32(words);
    else
        store_element(address, OUT_TYPE, words.x);
}
