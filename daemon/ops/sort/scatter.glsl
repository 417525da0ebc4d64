// The end of a radix pass: writes a ranked tile's keys and payload to their places in the row.

// For each digit, this is what to add to a position in the sorted tile to get one in the row.
shared uint moves[DIGITS];

uint payload_low[ITEMS], payload_high[ITEMS];

void load_tile_payload(row_tile here) {
    uint64_t from = items_from(ARG_PAYLOAD_IN, PAYLOAD_TYPE, here.first);
    UNROLLED(item, ITEMS) {
        uvec2 words = uvec2(0);
        if (PAYLOAD_TYPE == TYPE_NONE || item_exists(item, here.filled))
            words = load_payload(item_at(from, PAYLOAD_TYPE, item),
                                 here.tile * TILE + item_position(item));
        payload_low[item] = words.x;
        payload_high[item] = words.y;
    }
}

// Writes the keys that land in the row's first `kept` places. scatter_keys_to_shared() must have
// run, and `moves` must be set.
void scatter(digit_field digit, uint64_t row_first, uint kept) {
    gather_sorted_keys();

    // The padding keys sort last of all, and so land past the row's end.
    uint keys_kept = has_array(ARG_OUT) ? kept : 0;
    uint64_t to = array_from(ARG_OUT, IN_TYPE, row_first);
    uint places[ITEMS];
    UNROLLED(item, ITEMS) {
        places[item] = moves[digit_of(key_of(item), digit)] + item_position(item);
        if (places[item] < keys_kept)
            store_element(element_at(to, IN_TYPE, places[item]), IN_TYPE, key_of(item));
    }
    if (!HAS_PAYLOAD)
        return;
    to = array_from(ARG_PAYLOAD_OUT, OUT_TYPE, row_first);
    reorder(payload_low);
    if (size_of(PAYLOAD_TYPE) == 8)
        reorder(payload_high);
    UNROLLED(item, ITEMS) {
        if (places[item] < kept)
            store_payload(element_at(to, OUT_TYPE, places[item]),
                          uvec2(payload_low[item], payload_high[item]));
    }
}
