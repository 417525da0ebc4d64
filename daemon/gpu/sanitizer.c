#include "daemon/gpu/sanitizer.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are the sanitizer's */

/* NULL unless the sanitizer's runtime is linked in. */
__attribute__((weak)) void __lsan_do_leak_check(void);
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
__attribute__((visibility("default"))) const char *__lsan_default_options(void);

/* The layer leaks state of its own, and lavapipe 25 leaks 2,352 bytes once. The layer reports any
 * Vulkan object that the daemon leaks. */
const char *__lsan_default_suppressions(void) {
    return "leak:libVkLayer_khronos_validation.so\nleak:libvulkan_lvp.so";
}

const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}

/* NOLINTEND(bugprone-reserved-identifier) */

void sanitizer_check_leaks(void) {
    if (__lsan_do_leak_check)
        __lsan_do_leak_check();
}
