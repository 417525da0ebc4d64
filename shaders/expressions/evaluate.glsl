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
// A thread of the largest workgroups has too few registers for a whole batch of many sources.
const uint LONGEST_BATCH =
    THREADS <= 512 || SOURCES <= 2 ? uint(MAX_BATCH) : SOURCES <= 4 ? 4u : 2u;
const uint BATCH = ITEMS < LONGEST_BATCH ? ITEMS : LONGEST_BATCH;
const uint LONGEST_RUN = FIELD(HEADER, HEADER_RUN) < LONGEST_BATCH ? FIELD(HEADER, HEADER_RUN)
                                                                   : LONGEST_BATCH;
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

// These give the rows of ROUTINES their operands, from an instruction's `word`, for item `i`.
#define OPERANDS                                                                                   \
    const uint operator = word >> INSTRUCTION_OPERATOR;                                            \
    const uint a_type = TYPE_FIELD(word, INSTRUCTION_A_TYPE);                                      \
    const uint b_type = TYPE_FIELD(word, INSTRUCTION_B_TYPE);                                      \
    const uint a_field = FIELD(word, INSTRUCTION_A);                                               \
    uint64_t a = slot_value(operator == OPERATOR_SCALAR ? 0 : a_field, i);                         \
    uint64_t b = slot_value(FIELD(word, INSTRUCTION_B), i)
#define third_operand() slot_value(FIELD(word, INSTRUCTION_C), i)
#define scalar_operand() expression.scalars[min(a_field, MAX_SCALARS - 1)]

#define IF_ROUTINE(first, last, form) if (key - (first + form) <= last - first)

#ifdef GENERAL
#define TRY_ROUTINE(unused, name, first, last, form, value)                                        \
    IF_ROUTINE(OPERATOR_##first, OPERATOR_##last, form) result = uint64_t(value);

void execute() {
    UNROLLED(index, LENGTH) {
        const uint word = expression.code[CODE_INSTRUCTIONS + index], i = 0;
        OPERANDS;
        const uint key = KEY(operator, a_type);
        uint64_t result = 0;
        ROUTINES(TRY_ROUTINE, 0)
        set_slot(SOURCES + index, i, result);
    }
}
#else
// Each instruction has a function, whose constants choose one routine. The daemon removes the other
// calls before the driver inlines them, so the time to build grows only with the code that runs.
//
// Each result passes through a mask that changes nothing. The compiler cannot know that, and so
// cannot merge one instruction's last step with the next one's first, which can change the bits.
uint64_t all_ones = expression.all_ones;
#define DEFINE_ROUTINE(unused, name, first, last, form, value)                                     \
    void run_##name(const uint index, const uint word) {                                           \
        EACH_IN_BATCH(i) {                                                                         \
            OPERANDS;                                                                              \
            set_slot(SOURCES + index, i, uint64_t(value) & all_ones);                              \
        }                                                                                          \
    }
#define TRY_ROUTINE(index, name, first, last, form, value)                                         \
    IF_ROUTINE(OPERATOR_##first, OPERATOR_##last, form) run_##name(index, word);
#define DEFINE_INSTRUCTION(index)                                                                  \
    void execute_##index() {                                                                       \
        const uint word = WORD_##index, operator = word >> INSTRUCTION_OPERATOR;                   \
        const uint key = KEY(operator, TYPE_FIELD(word, INSTRUCTION_A_TYPE));                      \
        ROUTINES(TRY_ROUTINE, index)                                                               \
    }
#define CALL_INSTRUCTION(index) if (index < LENGTH) execute_##index();

ROUTINES(DEFINE_ROUTINE, 0)
FOR_INSTRUCTIONS(DEFINE_INSTRUCTION)

void execute() {
    FOR_INSTRUCTIONS(CALL_INSTRUCTION)
}
#endif

void compute_batch(const uint batch) {
    read_sources(batch * BATCH);
    execute();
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
    CALL_EACH(compute_batch, (ITEMS + BATCH - 1) / BATCH);
#endif
}
