/* cmocka, with the headers that it needs first, and an assertion on messages. */
#ifndef TESTS_CLI_SUPPORT_H
#define TESTS_CLI_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define COUNT(list) (sizeof(list) / sizeof *(list))

static inline void assert_says(const char *message, const char *part) {
    if (!strstr(message, part))
        fail_msg("\"%s\" lacks \"%s\"", message, part);
}

#endif
