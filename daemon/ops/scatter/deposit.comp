// Puts args.rounds tiles of a scatter's updates into the tables of tables.glsl.
//
// Atomics on one address take turns, so a workgroup first gathers updates in a cache in shared
// memory, and empties that into the tables at the end. If the slots do not all fit, each entry of
// the cache goes to the first slot that asks for it, which is most likely a frequent one. The
// updates of the other slots go straight to the tables.
// Accumulators: u64
#define ACC_EMULATED // Conversions are in integers, so one module serves every type and device.
#include "shaders/lib/kernel.glsl"
#include "daemon/ops/scatter/updates.glsl"
#include "daemon/ops/scatter/tables.glsl"

PLAN_CONSTANT(MODE, ID_MODE, DEPOSIT_FIRST_WORDS);
PLAN_CONSTANT(ENTRIES, ID_ENTRIES, 1);
PLAN_POWER_OF_TWO(COPIES, ID_COPIES);
PLAN_CONSTANT(TAGGED, ID_TAGGED, 0);

// The cache has the tags, if any, and then a plane of [entry][copy] for a maximum or for each
// column, and one for each column's carries. A tag is one more than the entry's slot, or 0.
const uint CACHE_WORDS = THREADS * CACHE_WORDS_PER_THREAD;
shared uint cache[CACHE_WORDS];
DERIVED uint PLANE = ENTRIES * COPIES;
#define NO_SLOT (~0u)

layout(buffer_reference, scalar, buffer_reference_align = 4) coherent buffer ChangingWord {
    uint value;
};

uint slots[ITEMS], first_words[ITEMS];
BITS_ARRAY(value_low, value_high, value_of, set_value)
bool outside = false;

uint cell_of(uint entry, uint copy) {
    return TAGGED * ENTRIES + entry * COPIES + copy % COPIES;
}

// Finds this thread's cell for a slot, or returns false if the slot is not in the cache.
bool find_cell(uint slot, out uint cell) {
    uint entry = TAGGED != 0 ? (slot * 0x9e3779b9u >> 16) * ENTRIES >> 16 : slot;
    cell = cell_of(entry, gl_SubgroupInvocationID);
    if (TAGGED == 0 || slot == NO_SLOT)
        return slot != NO_SLOT;
    uint tag = cache[entry];
    if (tag == 0)
        tag = atomicCompSwap(cache[entry], 0, slot + 1);
    return tag == 0 || tag == slot + 1;
}

uint slot_of(uint entry) {
    return TAGGED != 0 ? cache[entry] - 1 : entry;
}

uint scale_of(uint64_t value) {
    return max(uint((value & top_bit(TERM_TYPE) - 1) >> fraction_bits(TERM_TYPE)), 1);
}

// Returns the word with which an update raises its slot's maximum.
uint word_of(uint update, uint64_t value, uint first_word) {
    if (FOLD == FOLD_ASSIGNING)
        return update + 1;
    if (FOLD == FOLD_ADDING)
        return scale_of(value);
    uvec2 rank = unpackUint2x32(rank_of(value));
    if (MODE == DEPOSIT_SECOND_WORDS)
        return rank.y == first_word ? rank.x : 0;
    return size_of(TERM_TYPE) == 8 ? rank.y : rank.x;
}

// Most words raise nothing, and a load is quicker than an atomic. Maxima only rise, so a stale load
// costs an atomic at worst.
void raise_in_table(uint slot, uint word) {
    uint64_t address = maximum_address(slot, uint(MODE == DEPOSIT_SECOND_WORDS));
    if (word > ChangingWord(address).value)
        atomicMax(ChangingWord(address).value, word);
}

// `known` is a word that the slot's maximum has already reached.
void raise(uint slot, uint word, uint known) {
    if (word <= known)
        return;
    uint cell;
    if (find_cell(slot, cell)) {
        if (word > cache[cell])
            atomicMax(cache[cell], word);
    } else if (TAGGED != 0 && slot != NO_SLOT) {
        raise_in_table(slot, word);
    }
}

void flush_maxima() {
    for (uint entry = thread_index(); entry < min(ENTRIES, slot_count); entry += THREADS) {
        uint word = 0;
        for (uint copy = 0; copy < COPIES; copy++)
            word = max(word, cache[cell_of(entry, entry + copy)]);
        raise_in_table(word != 0 ? slot_of(entry) : 0, word);
    }
}

