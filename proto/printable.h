/* Makes untrusted bytes safe to show in a message or a log. */
#pragma once

#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* True if the text is UTF-8 with no control character. */
bool is_printable(const char *text, size_t length);

/* printable_copy() copies text as valid UTF-8 that ends with a NUL. Each byte of a control
 * character or of a broken sequence becomes \xNN. Text that does not fit `size`, which is at least
 * 4, is cut and ends in "...". */
void printable_copy(char *out, size_t size, const char *text, size_t length);

/* printable_format() is vsnprintf(), with the result made safe as printable_copy() makes it. */
#define PRINTABLE_LINE_SIZE (PATH_MAX + 1024) /* the largest `size` that it takes */
void printable_format(char *out, size_t size, const char *format, va_list args)
    __attribute__((format(printf, 3, 0)));

/* printable_name() copies a name from a client, short enough to fit in an error's sentence. */
struct printable_name {
    char text[80];
};
struct printable_name printable_name(const char *text, size_t length);
/* printable_string() does the same for text that ends with a NUL. */
struct printable_name printable_string(const char *text);
