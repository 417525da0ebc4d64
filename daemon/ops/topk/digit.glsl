// One step of a radix select: finds which digit the wanted key has, from a histogram of digits.

struct choice {
    uint digit;
    uint ahead; // the number of keys with lower digits
    uint count; // the number with this digit
};
shared choice chosen;

// Finds the digit of the key of rank `wanted`, from 1, given the counts of each thread's digits.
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
