// One pass of a radix sort: a workgroup ranks its tile by one digit, and scatters the keys and
// their payload. With PASS_CARRIED, the scatter offsets come from a scan of the tiles' histograms.
// With decoupled look-back, the first tile of a row derives them from the row's histogram at
// ARG_COUNTS, and each later tile from its predecessors.
// Accumulators: u32 u64
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/sort/rank.glsl"
#include "daemon/ops/sort/scatter.glsl"
#include "daemon/ops/sort/look_back.glsl"

uint row_starts[OWNED];

void start_row(uint row) {
    uint64_t from = array_from(ARG_COUNTS, TYPE_U32, uint64_t(row) * DIGITS * size_of(IN_TYPE));
    uint counts[OWNED];
    UNROLLED(which, OWNED) {
        uint entry = owned_digit(which) % DIGITS * size_of(IN_TYPE) + args.sweep;
        counts[which] = Bytes4(element_at(from, TYPE_U32, entry)).value;
    }
    uint start = exclusive_digit_sum(counts);
    UNROLLED(which, OWNED) {
        row_starts[which] = start;
        start += counts[which];
    }
}

void publish_counts(uint tile) {
    UNROLLED(which, OWNED) {
        publish(owned_digit(which), tile == 0 ? COMPLETE : 0,
                row_starts[which] + digit_counts[which]);
    }
}

void find_moves(uint tile) {
    UNROLLED(which, OWNED) {
        uint digit = owned_digit(which), start = row_starts[which];
        if (PASS == PASS_CARRIED) {
            start = state_of(group_index(), digit).value;
        } else if (tile != 0) {
            start = look_back(tile, digit);
            publish(digit, COMPLETE, start + digit_counts[which]);
        }
        moves[digit] = start - digit_starts[which];
    }
}

void main() {
    if (group_is_idle())
        return;
    row_tile here = find_row_tile(TILE);
    load_keys(here.first, here.filled);
    UNROLLED(which, OWNED) row_starts[which] = 0;
    if (PASS == PASS_LOOK_BACK && here.tile == 0)
        start_row(here.row);

    digit_field digit = digit_at(args.low_bit);
    UNROLLED(item, ITEMS) digits[item] = digit_of(key_of(item), digit);
    count_digits();
    if (PASS == PASS_LOOK_BACK && owns_digits())
        publish_counts(here.tile);
    if (HAS_PAYLOAD)
        load_tile_payload(here);
    start_digits();
    rank_items();
    scatter_keys_to_shared();
    // After a look-back has timed out, scratch may hold other jobs' bytes, so nothing is written.
    uint kept = PASS == PASS_LOOK_BACK && follows_fault() ? 0 : args.kept;
    if (owns_digits())
        find_moves(here.tile);
    scatter(digit, uint64_t(here.row) * kept, kept);
}
