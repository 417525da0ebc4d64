/* Which queue family takes the jobs. */
#include "daemon/gpu/family.h"
#include "tests/support/unit.h"

/* With graphics, for transfers alone, and without graphics. */
static const struct gpu_family families[] = {{true, true}, {false, false}, {true, false}};

TEST(nvidia_takes_the_family_with_graphics) {
    assert_int_equal(gpu_family_choose(GPU_CLASS_NVIDIA, families, 3), 0);
}

TEST(other_devices_take_the_family_without_graphics) {
    assert_int_equal(gpu_family_choose(GPU_CLASS_OTHER, families, 3), 2);
}

TEST(a_device_without_the_wanted_family_takes_another) {
    assert_int_equal(gpu_family_choose(GPU_CLASS_CPU, families, 2), 0);
    assert_int_equal(gpu_family_choose(GPU_CLASS_NVIDIA, families + 1, 2), 1);
}

TEST(a_family_that_is_not_usable_is_never_taken) {
    const struct gpu_family unusable[] = {{false, true}, {false, false}};
    assert_int_equal(gpu_family_choose(GPU_CLASS_NVIDIA, unusable, 2), 2);
    assert_int_equal(gpu_family_choose(GPU_CLASS_OTHER, unusable, 2), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nvidia_takes_the_family_with_graphics),
        cmocka_unit_test(other_devices_take_the_family_without_graphics),
        cmocka_unit_test(a_device_without_the_wanted_family_takes_another),
        cmocka_unit_test(a_family_that_is_not_usable_is_never_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
