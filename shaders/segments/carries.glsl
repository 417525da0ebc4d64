// The passes of a segmented fold, and the carry that a segment brings into a slice.
//
// A slice's tail is the fold of its elements after its last segment end. SEGMENT_TAILS computes the
// tails. SEGMENT_CARRIES scans them, THREADS to a workgroup, and leaves each workgroup's total in a
// further level for the next such pass. SEGMENT_ELEMENTS then scans each slice from its carry. No
// workgroup waits for another, and only the offsets decide the order of the fold.
//
// A reduction reads its elements once: SEGMENT_ENDS writes the results and the tails, and takes no
// carry. So the first segment to end in a slice has only its head, which SEGMENT_HEADS completes.
//
// The includer keeps a fold's state in the first STATE_WORDS of a uvec4. It defines
// identity_state(), term_of() and merged() on that state, and write_segment() to store a result.

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Tail {
    uvec4 state;
    uint closed; // A segment ends before these terms, so nothing earlier belongs with them.
    // These count the slice's elements before the tail, and up to the tail's last positive and last
    // negative element. Only a scan that keeps order has them.
    uint start, positive_end, negative_end;
    uvec4 head;
    uvec2 total, after; // with `state`, the entry's span, once its level is scanned
};

Tail tail_at(uint slot, uint index) {
    return Tail(args.address[slot] + uint64_t(index) * TAIL_BYTES);
}

// This macro names each component, because NVIDIA's compiler may keep a vector in local memory if a
// loop's counter indexes it.
#define SHUFFLE_STATE(shuffle, state, argument)                                                    \
    state.x = shuffle(state.x, argument);                                                          \
    if (STATE_WORDS > 1) state.y = shuffle(state.y, argument);                                     \
    if (STATE_WORDS > 2) state.z = shuffle(state.z, argument);                                     \
    if (STATE_WORDS > 3) state.w = shuffle(state.w, argument)

uvec4 shuffle_state_up(uvec4 state, uint distance) {
    SHUFFLE_STATE(subgroupShuffleUp, state, distance);
    return state;
}

uvec4 shuffle_state(uvec4 state, uint invocation) {
    SHUFFLE_STATE(subgroupShuffle, state, invocation);
    return state;
}

// Does a step of the Hillis-Steele scan. Where a running sum must keep its order, it does a step of
// Sklansky's scan instead, as lib/team.glsl does, which takes a tenth longer.
uvec4 scan_step(uvec4 state, uint distance, uint first) {
    uint invocation = gl_SubgroupInvocationID;
#ifdef MONOTONIC_SUM
    if (MODE == SEGMENT_ELEMENTS || MODE == SEGMENT_CARRIES) {
        uint source = (invocation ^ distance) | distance - 1;
        uvec4 both = merged(shuffle_state(state, source), state);
        return invocation - 1 - source < invocation - first ? both : state;
    }
#endif
    uvec4 both = merged(shuffle_state_up(state, distance), state);
    return distance <= invocation - first ? both : state;
}

// Returns the fold of the states from invocation `first` up to and including this one.
uvec4 subgroup_scan(uvec4 state, uint first) {
    EACH_DISTANCE(SUBGROUP, state = scan_step(state, distance, first))
    return state;
}

void write_tail(Tail tail, uvec4 state, bool closed) {
    tail.state = state;
    tail.closed = uint(closed);
}

uint subgroup_max(uint value) {
    EACH_DISTANCE(SUBGROUP, value = max(value, subgroupShuffleXor(value, distance)))
    return value;
}

// Writes the slice's tail, which is the fold of `before` and the elements from `first` on.
void fold_rest(uint64_t elements, uint first, uvec4 before) {
    uint invocation = gl_SubgroupInvocationID;
    uvec4 own = identity_state();
    uint start = first, positive_end = 0, negative_end = 0;
    for (; first < element_count; first += ITEMS * SUBGROUP) {
        UNROLLED(row, ITEMS) {
            uint index = first + row * SUBGROUP + invocation;
            hold(row, load_term(elements, index, index < element_count));
        }
        uvec4 rows = identity_state();
        UNROLLED(row, ITEMS) {
            uint index = first + row * SUBGROUP + invocation;
            if (index < element_count)
                rows = merged(rows, term_of(held(row), first_element + index));
#ifdef MONOTONIC_SUM
            // The bits decide, so that NaN has a sign. An element that does not exist is 0.
            bits_t bits = convert(held(row), IN_TYPE, ACC_TYPE), sign = top_bit(ACC_TYPE);
            positive_end = bits - 1 < sign - 1 ? index + 1 : positive_end;
            negative_end = bits > sign ? index + 1 : negative_end;
#endif
        }
        own = merged(own, rows);
    }
    own = subgroup_scan(own, 0);
    Tail tail = tail_at(ARG_TAILS, slice_index());
    if (invocation == SUBGROUP - 1)
        write_tail(tail, merged(before, own), end_count != 0);
#ifdef MONOTONIC_SUM
    if (MODE == SEGMENT_TAILS) {
        positive_end = subgroup_max(positive_end);
        negative_end = subgroup_max(negative_end);
        if (invocation == SUBGROUP - 1) {
            tail.start = start;
            tail.positive_end = positive_end;
            tail.negative_end = negative_end;
        }
    }
#endif
}

