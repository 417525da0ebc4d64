#include "daemon/gpu/prune.h"

#include <stdlib.h>
#include <string.h>

/* These numbers are from the SPIR-V specification. */
enum { HEADER_WORDS = 5, BOUND_WORD = 3, COUNT_SHIFT = 16, SPEC_ID = 1 };
enum opcode {
    UNDEF = 1,
    TYPE_VOID = 19,
    TYPE_POINTER = 32,
    CONSTANT = 43,
    SPEC_CONSTANT_COMPOSITE = 51,
    SPEC_CONSTANT_OP = 52,
    FUNCTION = 54,
    FUNCTION_CALL = 57,
    DECORATE = 71,
    COMPOSITE_EXTRACT = 81,
    I_ADD = 128,
    I_SUB = 130,
    I_MUL = 132,
    U_DIV = 134,
    LOGICAL_OR = 166,
    LOGICAL_AND = 167,
    SELECT = 169,
    I_EQUAL = 170,
    I_NOT_EQUAL = 171,
    U_GREATER_THAN = 172,
    U_LESS_THAN = 176,
    U_LESS_THAN_EQUAL = 178,
    SHIFT_RIGHT_LOGICAL = 194,
    BITWISE_AND = 199,
    LABEL = 248,
    BRANCH = 249,
    BRANCH_CONDITIONAL = 250,
    SWITCH = 251,
};

/* What is known of one SPIR-V id. A branch on an unknown value keeps the calls on both sides. */
struct fact {
    uint32_t value; /* a 32-bit or boolean constant, or a composite's first part */
    bool has_value, is_void, is_pointer, is_reached;
};

static uint32_t length_of(const uint32_t *instruction) {
    return instruction[0] >> COUNT_SHIFT;
}

static uint32_t opcode_of(const uint32_t *instruction) {
    return instruction[0] & ((1U << COUNT_SHIFT) - 1);
}

#define EACH_INSTRUCTION(at, shader)                                                               \
    for (const uint32_t *at = (shader)->words + HEADER_WORDS; /* NOLINT: a name */                 \
         (at) < (shader)->words + (shader)->size / sizeof(uint32_t); (at) += length_of(at))

static struct fact known(uint32_t value) {
    return (struct fact){.value = value, .has_value = true};
}

static struct fact evaluate_binary(uint32_t opcode, uint32_t a, uint32_t b) {
    switch (opcode) {
    case I_ADD:
        return known(a + b);
    case I_SUB:
        return known(a - b);
    case I_MUL:
        return known(a * b);
    case U_DIV:
        return b ? known(a / b) : (struct fact){0};
    case LOGICAL_OR:
        return known(a || b);
    case LOGICAL_AND:
        return known(a && b);
    case I_EQUAL:
        return known(a == b);
    case I_NOT_EQUAL:
        return known(a != b);
    case U_GREATER_THAN:
        return known(a > b);
    case U_LESS_THAN:
        return known(a < b);
    case U_LESS_THAN_EQUAL:
        return known(a <= b);
    case SHIFT_RIGHT_LOGICAL:
        return b < 32 ? known(a >> b) : (struct fact){0};
    case BITWISE_AND:
        return known(a & b);
    default:
        return (struct fact){0};
    }
}

/* Evaluates an OpSpecConstantOp. The shaders' only composite is the workgroup's size. */
static struct fact evaluate(const struct fact *facts, uint32_t opcode, const uint32_t *operands,
                            uint32_t count) {
    struct fact first = facts[operands[0]];
    if (!first.has_value)
        return first;
    if (opcode == SELECT)
        return facts[operands[first.value ? 1 : 2]];
    if (opcode == COMPOSITE_EXTRACT)
        return operands[1] == 0 ? first : (struct fact){0};
    if (count != 2 || !facts[operands[1]].has_value)
        return (struct fact){0};
    return evaluate_binary(opcode, first.value, facts[operands[1]].value);
}

