/* Which request ids a connection's window counts as used. */
#include "daemon/server/id_window.h"
#include "tests/support/unit.h"

TEST(each_id_is_new_once) {
    struct id_window window = {0};
    for (int round = 0; round < 2; round++) {
        for (uint64_t id = 200; id > 0; id--)
            assert_int_equal(id_window_add(&window, id), round == 0);
    }
    assert_false(id_window_has(&window, 201));
}

TEST(the_window_ends_exactly_at_its_size) {
    const uint64_t tops[] = {1 << 20, (1 << 20) + 1, (1 << 20) + 63, UINT64_MAX};
    for (size_t i = 0; i < COUNT(tops); i++) {
        struct id_window window = {0};
        assert_true(id_window_add(&window, tops[i]));
        assert_false(id_window_add(&window, tops[i] - PROTO_ID_WINDOW - 1));
        for (uint64_t id = tops[i] - PROTO_ID_WINDOW; id < tops[i]; id++)
            assert_true(id_window_add(&window, id));
        assert_false(id_window_add(&window, tops[i]));
    }
}

TEST(it_agrees_with_a_plain_table) {
    static bool used[1 << 24];
    struct id_window window = {0};
    uint64_t highest = 2 * PROTO_ID_WINDOW;
    assert_true(id_window_add(&window, highest));
    used[highest] = true;
    while (highest < COUNT(used) - 2 * PROTO_ID_WINDOW) {
        uint64_t id = highest + (draw(2000) ? draw(100) : draw(2 * PROTO_ID_WINDOW));
        if (draw(4))
            id = highest - draw(PROTO_ID_WINDOW + 1000);
        bool fresh = !used[id] && id + PROTO_ID_WINDOW >= highest;
        assert_int_equal(id_window_add(&window, id), fresh);
        used[id] = true;
        highest = id > highest ? id : highest;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_id_is_new_once),
        cmocka_unit_test(the_window_ends_exactly_at_its_size),
        cmocka_unit_test(it_agrees_with_a_plain_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
