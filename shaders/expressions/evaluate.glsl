// Computes a thread's ITEMS elements of an expression. The kernel defines these first:
//
//   position_of_item(item)    the item's position in the expression's result, in C order
//   wants_item(item)          false if the item need not be computed, or lies outside the result
//   set_computed(item, bits)  takes an item's value, which is arbitrary if it was not wanted
//   ADJACENT_ITEMS            a power of two; each group of so many items has adjacent positions
//
// A specialised kernel takes the items in batches. It starts all of a batch's reads, in vectors
// where it can, and then runs each instruction on the whole batch.

#include "shaders/expressions/code.glsl"
#include "shaders/expressions/operators.glsl"

#ifdef GENERAL
#define BATCH 1
#define RUN 1
#define SLOTS (MAX_SOURCES + MAX_INSTRUCTIONS)
#define EACH_IN_BATCH(i) const uint i = 0;
#else
const uint BATCH = ITEMS < MAX_BATCH ? ITEMS : MAX_BATCH;
const uint LONGEST_RUN = FIELD(HEADER, HEADER_RUN);
// A run is the adjacent items that are read together.
const uint RUN = ADJACENT_ITEMS < LONGEST_RUN ? ADJACENT_ITEMS : LONGEST_RUN;
const uint SLOTS = SOURCES + LENGTH;
#define EACH_IN_BATCH(i) UNROLLED(i, BATCH)
#endif

uint slot_low[SLOTS * BATCH], slot_high[SLOTS * BATCH];

uint64_t slot_value(uint slot, uint i) {
    return packUint2x32(uvec2(slot_low[slot * BATCH + i], slot_high[slot * BATCH + i]));
}

void set_slot(uint slot, uint i, uint64_t bits) {
    slot_low[slot * BATCH + i] = uint(bits);
    slot_high[slot * BATCH + i] = uint(bits >> 32);
}

#include "shaders/expressions/sources.glsl"

void execute(const uint index, const uint word) {
    const uint operator = word >> INSTRUCTION_OPERATOR;
    const uint a_type = TYPE_FIELD(word, INSTRUCTION_A_TYPE);
    const uint b_type = TYPE_FIELD(word, INSTRUCTION_B_TYPE);
    if (operator == OPERATOR_SCALAR) {
        uint64_t scalar = expression.scalars[FIELD(word, INSTRUCTION_A)] & all_bits(a_type);
        EACH_IN_BATCH(i) set_slot(SOURCES + index, i, scalar);
        return;
    }
    EACH_IN_BATCH(i) {
        uint64_t a = slot_value(FIELD(word, INSTRUCTION_A), i);
        uint64_t b = slot_value(FIELD(word, INSTRUCTION_B), i), result;
        if (operator == OPERATOR_SELECT)
            result = is_zero(a, a_type) ? slot_value(FIELD(word, INSTRUCTION_C), i) : b;
        else
            result = apply(operator, a, a_type, b, b_type);
        set_slot(SOURCES + index, i, result);
    }
}

void compute_batch(const uint batch) {
    read_sources(batch * BATCH);
    EACH_INSTRUCTION(execute);
    EACH_IN_BATCH(i) {
        if (batch * BATCH + i < ITEMS)
            set_computed(batch * BATCH + i, slot_value(FIELD(HEADER, HEADER_RESULT), i));
    }
}

// Call open_expression() first. `has_whole_runs` says that each run starts at a multiple of RUN,
// and is wanted whole or not at all.
void compute_items(bool has_whole_runs) {
    reads_runs = has_whole_runs && sources_are_aligned;
#ifdef GENERAL
    UNROLLED(item, ITEMS) {
        if (wants_item(item))
            compute_batch(item);
    }
#else
    CALL_EIGHT(compute_batch, 0, (ITEMS + BATCH - 1) / BATCH);
#endif
}
