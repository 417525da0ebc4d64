// A reduction's partial result, and how to combine and write one.

PLAN_CONSTANT(MEAN, ID_MEAN, 0); // If set, the sum is divided by args.MEAN_DIVISOR.

struct partial {
    acc_t value;
    uint position; // where the winner lies, for argmin and argmax
};

// True if argmin or argmax prefers a later value to the winner so far.
bool beats(acc_t later, acc_t winner) {
#ifdef ACC_FLOAT
    return false;
#else
    return FINDS_INDEX && later > winner;
#endif
}

// Combines two partial results that may come in any order. The earlier of equal winners stays.
partial with_result(partial so_far, partial other) {
    if (beats(other.value, so_far.value))
        so_far.position = other.position;
    else if (FINDS_INDEX && !beats(so_far.value, other.value))
        so_far.position = min(so_far.position, other.position);
    return partial(combine(OP, so_far.value, other.value), so_far.position);
}

partial team_result(partial own) {
    partial total = partial(team_fold(OP, own.value), 0);
#ifndef ACC_FLOAT
    if (FINDS_INDEX) // The largest complement is the earliest position.
        total.position = ~uint(team_fold(OP_MAX, own.value == total.value ? ~own.position : 0));
#endif
    return total;
}

// Writes a line's result to its `entry` of [outer, count, inner]. A whole team may call this.
void write_result(uint line, uint count, uint entry, acc_t value, uint64_t position) {
#if defined(ACC_FLOAT) && !defined(ACC_SCALED)
    if (MEAN != 0)
        value = mean_of(value, args.MEAN_DIVISOR);
#endif
    uint64_t address = entry_address(ARG_OUT, OUT_TYPE, line, count, entry);
    uint64_t index_address = entry_address(ARG_INDICES_OUT, TYPE_I64, line, count, entry);
    bool has_value = !FINDS_INDEX || has_array(ARG_OUT);
    if (!is_line_leader(line))
        return;
    if (FINDS_INDEX && has_array(ARG_INDICES_IN))
        position =
            Bytes8(entry_address(ARG_INDICES_IN, TYPE_I64, line, args.extent, position)).value;
    if (FINDS_INDEX)
        Bytes8(index_address).value = position;
#ifdef ACC_U32
    if (size_of(OUT_TYPE) == 8) { // a sum of narrow integers
        Bytes8(address).value = widen_word(value, IN_TYPE);
        return;
    }
#endif
    if (has_value)
        store_acc(address, OUT_TYPE, value);
}
