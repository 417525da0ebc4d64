#include "daemon/gpu/sanitizer.h"

#include <sanitizer/lsan_interface.h>

/* NULL unless the sanitizer's runtime is linked in. */
#pragma weak __lsan_do_leak_check

void sanitizer_check_leaks(void) {
    if (__lsan_do_leak_check)
        __lsan_do_leak_check();
}

/* The layer leaks state of its own. It reports any Vulkan object that the daemon leaks. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:libVkLayer_khronos_validation.so";
}