void fold_tail() {
    if (!find_slice())
        return;
    uint after = marks == 0 ? 0 : findMSB(marks) * SUBGROUP + gl_SubgroupInvocationID + 1;
    if (end_count != 0)
        after = subgroup_max(after);
    fold_rest(elements_in(ARG_IN, IN_TYPE), after - end_count, identity_state());
}

#ifdef GENERAL
const uint SHARED_TAILS = THREADS / SUBGROUP;
#else
const uint SHARED_TAILS = MODE == SEGMENT_CARRIES ? THREADS / SUBGROUP : 1u;
#endif
shared uvec4 subgroup_tails[SHARED_TAILS];
shared bool subgroup_closed[SHARED_TAILS];

// Scans the threads' tails across the workgroup, and returns the carry into this thread's. A state
// that is not closed has that carry folded into it. Every thread must call this.
uvec4 scan_tails(inout uvec4 state, inout bool closed) {
    uvec4 ballot = subgroupBallot(closed);
    uint invocation = gl_SubgroupInvocationID;
    state = subgroup_scan(state, max(ballot_last(ballot & gl_SubgroupLeMask), 0));
    if (invocation == SUBGROUP - 1) {
        subgroup_tails[gl_SubgroupID] = state;
        subgroup_closed[gl_SubgroupID] = ballot_any(ballot);
    }
    uvec4 before = shuffle_state_up(state, 1);
    before = invocation == 0 ? identity_state() : before;
    closed = ballot_any(ballot & gl_SubgroupLtMask);
    barrier();
    for (uint other = gl_SubgroupID; other > 0 && !closed; other--) {
        before = merged(subgroup_tails[other - 1], before);
        state = merged(subgroup_tails[other - 1], state);
        closed = subgroup_closed[other - 1];
    }
    return before;
}

// Scans one level: the args.extent tails at ARG_TAILS. It writes the next level to ARG_OUT.
void scan_level() {
    uint index = group_index() * THREADS + thread_index();
    bool exists = index < args.extent;
    Tail tail = tail_at(ARG_TAILS, exists ? index : 0);
    uvec4 own = exists ? tail.state : identity_state();
    bool own_closed = exists && tail.closed != 0, closed = own_closed;
    uvec4 after = own, before = scan_tails(after, closed);
    if (exists) {
        write_tail(tail, before, closed);
#ifdef MONOTONIC_SUM
        // The segment that comes into a closed entry ends there, so it has no value to meet.
        tail.total = own.xy;
        tail.after = (own_closed ? merged(before, own) : after).xy;
#endif
    }
    if (thread_index() == THREADS - 1)
        write_tail(tail_at(ARG_OUT, group_index()), own_closed ? own : after, own_closed || closed);
}

// `carry` is the fold of the open segment's elements before the current row.
uvec4 carry;

// Returns the carry into a slice, by combining one entry from each level of the scanned tails.
uvec4 carry_into(uint slice) {
    uvec4 state = identity_state();
    uint level = 0, index = slice, shift = findMSB(args.CARRY_FAN_IN);
    for (uint count = args.SLICE_COUNT; index > 0; count = (count - 1 >> shift) + 1) {
        Tail tail = tail_at(ARG_TAILS, level + index);
#ifdef MONOTONIC_SUM
        span entry = span(VALUE(tail.state), JOINED(tail.total), JOINED(tail.after));
        state = STATE(add_prefix(OP_SUM, entry, VALUE(state)), 0);
#else
        state = merged(tail.state, state);
#endif
        index = tail.closed != 0 ? 0 : index >> shift;
        level += count;
    }
    return state;
}

// Scans a row. Returns the fold of this item's segment so far, which at an end is all of it.
uvec4 fold_row(uint row, bool exclusive) {
    uint invocation = gl_SubgroupInvocationID;
    int end_before = ballot_last(subgroupBallot(is_end(row)) & gl_SubgroupLtMask);
    uvec4 state =
        is_end(row) ? identity_state() : term_of(held(row), first_element + element_of(row));
    state = subgroup_scan(state, end_before + 1);
    uvec4 opening = end_before < 0 ? carry : identity_state();
    state = merged(opening, state);
    carry = shuffle_state(is_end(row) ? identity_state() : state, SUBGROUP - 1);
    if (!exclusive)
        return state;
    state = shuffle_state_up(state, 1);
    return end_before + 1 == invocation ? opening : state;
}

void write_segment(uint64_t results, uint segment, uvec4 state);

void fold_to_ends() {
    if (!find_slice())
        return;
    uint64_t elements = elements_in(ARG_IN, IN_TYPE), results = args.address[ARG_OUT];
    Tail tail = tail_at(ARG_TAILS, slice_index());
    carry = identity_state();
    for (; subgroupAny(marks != 0); next_rows()) {
        load_rows(elements);
        UNROLLED(row, ITEMS) {
            uvec4 state = fold_row(row, false);
            if (is_end(row))
                write_segment(results, first_end + earlier_ends[row], state);
            if (is_end(row) && earlier_ends[row] == 0)
                tail.head = state;
        }
    }
    fold_rest(elements, row_start - ends_passed, carry);
}

// Adds the carry to the first segment that ends in a slice. Each thread takes one slice.
void complete_head() {
    uint slice = group_index() * THREADS + thread_index();
    if (slice == 0 || slice >= args.SLICE_COUNT)
        return;
    uint segment = ends_before(slice).value;
    if (segment == ends_before(slice + 1).value)
        return;
    uvec4 head = tail_at(ARG_TAILS, slice).head;
    write_segment(args.address[ARG_OUT], segment, merged(carry_into(slice), head));
}
