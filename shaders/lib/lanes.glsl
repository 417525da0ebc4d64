// Sets of a subgroup's lanes, as a ballot gives them. Only the words in use cost anything.
#extension GL_KHR_shader_subgroup_ballot : require

const uint LANE_WORDS = (SUBGROUP + 31) / 32;

uint count_lanes(uvec4 lanes) {
    uint count = 0;
    UNROLLED(word, LANE_WORDS) count += bitCount(lanes[word]);
    return count;
}

bool any_lane(uvec4 lanes) {
    uint some = 0;
    UNROLLED(word, LANE_WORDS) some |= lanes[word];
    return some != 0;
}

// -1 for none.
int last_lane(uvec4 lanes) {
    int last = findMSB(lanes[0]);
    UNROLLED(word, LANE_WORDS - 1)
        last = lanes[word + 1] != 0 ? int(32 * word + 32) + findMSB(lanes[word + 1]) : last;
    return last;
}
