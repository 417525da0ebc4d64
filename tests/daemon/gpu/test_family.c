/* Tests the choice of the queue family that takes the jobs. */
#include "daemon/gpu/adapter.h"
#include "tests/support/unit.h"

#define FAMILY(flags, bits)                                                                        \
    { .queueFlags = (flags), .timestampValidBits = (bits) }
#define GRAPHICS_AND_COMPUTE (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)

static const VkQueueFamilyProperties families[] = {FAMILY(GRAPHICS_AND_COMPUTE, 64),
                                                   FAMILY(VK_QUEUE_TRANSFER_BIT, 64),
                                                   FAMILY(VK_QUEUE_COMPUTE_BIT, 64)};

TEST(nvidia_takes_the_family_with_graphics) {
    assert_int_equal(adapter_choose_family(GPU_CLASS_NVIDIA, families, 3), 0);
}

TEST(other_devices_take_the_family_without_graphics) {
    assert_int_equal(adapter_choose_family(GPU_CLASS_OTHER, families, 3), 2);
}

TEST(a_device_without_the_wanted_family_takes_another) {
    assert_int_equal(adapter_choose_family(GPU_CLASS_CPU, families, 2), 0);
    assert_int_equal(adapter_choose_family(GPU_CLASS_NVIDIA, families + 1, 2), 1);
}

TEST(a_family_that_is_not_usable_is_never_taken) {
    const VkQueueFamilyProperties unusable[] = {FAMILY(GRAPHICS_AND_COMPUTE, 0),
                                                FAMILY(VK_QUEUE_TRANSFER_BIT, 64)};
    assert_int_equal(adapter_choose_family(GPU_CLASS_NVIDIA, unusable, 2), 2);
    assert_int_equal(adapter_choose_family(GPU_CLASS_OTHER, unusable, 2), 2);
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
