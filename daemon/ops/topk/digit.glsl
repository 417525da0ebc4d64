// One step of a radix select.

struct choice {
    uint digit;
    uint ahead; // keys of lower digits
    uint count; // keys of this one
};
shared choice chosen;

// The digit of the key that comes `wanted`th, from 1, given the counts of each thread's digits.
choice choose_digit(uint counts[OWNED], uint wanted) {
    uint ahead = exclusive_digit_sum(counts);
    UNROLLED(which, OWNED) {
        if (owns_digits() && ahead < wanted && wanted <= ahead + counts[which])
            chosen = choice(owned_digit(which), ahead, counts[which]);
        ahead += counts[which];
    }
    barrier();
    return chosen;
}