static void learn_constants(const struct kernel *kernel, struct fact *facts) {
    EACH_INSTRUCTION(at, kernel->shader) {
        uint32_t opcode = opcode_of(at);
        if (opcode == DECORATE && at[2] == SPEC_ID)
            facts[at[1]] = known(kernel->constants[at[3]]);
        else if (opcode == TYPE_VOID)
            facts[at[1]].is_void = true;
        else if (opcode == TYPE_POINTER)
            facts[at[1]].is_pointer = true;
        else if (opcode == CONSTANT && length_of(at) == 4)
            facts[at[2]] = known(at[3]);
        else if (opcode == SPEC_CONSTANT_COMPOSITE)
            facts[at[2]] = facts[at[3]];
        else if (opcode == SPEC_CONSTANT_OP)
            facts[at[2]] = evaluate(facts, at[3], at + 4, length_of(at) - 4);
    }
}

/* Marks a block as reached, and returns true if it was not before. */
static bool reach(struct fact *facts, uint32_t label) {
    bool is_new = !facts[label].is_reached;
    facts[label].is_reached = true;
    return is_new;
}

static bool follow_branch(struct fact *facts, const uint32_t *at) {
    bool grew = false;
    if (opcode_of(at) == BRANCH)
        return reach(facts, at[1]);
    if (opcode_of(at) == SWITCH) { /* The default's label, then 32-bit values with their labels. */
        for (uint32_t word = 2; word < length_of(at); word += 2)
            grew |= reach(facts, at[word]);
    } else if (opcode_of(at) == BRANCH_CONDITIONAL) {
        struct fact condition = facts[at[1]];
        grew |= (!condition.has_value || condition.value) && reach(facts, at[2]);
        grew |= (!condition.has_value || !condition.value) && reach(facts, at[3]);
    }
    return grew;
}

/* Makes one pass over the shader, and returns true if it found more blocks that can run. */
static bool follow_branches(const struct shader *shader, struct fact *facts) {
    bool grew = false, is_entry = false, runs = false;
    EACH_INSTRUCTION(at, shader) {
        if (opcode_of(at) == FUNCTION) {
            is_entry = true;
        } else if (opcode_of(at) == LABEL) {
            runs = is_entry || facts[at[1]].is_reached;
            facts[at[1]].is_reached = runs;
            is_entry = false;
        } else if (runs) {
            grew |= follow_branch(facts, at);
        }
    }
    return grew;
}

/* Copies the shader without the calls in blocks that cannot run. The blocks stay, so the control
 * flow remains valid. A dropped call's result becomes undefined. A call that returns a pointer
 * stays, since Mesa refuses an undefined pointer. */
static size_t copy_live_calls(const struct shader *shader, const struct fact *facts,
                              uint32_t *words) {
    memcpy(words, shader->words, HEADER_WORDS * sizeof *words);
    size_t count = HEADER_WORDS;
    bool runs = true;
    EACH_INSTRUCTION(at, shader) {
        if (opcode_of(at) == LABEL)
            runs = facts[at[1]].is_reached;
        if (runs || opcode_of(at) != FUNCTION_CALL || facts[at[1]].is_pointer) {
            memcpy(words + count, at, length_of(at) * sizeof *words);
            count += length_of(at);
        } else if (!facts[at[1]].is_void) {
            words[count++] = 3 << COUNT_SHIFT | UNDEF;
            words[count++] = at[1];
            words[count++] = at[2];
        }
    }
    return count * sizeof *words;
}

uint32_t *prune_calls(const struct kernel *kernel, size_t *size) {
    const struct shader *shader = kernel->shader;
    struct fact *facts = calloc(shader->words[BOUND_WORD], sizeof *facts);
    uint32_t *words = facts ? malloc(shader->size) : NULL;
    if (words) {
        learn_constants(kernel, facts);
        while (follow_branches(shader, facts))
            continue;
        *size = copy_live_calls(shader, facts, words);
    }
    free(facts);
    return words;
}
