// Finds each query's insertion point in its sorted row, by binary search. Every search takes the
// same number of steps, so a thread has a read in flight for each of its items.
// Accumulators: u32 u64 f64 emulated
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/searchsorted/args.h"
#include "shaders/lib/broadcast.glsl"
#include "shaders/numbers/compare.glsl"

BITS_ARRAY(query_low, query_high, query_of, set_query)
BITS_ARRAY(key_low, key_high, key_of, set_key)

void main() {
    if (group_is_idle())
        return;
    find_inputs();
    uvec2 rows[ITEMS];
    uint passed[ITEMS];
    UNROLLED(item, ITEMS) {
        u64vec2 addresses = addresses_of(item);
        rows[item] = unpackUint2x32(addresses.x);
        set_query(item, load_element(addresses.y, SECOND_TYPE));
        passed[item] = 0;
    }
    uint64_t step_bytes = args.SORTED_STRIDE * size_of(IN_TYPE);
    bool right = has_flag(FLAG_RIGHT);
    for (uint left = uint(args.SORTED_LENGTH); left > 0; left /= 2) {
        UNROLLED(item, ITEMS) {
            uint64_t address = packUint2x32(rows[item]) + (passed[item] + left / 2) * step_bytes;
            set_key(item, load_element(address, IN_TYPE));
        }
        UNROLLED(item, ITEMS) {
            comparable key = comparable_of(key_of(item), IN_TYPE);
            comparable query = comparable_of(query_of(item), SECOND_TYPE);
            passed[item] +=
                (right ? !precedes(query, key) : precedes(key, query)) ? left - left / 2 : 0;
        }
    }
    UNROLLED(item, ITEMS) set_result(item, passed[item]);
    store_results();
}
