// The last pass of a reduction, within the dispatch of the one before. No workgroup waits: each
// counts itself at JOB_CARRY, and the one that completes its lines' count folds their partial
// results. Whichever that is, it folds them in the same order.

layout(buffer_reference, std430, buffer_reference_align = 16) coherent buffer Partial {
    uvec4 words; // the value, then for the arg forms its index
};

#if defined(ACC_SCALED)
#define PACKED(value, index) uvec4(value, 0)
#define UNPACKED(words) words.xyz
#elif defined(ACC_F64)
#define PACKED(value, index) uvec4(unpackDouble2x32(value), 0, 0)
#define UNPACKED(words) packDouble2x32(words.xy)
#elif defined(ACC_F32)
#define PACKED(value, index) uvec4(floatBitsToUint(value), 0, 0, 0)
#define UNPACKED(words) uintBitsToFloat(words.x)
#else
#define PACKED(value, index) uvec4(unpackUint2x32(uint64_t(value)), unpackUint2x32(index))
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

void finish(acc_t value, uint64_t index) {
    if (speaks_for(0))
        partial_at(tile).words = PACKED(value, index);
    if (!arrives_last())
        return;
    memoryBarrierBuffer();

    running own = running(identity(OP), team_rank);
    uint count = present[0] ? job.tiles : 0;
    for (uint first = team_rank; first < count; first += FINISH_ITEMS * TEAM) {
        acc_t values[FINISH_ITEMS];
        UNROLLED(i, FINISH_ITEMS) {
            values[i] = identity(OP);
            if (first + i * TEAM < count) {
                uvec4 words = partial_at(first + i * TEAM).words;
                values[i] = UNPACKED(words);
            }
        }
        UNROLLED(i, FINISH_ITEMS) {
            if (overtakes(values[i], own))
                own.position = first + i * TEAM;
            own.value = combine(OP, own.value, values[i]);
        }
    }
    running total = team_result(own);
    if (speaks_for(0))
        write_result(0, 1, 0, total.value,
                     FINDS_INDEX ? packUint2x32(partial_at(total.position).words.zw) : 0);
}