// Cuts a float into limbs, in the fixed point of a slot whose greatest exponent field is `scale`.
uvec4 limbs_of(uint64_t value, uint scale) {
    uint own_scale = scale_of(value);
    uint64_t magnitude = value & top_bit(TERM_TYPE) - 1;
    bool negative = value >= top_bit(TERM_TYPE);
    uint64_t aligned = magnitude - (uint64_t(own_scale - 1) << fraction_bits(TERM_TYPE))
                       << 62 - fraction_bits(TERM_TYPE);
    uvec4 limbs = uvec4(0);
    [[unroll]] for (uint limb = 0; limb < MAX_COLUMNS - 1; limb++) {
        int shift = 63 - LIMB_BITS * int(LIMBS - limb) + int(scale - own_scale);
        uint bits = uint(aligned >> clamp(shift, 0, 63)) << clamp(-shift, 0, 31) & LIMB_MASK;
        limbs[limb] = negative ? 0 - bits : bits;
    }
    if (scale != infinite_scale())
        return limbs;
    bool special = own_scale == scale, nan = is_nan(value, TERM_TYPE);
    return uvec4(nan || special && !negative, nan || special && negative, 0, 0);
}

// Returns what an update adds to each column.
uvec4 amounts_of(uint64_t value, uint scale) {
    uvec4 amounts = is_float(TERM_TYPE) ? limbs_of(value, scale) : uvec4(uint(value), 0, 0, 0);
    return mix(amounts, uvec4(1), equal(uvec4(0, 1, 2, 3), uvec4(LIMBS)));
}

// Returns what a 64-bit number adds to the carries, when its low word is taken as signed.
uint upper_word(uint64_t number) {
    return uint(number + (1ul << 31) >> 32);
}

// Returns 1 or -1 if the addition overflows as one of signed numbers, and otherwise 0.
uint carry_of(uint before, uint amount) {
    uint after = before + amount;
    return int((before ^ after) & (amount ^ after)) < 0 ? uint(int(amount) >> 31 | 1) : 0;
}

void add_to_carries(uint slot, uint column, uint carry) {
    if (carry != 0 && has_carries(column))
        atomicAdd(Bytes4(carry_address(slot, column)).value, carry);
}

uint add_to_sums(uint slot, uint column, uint amount) {
    return atomicAdd(Bytes4(sum_address(slot, column)).value, amount);
}

uint pick(uvec4 words, uint which) {
    uvec2 pair = (which & 2) != 0 ? words.zw : words.xy;
    return (which & 1) != 0 ? pair.y : pair.x;
}

// Adds each invocation's amounts to its slot's record. A GPU serves the atomics of one instruction
// on one sector together, so RECORD neighbours take a column each, and their records in turn.
void add_to_records(uint slot, uvec4 amounts) {
    uint column = gl_SubgroupInvocationID % RECORD;
    uvec4 received = uvec4(0), befores = uvec4(0), owners = uvec4(NO_SLOT), mine = uvec4(0);
    [[unroll]] for (uint distance = 0; distance < MAX_COLUMNS; distance++) {
        if (distance < RECORD)
            received[distance] = subgroupShuffleXor(pick(amounts, column ^ distance), distance);
    }
    [[unroll]] for (uint turn = 0; turn < MAX_COLUMNS; turn++) {
        if (turn < RECORD) {
            owners[turn] = subgroupShuffle(slot, gl_SubgroupInvocationID - column + turn);
            if (owners[turn] != NO_SLOT && column < COLUMNS) {
                mine[turn] = pick(received, column ^ turn);
                befores[turn] = add_to_sums(owners[turn], column, mine[turn]);
            }
        }
    }
    [[unroll]] for (uint turn = 0; turn < MAX_COLUMNS; turn++)
        add_to_carries(owners[turn], column, carry_of(befores[turn], mine[turn]));
}

