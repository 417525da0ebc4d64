// Passes words from one workgroup to a later one of the same dispatch, which spins until they are
// ready. They lie at ARG_CARRY and start as zeroes. Vulkan does not promise that the publisher is
// running, so a wait fails the job after SPINS reads.

PLAN_CONSTANT(SPINS, ID_SPINS, 0);

// An entry carries 32 bits of value and its own ready mark, so it needs no fence. In GLSL, volatile
// implies coherent.
layout(buffer_reference, scalar, buffer_reference_align = 8) volatile buffer Entry {
    uint64_t marked;
};
#define READY (1ul << 32)

#ifdef ACC_WIDE
#define ACC_WORDS 2
#else
#define ACC_WORDS 1
#endif

void publish_word(uint64_t entry, uint word) {
    Entry(args.address[ARG_CARRY] + entry * 8).marked = READY | word;
}

uint spins = 0;

uint await_word(uint64_t entry) {
    Entry awaited = Entry(args.address[ARG_CARRY] + entry * 8);
    uint64_t seen = awaited.marked;
    while (seen < READY && spins++ < SPINS)
        seen = awaited.marked;
    if (seen < READY)
        fail_job(FAULT_LOOK_BACK);
    return uint(seen);
}

// These two publish and await an accumulator, which takes ACC_WORDS entries.
void publish_acc(uint64_t entry, acc_t value) {
    UNROLLED(word, ACC_WORDS) publish_word(entry + word, WORDS(value)[word]);
}

acc_t await_acc(uint64_t entry) {
    uvec2 words = uvec2(0);
    UNROLLED(word, ACC_WORDS) words[word] = await_word(entry + word);
    return JOINED(words);
}
