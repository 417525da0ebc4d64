// The last pass of a reduction, within the dispatch of the one before. No workgroup waits: each
// counts itself at JOB_CARRY, and the one that completes its lines' count folds their partial
// results. Whichever that is, it folds them in the same order.

layout(buffer_reference, std430, buffer_reference_align = 16) coherent buffer Partial {
    uvec4 words; // the value, then for the arg forms the winner's position
};

#if defined(ACC_SCALED)
#define PACKED(value, position) uvec4(value, 0)
#define UNPACKED(words) words.xyz
#elif defined(ACC_F64)
#define PACKED(value, position) uvec4(unpackDouble2x32(value), 0, 0)
#define UNPACKED(words) packDouble2x32(words.xy)
#elif defined(ACC_F32)
#define PACKED(value, position) uvec4(floatBitsToUint(value), 0, 0, 0)
#define UNPACKED(words) uintBitsToFloat(words.x)
#else
#define PACKED(value, position) uvec4(unpackUint2x32(uint64_t(value)), unpackUint2x32(position))
#define UNPACKED(words) acc_t(packUint2x32(words.xy))
#endif

// Reads that a thread has in flight.
#define FINISH_ITEMS 8

Partial partial_at(uint entry) {
    return Partial(entry_address(JOB_PARTIALS, TYPE_SCALED, 0, job.tiles, entry));
}

shared uint arrivals;

bool arrives_last() {
    if (speaks_for(0))
        memoryBarrierBuffer();
    barrier();
    if (thread_index() == 0) {
        memoryBarrierBuffer();
        arrivals = atomicAdd(Bytes4(job.address[JOB_CARRY] + block * 4).value, 1) + 1;
    }
    barrier();
    return arrivals == job.tiles;
}

void finish(acc_t value, uint64_t position) {
    if (speaks_for(0))
        partial_at(tile).words = PACKED(value, position);
    if (!arrives_last())
        return;
    memoryBarrierBuffer();

    // A position here is the number of the winner's tile.
    running own = running(identity(OP), ~0u);
    uint count = present[0] ? job.tiles : 0;
    for (uint first = team_rank; first < count; first += FINISH_ITEMS * TEAM) {
        uvec4 words[FINISH_ITEMS];
        UNROLLED(i, FINISH_ITEMS) words[i] = partial_at(min(first + i * TEAM, count - 1)).words;
        UNROLLED(i, FINISH_ITEMS) {
            acc_t value = UNPACKED(words[i]);
            uint winner = uint(packUint2x32(words[i].zw) / TILE);
            if (FINDS_INDEX && !overtakes(own.value, value))
                own.position = overtakes(value, own.value) ? winner : min(own.position, winner);
            if (first + i * TEAM < count)
                own.value = combine(OP, own.value, value);
        }
    }
    running total = team_result(own);
    if (FINDS_INDEX && speaks_for(0))
        position = packUint2x32(partial_at(total.position % job.tiles).words.zw);
    write_result(0, 1, 0, total.value, position);
}
