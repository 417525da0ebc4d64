// Queries on a ballot: a set of a subgroup's invocations. They read only the words that are in use.
#extension GL_KHR_shader_subgroup_ballot : require

const uint BALLOT_WORDS = (SUBGROUP + 31) / 32;

uint ballot_count(uvec4 ballot) {
    uint count = 0;
    UNROLLED(word, BALLOT_WORDS) count += bitCount(ballot[word]);
    return count;
}

bool ballot_any(uvec4 ballot) {
    uint some = 0;
    UNROLLED(word, BALLOT_WORDS) some |= ballot[word];
    return some != 0;
}

// Returns the highest invocation in the ballot, or -1 if it is empty.
int ballot_last(uvec4 ballot) {
    int last = findMSB(ballot[0]);
    UNROLLED(word, BALLOT_WORDS - 1)
        last = ballot[word + 1] != 0 ? int(32 * word + 32) + findMSB(ballot[word + 1]) : last;
    return last;
}
