// The main() of a kernel's polled form. The build appends this to the kernel's own source, whose
// main() has become run_group(), so a polled job runs the code that a submitted one does.
//
// Each workgroup serves one mailbox, a job at a time. Vulkan does not promise that a running kernel
// sees the host's writes, or the host the kernel's. So a job runs only once its checksum is right,
// and every message to the host has a checksum too. daemon/device/polling/ has the other side.
#undef main

// All threads agree on every condition here. A vote tells the compiler so, without which subgroup
// operations are several times slower.
#define UNIFORM(condition) subgroupAny(condition)

layout(buffer_reference, std430, buffer_reference_align = 16) volatile buffer Vectors {
    uvec4 at[];
};
layout(buffer_reference, std430, buffer_reference_align = 16) restrict readonly buffer Keys {
    uvec4 for_data[MAX_JOB_BYTES / VECTOR_BYTES];
    uvec4 for_seal;
};
layout(buffer_reference, scalar, buffer_reference_align = 16) coherent buffer Launch {
    launch_args fields;
};
layout(buffer_reference, scalar, buffer_reference_align = 16) volatile buffer Heartbeat {
    uint value;
};
layout(buffer_reference, scalar, buffer_reference_align = 16) coherent buffer JobArgs {
    dispatch_args fields;
};
#ifdef FUSED
layout(buffer_reference, scalar, buffer_reference_align = 16) coherent buffer JobExpression {
    expression_args fields;
};
#endif

// A thread has this many loads in flight, since each takes as long as a small job's arithmetic.
const uint LOADS = 4;

launch_args launch;
uvec4 seal_keys;
uint64_t mailbox, outbox;
shared uvec4 doorbell;
shared bool must_leave;
shared uvec2 subgroup_sums[THREADS / SUBGROUP];

uvec2 checksum_term(uvec4 words, uvec4 keys) {
    uvec2 low, high;
    umulExtended(words.xz + keys.xz, words.yw + keys.yw, high, low);
    return uvec2(low.x + low.y, high.x + high.y);
}

uvec4 seal(uint sequence, uint tag, uvec2 sum) {
    return uvec4(sequence, tag,
                 sum + checksum_term(uvec4(sequence, tag, launch.number, 0), seal_keys));
}

// Returns the sum of the checksum's terms for `count` vectors. With `sends`, it also copies them to
// the outbox. The whole workgroup calls this, and meets a barrier before it does so again.
uvec2 sum_vectors(uint64_t address, uint count, const bool sends) {
    uvec2 sum = uvec2(0);
    uint first = 0;
    do {
        uvec4 words[LOADS], keys[LOADS];
        UNROLLED(i, LOADS) {
            uint index = first + i * THREADS + thread_index();
            words[i] = keys[i] = uvec4(0);
            if (index < count) {
                words[i] = Vectors(address).at[index];
                keys[i] = Keys(polling.launch + LAUNCH_KEYS).for_data[index];
            }
        }
        UNROLLED(i, LOADS) {
            uint index = first + i * THREADS + thread_index();
            if (sends && index < count)
                Vectors(outbox + OUTBOX_RESULT).at[index] = words[i];
            sum += checksum_term(words[i], keys[i]);
        }
        first += LOADS * THREADS;
    } while (UNIFORM(first < count));
    EACH_DISTANCE(SUBGROUP, sum += subgroupShuffleXor(sum, distance))
    if (gl_SubgroupInvocationID == 0)
        subgroup_sums[gl_SubgroupID] = sum;
    barrier();
    sum = uvec2(0);
    UNROLLED(i, THREADS / SUBGROUP) sum += subgroup_sums[i];
    return sum;
}

void send_seal(uint place, uint sequence, uint tag, uvec2 sum) {
    if (thread_index() == 0)
        Vectors(outbox + place).at[0] = seal(sequence, tag, sum);
}

// Runs the job whose seal this is, and sends its result. It does nothing, and returns false, while
// any of the job has yet to arrive.
bool serve(uvec4 job) {
    uint size = min(job.y & 0xffffu, MAX_JOB_BYTES / VECTOR_BYTES), result_size = job.y >> 16;
    if (UNIFORM(seal(job.x, job.y, sum_vectors(mailbox + MAILBOX_JOB, size, false)) != job))
        return false;
    args = JobArgs(mailbox + MAILBOX_JOB).fields;
#ifdef FUSED
    expression = JobExpression(mailbox + MAILBOX_JOB + JOB_EXPRESSION).fields;
    all_ones = expression.all_ones;
#endif
    polled_group = 0;
    do {
        run_group();
        // A resident output must reach the whole device before the receipt goes.
        if (result_size == 0)
            memoryBarrierBuffer();
        controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup,
                       gl_StorageSemanticsBuffer | gl_StorageSemanticsShared,
                       gl_SemanticsAcquireRelease);
    } while (UNIFORM(++polled_group < args.groups));
    send_seal(OUTBOX_RECEIPT, job.x, TAG_RESULT,
              sum_vectors(mailbox + MAILBOX_OUTPUT, result_size, true));
    return true;
}

void main() {
    launch = Launch(polling.launch).fields;
    seal_keys = Keys(polling.launch + LAUNCH_KEYS).for_seal;
    mailbox = polling.mailboxes + uint64_t(gl_WorkGroupID.x) * MAILBOX_BYTES;
    outbox = polling.outboxes + uint64_t(gl_WorkGroupID.x) * OUTBOX_BYTES;
    send_seal(OUTBOX_PRESENCE, 0, TAG_ARRIVED, uvec2(0));
    uint served = 0, last_heartbeat = 0, last_beat_turn = 0;
    for (uint turn = 0;; turn++) {
        if (thread_index() == 0) {
            uint heartbeat = Heartbeat(polling.launch).value;
            doorbell = Vectors(mailbox + MAILBOX_DOORBELL).at[0];
            last_beat_turn = heartbeat != last_heartbeat ? turn : last_beat_turn;
            last_heartbeat = heartbeat;
            must_leave = heartbeat == 0 || turn - last_beat_turn > launch.patience ||
                         turn >= launch.lifetime;
        }
        barrier();
        uvec4 job = doorbell;
        if (UNIFORM(must_leave))
            break;
        if (UNIFORM(job.x == served + 1) && serve(job)) {
            served++;
            turn += launch.job_turns;
        }
        barrier();
    }
    send_seal(OUTBOX_PRESENCE, served, TAG_LEFT, uvec2(0));
}
