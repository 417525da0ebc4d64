// A segmented scan or reduction, by the passes of carries.glsl. A subgroup scans its slice row by
// row with shuffles, and a ballot of the segment ends tells each invocation where its fold starts.
// Accumulators: u32 u64 f32 f64 emulated scaled32 scaled64
#include "shaders/lib/kernel.glsl"
#include "shaders/lib/ballot.glsl"
#include "shaders/folds/combine.glsl"
#include "shaders/folds/span.glsl"
#include "shaders/folds/terms.glsl"
#include "shaders/segments/slice.glsl"

PLAN_CONSTANT(MEAN, ID_MEAN, 0);

// A state is an accumulator, followed for argmin and argmax by the winner's position.
#if defined(ACC_SCALED)
const uint VALUE_WORDS = 3;
#define VALUE(state) (state).xyz
#define STATE(value, position) uvec4(value, 0)
#elif defined(ACC_WIDE)
const uint VALUE_WORDS = 2;
#define VALUE(state) JOINED((state).xy)
#define STATE(value, position) uvec4(WORDS(value), position, 0)
#else
const uint VALUE_WORDS = 1;
#define VALUE(state) JOINED(uvec2((state).x, 0))
#define STATE(value, position) uvec4(WORDS(value).x, position, 0, 0)
#endif
DERIVED uint STATE_WORDS = VALUE_WORDS + (FINDS_INDEX ? 1u : 0u);

uvec4 identity_state() {
    return STATE(identity(OP), ~0u);
}

uvec4 term_of(bits_t bits, uint position) {
    return STATE(to_acc(bits, IN_TYPE), position);
}

uvec4 merged(uvec4 a, uvec4 b) {
#ifndef ACC_FLOAT
    if (FINDS_INDEX)
        return (VALUE(a) == VALUE(b) ? a[VALUE_WORDS] < b[VALUE_WORDS] : VALUE(a) > VALUE(b)) ? a
                                                                                              : b;
#endif
    return STATE(combine(OP, VALUE(a), VALUE(b)), 0);
}

bits_t load_term(uint64_t elements, uint index, bool exists) {
    return exists ? load_element(element_at(elements, IN_TYPE, index), IN_TYPE) : 0;
}

#include "shaders/segments/carries.glsl"

#ifdef MONOTONIC_SUM
bool passes(acc_t sum, acc_t limit, bool rising) {
    return mix(is_less(sum, limit), is_less(limit, sum), rising);
}

// Keeps a running sum in order between slices. The tails were added in another order than the
// scan's, so the slice's scan may not have ended on `next`, the next slice's carry. The results
// take that value from the tail's last nonzero element on, and wherever they passed it in the run
// of one sign that leads there. Each thread goes back over the results that it wrote itself.
void end_on(acc_t next, acc_t initial, uint64_t results, bool exclusive) {
    if (!is_less(next, VALUE(carry)) && !is_less(VALUE(carry), next))
        return;
    Tail tail = tail_at(ARG_TAILS, slice_index());
    uvec2 ends = uvec2(tail.positive_end, tail.negative_end);
    uint shift = exclusive ? 0 : 1;
    ivec2 starts = ivec2(max(ends, tail.start + shift) - shift);
    bool rising = ends.x > ends.y;
    int flat_start = max(starts.x, starts.y);
    int run_start = passes(VALUE(carry), next, rising) ? min(starts.x, starts.y) : flat_start;

    bits_t bits = from_acc(combine(OP_SUM, initial, next), OUT_TYPE);
    acc_t limit = to_acc(bits, OUT_TYPE);
    uint last = element_count - 1;
    int index = int(last - (last + end_count - gl_SubgroupInvocationID) % SUBGROUP);
    for (; index >= run_start; index -= int(SUBGROUP)) {
        uint64_t address = element_at(results, OUT_TYPE, index);
        if (index < flat_start &&
            !passes(to_acc(load_element(address, OUT_TYPE), OUT_TYPE), limit, rising))
            break;
        store_element(address, OUT_TYPE, bits);
    }
}
#endif

void scan_elements() {
    if (!find_slice())
        return;
    uvec4 start = has_flag(FLAG_INITIAL)
                      ? STATE(to_acc(bits_t(args.INITIAL_VALUE), INITIAL_TYPE), 0)
                      : identity_state();
    bool exclusive = has_flag(FLAG_EXCLUSIVE);
    uint64_t elements = elements_in(ARG_IN, IN_TYPE), results = elements_in(ARG_OUT, OUT_TYPE);
#ifdef MONOTONIC_SUM
    // Odd invocations fetch the next slice's carry, so that it takes no wait of its own.
    uvec4 carries =
        carry_into(min(slice_index() + gl_SubgroupInvocationID % 2, args.SLICE_COUNT - 1));
    carry = shuffle_state(carries, 0);
#else
    carry = carry_into(slice_index());
#endif
    for (; has_more_elements(); next_rows()) {
        load_rows(elements);
        UNROLLED(row, ITEMS) {
            uvec4 state = merged(start, fold_row(row, exclusive));
            if (has_element(row))
                store_element(element_at(results, OUT_TYPE, element_of(row)), OUT_TYPE,
                              from_acc(VALUE(state), OUT_TYPE));
        }
    }
#ifdef MONOTONIC_SUM
    uvec4 next = shuffle_state(carries, 1);
    if (slice_index() + 1 < args.SLICE_COUNT)
        end_on(VALUE(next), VALUE(start), results, exclusive);
#endif
}

uint64_t result_of(uvec4 state, uint segment) {
    if (OP != OP_MAX && MEAN == 0)
        return from_acc(VALUE(state), OUT_TYPE);
    uint64_t offsets = args.address[ARG_OFFSETS] + uint64_t(segment) * 4;
    uint start = Bytes4(offsets).value, length = Bytes4(offsets + 4).value - start;
#if defined(ACC_SCALED)
    return 0;
#elif defined(ACC_FLOAT)
    return from_acc(mean_of(VALUE(state), length), OUT_TYPE);
#else
    if (FINDS_INDEX)
        return length == 0 ? ~0ul : uint64_t(state[VALUE_WORDS] - start);
    return length == 0 ? args.EMPTY_RESULT : from_acc(VALUE(state), OUT_TYPE);
#endif
}

void write_segment(uint64_t results, uint segment, uvec4 state) {
    store_element(results + uint64_t(segment) * size_of(OUT_TYPE), OUT_TYPE,
                  result_of(state, segment));
}

void main() {
    if (group_is_idle())
        return;
    if (MODE == SEGMENT_TAILS)
        fold_tail();
    if (MODE == SEGMENT_CARRIES)
        scan_level();
    if (MODE == SEGMENT_ENDS)
        fold_to_ends();
    if (MODE == SEGMENT_HEADS)
        complete_head();
    if (MODE == SEGMENT_ELEMENTS)
        scan_elements();
}