void add_to_cell(uint cell, uvec4 amounts, uint upper) {
    uvec4 befores = uvec4(0);
    [[unroll]] for (uint column = 0; column < MAX_COLUMNS; column++) {
        if (column < COLUMNS)
            befores[column] = atomicAdd(cache[cell + column * PLANE], amounts[column]);
    }
    [[unroll]] for (uint column = 0; column < MAX_COLUMNS - 1; column++) {
        uint carry = upper + carry_of(befores[column], amounts[column]);
        if (has_carries(column) && carry != 0)
            atomicAdd(cache[cell + (COLUMNS + column) * PLANE], carry);
    }
}

// Every invocation of a subgroup must call this.
void add(uint slot, uint64_t value, uint scale) {
    uvec4 amounts = amounts_of(value, scale);
    uint cell, upper = is_float(TERM_TYPE) ? 0 : upper_word(value);
    if (find_cell(slot, cell)) {
        add_to_cell(cell, amounts, upper);
        slot = NO_SLOT;
    }
    if (TAGGED != 0 && subgroupAny(slot != NO_SLOT)) {
        add_to_records(slot, amounts);
        add_to_carries(slot, 0, slot != NO_SLOT ? upper : 0);
    }
}

void flush_sums() {
    for (uint i = thread_index(); i < min(ENTRIES, slot_count) * COLUMNS; i += THREADS) {
        uint entry = i / COLUMNS, column = i - entry * COLUMNS;
        uint64_t total = 0;
        for (uint copy = 0; copy < COPIES; copy++) {
            uint cell = cell_of(entry, i + copy) + column * PLANE;
            total += uint64_t(int64_t(int(cache[cell])));
            if (has_carries(column))
                total += uint64_t(cache[cell + COLUMNS * PLANE]) << 32;
        }
        if (total != 0) {
            uint slot = slot_of(entry), before = add_to_sums(slot, column, uint(total));
            add_to_carries(slot, column, upper_word(total) + carry_of(before, uint(total)));
        }
    }
}

// Loads a tile's updates. Those past the end, and those with a bad index, get no slot.
void load_updates(uint first, uint last) {
    uvec2 indices[ITEMS];
    UNROLLED(item, ITEMS) {
        u64vec2 offsets = offsets_of(min(first + item_position(item), last));
        indices[item] = unpackUint2x32(load_index(offsets));
        set_value(item, load_value(offsets));
    }
    // Loaded here, all items' first maxima are on their way at once.
    bool needs_first_word = MODE == DEPOSIT_SUMS ? LIMBS != 0 && is_float(TERM_TYPE)
                                                 : MODE == DEPOSIT_SECOND_WORDS || TAGGED != 0;
    UNROLLED(item, ITEMS) {
        uint update = first + item_position(item);
        uint64_t target;
        bool inside = find_target(update, packUint2x32(indices[item]), target);
        outside = outside || !inside;
        inside = inside && update <= last;
        slots[item] = inside ? uint(target) : NO_SLOT;
        uint64_t address = maximum_address(inside && needs_first_word ? uint(target) : 0, 0);
        first_words[item] = needs_first_word ? Bytes4(address).value : 0;
    }
}

void deposit(uint first, uint item) {
    uint64_t value = convert(value_of(item), VALUE_TYPE, TERM_TYPE);
    if (MODE == DEPOSIT_SUMS)
        add(slots[item], value, first_words[item]);
    else
        raise(slots[item], word_of(first + item_position(item), value, first_words[item]),
              MODE == DEPOSIT_FIRST_WORDS ? first_words[item] : 0);
}

void main() {
    if (group_is_idle())
        return;
    find_updates();
    find_tables();
    for (uint word = thread_index(); word < CACHE_WORDS; word += THREADS)
        cache[word] = 0;
    barrier();

    uint last = uint(args.extent) - 1, tiles = last / TILE + 1, rounds = args.rounds;
    uint first_tile = group_index() * rounds, end_tile = min(first_tile + rounds, tiles);
    for (uint tile = first_tile; tile < end_tile; tile++) {
        // First words go from the last tile back, so that few assignments raise a maximum.
        uint first = (MODE == DEPOSIT_FIRST_WORDS ? tiles - 1 - tile : tile) * TILE;
        load_updates(first, last);
        UNROLLED(item, ITEMS) deposit(first, item);
    }
    if (subgroupAny(outside) && subgroupElect())
        fail_job(FAULT_OUTSIDE_AXIS);
    barrier();
    if (MODE == DEPOSIT_SUMS)
        flush_sums();
    else
        flush_maxima();
}
