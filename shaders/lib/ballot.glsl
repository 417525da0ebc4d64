// Sets of a subgroup's lanes, as a ballot gives them. Only the words in use cost anything.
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

// -1 for none.
int ballot_last(uvec4 ballot) {
    int last = findMSB(ballot[0]);
    UNROLLED(word, BALLOT_WORDS - 1)
        last = ballot[word + 1] != 0 ? int(32 * word + 32) + findMSB(ballot[word + 1]) : last;
    return last;
}
