/* Laying out scratch by lifetime. */
#include <sys/param.h>

#include "daemon/program/placement.h"
#include "tests/support/unit.h"

#define ALIGNMENT 256
#define MOST 200

static uint64_t arrange(struct scratch_slot *slots, size_t count) {
    struct scratch_slot *pointers[MOST];
    for (size_t i = 0; i < count; i++)
        pointers[i] = &slots[i];
    return placement_arrange(pointers, count, ALIGNMENT);
}

TEST(steps_that_keep_nothing_share_all_their_scratch) {
    struct scratch_slot slots[] = {{300, 0, 0, 0}, {1000, 1, 1, 0}, {1, 2, 2, 0}};
    assert_int_equal(arrange(slots, 0), 0);
    assert_int_equal(arrange(slots, COUNT(slots)), 1024);
}

TEST(a_line_of_equal_steps_needs_two_results_and_one_scratch) {
    struct scratch_slot slots[120];
    for (size_t i = 0; i < COUNT(slots); i++) {
        uint32_t step = (uint32_t)i / 2;
        slots[i] = i % 2 ? (struct scratch_slot){MIB, step, step + 1, 0}
                         : (struct scratch_slot){KIB, step, step, 0};
    }
    assert_int_equal(arrange(slots, COUNT(slots)), 2 * MIB + KIB);
}

TEST(small_slots_fill_the_place_of_a_large_one_that_has_ended) {
    struct scratch_slot slots[] = {
        {KIB, 0, 3, 0}, {4 * KIB, 0, 1, 0}, {2 * KIB, 2, 3, 0}, {2 * KIB, 3, 3, 0}};
    assert_int_equal(arrange(slots, COUNT(slots)), 5 * KIB);
}

static bool collide(const struct scratch_slot *a, const struct scratch_slot *b) {
    return a->first <= b->last && b->first <= a->last &&
           MAX(a->offset, b->offset) < MIN(a->offset + a->size, b->offset + b->size);
}

TEST(slots_that_are_needed_together_never_share_a_byte) {
    for (int round = 0; round < 200; round++) {
        struct scratch_slot slots[MOST];
        size_t count = 1 + draw(MOST);
        for (size_t i = 0; i < count; i++) {
            uint32_t first = draw(64);
            slots[i] =
                (struct scratch_slot){(uint64_t)draw(5) << draw(36), first, first + draw(9), 0};
        }
        uint64_t total = arrange(slots, count);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(slots[i].offset % ALIGNMENT, 0);
            assert_true(slots[i].offset + slots[i].size <= total);
            for (size_t other = 0; other < i; other++)
                assert_false(collide(&slots[i], &slots[other]));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_that_keep_nothing_share_all_their_scratch),
        cmocka_unit_test(a_line_of_equal_steps_needs_two_results_and_one_scratch),
        cmocka_unit_test(small_slots_fill_the_place_of_a_large_one_that_has_ended),
        cmocka_unit_test(slots_that_are_needed_together_never_share_a_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
