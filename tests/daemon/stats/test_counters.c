/* The histograms' accuracy, and the window of recent values. */
#include "daemon/stats/counters.h"
#include "tests/support/unit.h"

TEST(a_percentile_is_never_low_nor_an_eighth_too_high) {
    for (int i = 0; i < 2000; i++) {
        struct histogram histogram = {0};
        uint64_t value = 1 + ((uint64_t)draw(1U << 30) << 10 >> draw(40));
        histogram_add(&histogram, value);
        assert_in_range(histogram_percentile(&histogram, 50), value, value + value / 8);
    }
}

TEST(an_edge_counts_the_values_that_equal_it) {
    struct histogram histogram = {0};
    assert_int_equal(histogram_percentile(&histogram, 99), 0);
    for (uint64_t value = 1; value <= 4096; value++)
        histogram_add(&histogram, value);
    histogram_add(&histogram, UINT64_MAX / 2);
    for (uint64_t edge = 1; edge <= 4096; edge *= 2)
        assert_int_equal(histogram_up_to(&histogram, edge), edge);
    assert_int_equal(histogram_percentile(&histogram, 25), 1152);
}

TEST(recent_figures_are_of_the_last_one_or_two_minutes) {
    static struct counters counters;
    static const struct {
        uint64_t at_seconds, since_seconds, count;
    } steps[] = {{0, 0, 1}, {59, 0, 2}, {61, 0, 3}, {125, 60, 2}, {179, 60, 3}, {999, 900, 1}};
    for (size_t i = 0; i < COUNT(steps); i++) {
        struct histogram recent;
        counters_age(&counters, steps[i].at_seconds * 1000);
        histogram_add(&counters.totals[MEASURE_QUEUE_NS], 7);
        counters_recent(&counters, MEASURE_QUEUE_NS, &recent);
        assert_int_equal(counters.older_ms, steps[i].since_seconds * 1000);
        assert_int_equal(recent.sum, 7 * steps[i].count);
        assert_int_equal(histogram_up_to(&recent, 8), steps[i].count);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_percentile_is_never_low_nor_an_eighth_too_high),
        cmocka_unit_test(an_edge_counts_the_values_that_equal_it),
        cmocka_unit_test(recent_figures_are_of_the_last_one_or_two_minutes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
