// What a segment brings into a stretch from the ones before.
//
// SEGMENT_TAILS folds each stretch's elements after its last end. SEGMENT_CARRIES scans those
// tails, THREADS to a workgroup, and leaves each workgroup's total in a further level for the next
// such pass. No workgroup waits for another, and only the offsets decide the order of the fold.
//
// The includer defines a fold's state, in the first STATE_WORDS of a uvec4, by no_terms(),
// term_of() and merged().

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Tail {
    uvec4 state;
    uint closed; // an end comes before the terms, so nothing earlier belongs with them
};

Tail tail_at(uint slot, uint index) {
    return Tail(job.address[slot] + uint64_t(index) * TAIL_BYTES);
}

uvec4 state_before(uvec4 state, uint distance) {
    UNROLLED(word, STATE_WORDS) state[word] = subgroupShuffleUp(state[word], distance);
    return state;
}

shared uvec4 subgroup_tails[SUBGROUPS];
shared bool subgroup_closed[SUBGROUPS];

// From each thread's tail, that of all the threads before it. Every thread must call it.
uvec4 scan_tails(uvec4 state, inout bool closed) {
    uvec4 lanes = subgroupBallot(closed), own_lanes = lanes & gl_SubgroupLeMask;
    uint lane = gl_SubgroupInvocationID;
    uint reach = lane - (any_lane(own_lanes) ? subgroupBallotFindMSB(own_lanes) : 0);
    for (uint distance = 1; distance < SUBGROUP; distance *= 2) {
        uvec4 both = merged(state_before(state, distance), state);
        state = distance <= reach ? both : state;
    }
    if (lane == SUBGROUP - 1) {
        subgroup_tails[gl_SubgroupID] = state;
        subgroup_closed[gl_SubgroupID] = any_lane(lanes);
    }
    state = state_before(state, 1);
    state = lane == 0 ? no_terms() : state;
    closed = any_lane(lanes & gl_SubgroupLtMask);
    barrier();
    for (uint other = gl_SubgroupID; other > 0 && !closed; other--) {
        state = merged(subgroup_tails[other - 1], state);
        closed = subgroup_closed[other - 1];
    }
    return state;
}

// The last thread writes it.
void write_total(uint slot, uvec4 own, bool own_closed, uvec4 before, bool closed) {
    if (thread_index() == THREADS - 1) {
        tail_at(slot, group_index()).state = own_closed ? own : merged(before, own);
        tail_at(slot, group_index()).closed = uint(own_closed || closed);
    }
}

void fold_tail() {
    find_stretch();
    uint first = end_count == 0 ? first_element : offset_of(first_end + end_count);
    uint count = first_element + element_count - first;
    load_turns(first, count);
    uvec4 own = no_terms();
    UNROLLED(item, ITEMS) {
        if (has_turn(item, count))
            own = merged(own, term_of(held(item), first + turn_of(item)));
    }
    bool closed = false;
    uvec4 before = scan_tails(own, closed);
    write_total(JOB_TAILS, own, false, before, end_count != 0);
}

// Of the job.extent tails at JOB_TAILS. The next level is at JOB_OUT.
void scan_level() {
    uint index = group_index() * THREADS + thread_index();
    bool exists = index < job.extent;
    Tail tail = tail_at(JOB_TAILS, exists ? index : 0);
    uvec4 own = exists ? tail.state : no_terms();
    bool own_closed = exists && tail.closed != 0, closed = own_closed;
    uvec4 before = scan_tails(own, closed);
    if (exists) {
        tail.state = before;
        tail.closed = uint(closed);
    }
    write_total(JOB_OUT, own, own_closed, before, closed);
}

uvec4 carry_into_stretch() {
    uvec4 carry = no_terms();
    uint level = 0, index = group_index();
    for (uint count = job.groups; index > 0; count = (count + THREADS - 1) / THREADS) {
        Tail tail = tail_at(JOB_TAILS, level + index);
        carry = merged(tail.state, carry);
        index = tail.closed != 0 ? 0 : index / THREADS;
        level += count;
    }
    return carry;
}

uvec4 with_item(uvec4 state, uint item, uint element) {
    return merged(state, term_of(held(item), first_element + element));
}

// Starts the walk, and returns the fold of the open segment's elements before the thread's own.
// After that the board is free.
uvec4 fold_to_thread() {
    load_turns(first_element, element_count);
    uvec4 carry = thread_index() == 0 ? carry_into_stretch() : no_terms(), own = carry;
    start_walk();
    uint element = earlier_elements;
    UNROLLED(item, ITEMS) {
        own = is_end(item) ? no_terms() : with_item(own, item, element);
        element += uint(!is_end(item));
    }
    bool closed = own_ends != 0;
    uvec4 before = scan_tails(own, closed);
    return thread_index() == 0 ? carry : before;
}
