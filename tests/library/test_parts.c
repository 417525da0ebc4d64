/* Unit tests of the library's parts whose faults would cost only speed, or show only rarely. */
#include "client/lib/connection/message.h"
#include "client/lib/staging/extents.h"
#include "proto/reply.h"
#include "tests/library/support/support.h"

static void a_success_is_recognised_without_parsing(void **state) {
    (void)state;
    const uint64_t id = UINT64_C(0x0102030405060708);
    char bytes[128];
    struct reply_writer writer;
    reply_pack_ok(reply_writer_start(&writer, bytes), id, 0);
    struct raw_reply reply = {.bytes = bytes, .size = writer.size};
    assert_int_equal(raw_reply_success_id(&reply), id);
    reply.size--;
    assert_int_equal(raw_reply_id(&reply), 0);

    reply_pack_error(reply_writer_start(&writer, bytes), id, &(struct error){VKM_BUSY, "ok"});
    reply.size = writer.size;
    assert_int_equal(raw_reply_success_id(&reply), 0);
    assert_int_equal(raw_reply_id(&reply), id);
}

enum { CHUNKS = 3, UNITS = 32, SLOTS = 24, ROUNDS = 20000 };

/* Which aligned units of each chunk are in use. A chunk's handle is its index. */
static bool used[CHUNKS][UNITS];

static void mark(const struct extent *extent, bool in_use) {
    assert_int_equal(extent->offset % EXTENT_ALIGNMENT, 0);
    assert_true(extent->offset + extent->size <= UNITS * EXTENT_ALIGNMENT);
    for (uint64_t at = 0; at < extent->size; at += EXTENT_ALIGNMENT) {
        bool *unit = &used[extent->chunk->handle][(extent->offset + at) / EXTENT_ALIGNMENT];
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
    return largest * EXTENT_ALIGNMENT;
}

static void extents_never_overlap_and_no_gap_is_missed(void **state) {
    (void)state;
    struct extents extents;
    extents_init(&extents);
    assert_null(extents_reserve(&extents, 1));
    for (size_t i = 0; i < CHUNKS; i++) {
        struct chunk *chunk = calloc(1, sizeof *chunk);
        *chunk = (struct chunk){.mapping.size = UNITS * EXTENT_ALIGNMENT, .handle = i};
        extents_add_chunk(&extents, chunk);
    }
    struct extent *held[SLOTS] = {0};
    unsigned seed = 1;
    size_t refusals = 0;
    for (size_t round = 0; round < ROUNDS + SLOTS; round++) {
        struct extent **slot =
            &held[round < ROUNDS ? (size_t)rand_r(&seed) % SLOTS : round - ROUNDS];
        if (*slot) {
            mark(*slot, false);
            extent_release(*slot);
            *slot = NULL;
        } else if (round < ROUNDS) {
            uint64_t size = 1 + (uint64_t)rand_r(&seed) % (UNITS / 2 * EXTENT_ALIGNMENT);
            *slot = extents_reserve(&extents, size);
            assert_true(*slot ? (*slot)->size >= size : largest_gap() < size);
            if (*slot)
                mark(*slot, true);
            refusals += !*slot;
        }
    }
    assert_true(refusals > 0);
    extents_clear(&extents);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_success_is_recognised_without_parsing),
        cmocka_unit_test(extents_never_overlap_and_no_gap_is_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
