/* Parts of the library whose faults would cost only speed, or show only now and then. */
#include "client/lib/envelope.h"
#include "client/lib/regions.h"
#include "proto/reply.h"
#include "support.h"

static void a_glance_knows_the_daemons_successes(void **state) {
    (void)state;
    const uint64_t id = UINT64_C(0x0102030405060708);
    char bytes[128];
    struct reply_writer writer;
    reply_pack_ok(reply_writer_start(&writer, bytes), id, 0);
    struct link_reply reply = {.bytes = bytes, .size = writer.size};
    assert_int_equal(envelope_glance(&reply), id);
    reply.size--;
    assert_int_equal(envelope_id(&reply), 0);

    reply_pack_error(reply_writer_start(&writer, bytes), id, &(struct error){VKM_BUSY, "ok"});
    reply.size = writer.size;
    assert_int_equal(envelope_glance(&reply), 0);
    assert_int_equal(envelope_id(&reply), id);
}

enum { CHUNKS = 3, UNITS = 32, SLOTS = 24, STEPS = 20000 };

/* Which aligned units of each chunk are in use. A chunk's handle is its index. */
static bool used[CHUNKS][UNITS];

static void mark(const struct region *region, bool in_use) {
    assert_int_equal(region->offset % REGION_ALIGNMENT, 0);
    assert_true(region->offset + region->size <= UNITS * REGION_ALIGNMENT);
    for (uint64_t at = 0; at < region->size; at += REGION_ALIGNMENT) {
        bool *unit = &used[region->chunk->handle][(region->offset + at) / REGION_ALIGNMENT];
        assert_true(*unit != in_use);
        *unit = in_use;
    }
}

static uint64_t largest_gap(void) {
    uint64_t largest = 0;
    for (size_t chunk = 0; chunk < CHUNKS; chunk++) {
        for (uint64_t unit = 0, run = 0; unit < UNITS; unit++) {
            run = used[chunk][unit] ? 0 : run + 1;
            largest = run > largest ? run : largest;
        }
    }
    return largest * REGION_ALIGNMENT;
}

static void regions_never_overlap_and_no_gap_is_missed(void **state) {
    (void)state;
    struct regions regions;
    regions_init(&regions);
    assert_null(regions_reserve(&regions, 1));
    for (size_t i = 0; i < CHUNKS; i++) {
        struct chunk *chunk = calloc(1, sizeof *chunk);
        *chunk = (struct chunk){.mapping.size = UNITS * REGION_ALIGNMENT, .handle = i};
        regions_add(&regions, chunk);
    }
    struct region *held[SLOTS] = {0};
    unsigned seed = 1;
    size_t refusals = 0;
    for (size_t step = 0; step < STEPS + SLOTS; step++) {
        struct region **slot = &held[step < STEPS ? (size_t)rand_r(&seed) % SLOTS : step - STEPS];
        if (*slot) {
            mark(*slot, false);
            regions_release(&regions, *slot);
            *slot = NULL;
        } else if (step < STEPS) {
            uint64_t size = 1 + (uint64_t)rand_r(&seed) % (UNITS / 2 * REGION_ALIGNMENT);
            *slot = regions_reserve(&regions, size);
            assert_true(*slot ? (*slot)->size >= size : largest_gap() < size);
            if (*slot)
                mark(*slot, true);
            refusals += !*slot;
        }
    }
    assert_true(refusals > 0);
    regions_clear(&regions);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_glance_knows_the_daemons_successes),
        cmocka_unit_test(regions_never_overlap_and_no_gap_is_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
