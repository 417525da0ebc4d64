/* Tests how many of a dispatch's workgroups may load from host memory at once. */
#include "daemon/gpu/command.h"
#include "tests/support/unit.h"

static uint32_t loading_groups(uint32_t groups, uint64_t bytes, uint64_t host_bytes,
                               uint64_t bus_bytes) {
    const struct dispatch_args args = {.groups = groups};
    const struct gpu_command command = {
        .bytes = bytes, .host_bytes = host_bytes, .args = &args, .waits_for_bus = true};
    return command_loading_groups(&command, bus_bytes);
}

TEST(the_loading_workgroups_move_the_setting_between_them) {
    assert_int_equal(loading_groups(1024, 32 * MIB, 32 * MIB, MIB), 32);
    assert_int_equal(loading_groups(1024, 32 * MIB, 24 * MIB, 256 * KIB), 8);
    assert_int_equal(loading_groups(UINT32_C(1) << 30, MIB << 25, MIB << 25, 1024 * MIB), 32 * KIB);
}

TEST(the_gaps_of_a_strided_array_do_not_count) {
    assert_int_equal(loading_groups(1024, 32 * MIB, 4096 * MIB, MIB), 32);
}

TEST(several_workgroups_load_at_once_however_large_they_are) {
    assert_int_equal(loading_groups(16, 64 * MIB, 64 * MIB, MIB), LEAST_LOADING_GROUPS);
}

TEST(a_dispatch_that_is_small_or_half_resident_has_no_limit) {
    assert_int_equal(loading_groups(32, MIB, MIB, MIB), 0);
    assert_int_equal(loading_groups(1024, 32 * MIB, 16 * MIB, MIB), 0);
    assert_int_equal(loading_groups(1024, 32 * MIB, 0, MIB), 0);
}

TEST(a_kernel_that_is_general_or_does_not_wait_for_the_bus_has_no_limit) {
    const struct dispatch_args args = {.groups = 1024};
    const uint32_t constants[1] = {0};
    struct gpu_command command = {.bytes = 32 * MIB, .host_bytes = 32 * MIB, .args = &args};
    assert_int_equal(command_loading_groups(&command, MIB), 0);
    command.waits_for_bus = true;
    assert_int_equal(command_loading_groups(&command, MIB), 32);
    command.constants = constants;
    assert_int_equal(command_loading_groups(&command, MIB), 0);
}

TEST(a_setting_of_zero_lifts_the_limit) {
    assert_int_equal(loading_groups(1024, 32 * MIB, 32 * MIB, 0), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_loading_workgroups_move_the_setting_between_them),
        cmocka_unit_test(the_gaps_of_a_strided_array_do_not_count),
        cmocka_unit_test(several_workgroups_load_at_once_however_large_they_are),
        cmocka_unit_test(a_dispatch_that_is_small_or_half_resident_has_no_limit),
        cmocka_unit_test(a_kernel_that_is_general_or_does_not_wait_for_the_bus_has_no_limit),
        cmocka_unit_test(a_setting_of_zero_lifts_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
