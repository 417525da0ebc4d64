#version 460
// Scans or reduces segments, in the pass that MODE names. An empty segment's min or max is
// job.scalar.
#extension GL_GOOGLE_include_directive : require
#include "lib/kernel.glsl"
#include "lib/element.glsl"
#include "lib/digits.glsl"
#include "lib/lanes.glsl"
#include "lib/combine.glsl"
#include "lib/terms.glsl"
#include "segments/table.glsl"
#include "segments/stretch.glsl"

layout(constant_id = ID_MEAN) const uint MEAN = 0;

// A state is an accumulator, and for the arg forms the winner's position after it.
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
const uint STATE_WORDS = VALUE_WORDS + (FINDS_INDEX ? 1u : 0u);

uvec4 no_terms() {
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

void load_turns(uint first, uint count) {
    uint64_t from = turns_from(JOB_IN, IN_TYPE, first);
    UNROLLED(item, ITEMS)
        hold(item, has_turn(item, count) ? load_element(turn_at(from, IN_TYPE, item), IN_TYPE) : 0);
}

#include "segments/carries.glsl"

void scan_elements() {
    find_stretch();
    uvec4 start =
        has_flag(JOB_INITIAL) ? STATE(to_acc(bits_t(job.scalar), INITIAL_TYPE), 0) : no_terms();
    uvec4 so_far = merged(start, fold_to_thread());
    bool exclusive = has_flag(JOB_EXCLUSIVE);
    uint element = earlier_elements;
    UNROLLED(item, ITEMS) {
        uvec4 after = with_item(so_far, item, element);
        if (!is_end(item))
            board[element++] = from_acc(VALUE(exclusive ? so_far : after), OUT_TYPE);
        so_far = is_end(item) ? start : after;
    }
    store_elements();
}

// From what the board has of a segment's fold: the winner's position, or a value of INITIAL_TYPE.
uint64_t result_of(bits_t folded, uint segment) {
    bool needs_offsets = OP == OP_MAX || MEAN != 0;
    uint start = needs_offsets ? offset_of(segment) : 0;
    uint length = needs_offsets ? offset_of(segment + 1) - start : 1;
#ifdef ACC_FLOAT
    real_t value = to_real(folded, ACC_TYPE);
#ifndef ACC_SCALED
    if (MEAN != 0)
        value = mean_of(value, length);
#endif
    return from_real(value, OUT_TYPE);
#else
    if (FINDS_INDEX)
        return length == 0 ? ~0ul : uint64_t(uint(folded) - start);
    return length == 0 ? job.scalar : folded;
#endif
}

void reduce_to_ends() {
    find_stretch();
    if (end_count == 0)
        return;
    uvec4 so_far = fold_to_thread();
    uint element = earlier_elements, end = earlier_ends;
    UNROLLED(item, ITEMS) {
        if (is_end(item))
            board[end++] =
                FINDS_INDEX ? so_far[VALUE_WORDS] : from_acc(VALUE(so_far), INITIAL_TYPE);
        so_far = is_end(item) ? no_terms() : with_item(so_far, item, element);
        element += uint(!is_end(item));
    }
    barrier();
    uint64_t to = job.address[JOB_OUT] + uint64_t(first_end) * size_of(OUT_TYPE);
    for (end = thread_index(); end < end_count; end += THREADS)
        store_element(to + end * size_of(OUT_TYPE), OUT_TYPE,
                      result_of(board[end], first_end + end));
}

void main() {
    if (group_is_idle())
        return;
    if (MODE == SEGMENT_TAILS)
        fold_tail();
    if (MODE == SEGMENT_CARRIES)
        scan_level();
    if (MODE == SEGMENT_ENDS)
        reduce_to_ends();
    if (MODE == SEGMENT_ELEMENTS)
        scan_elements();
}
