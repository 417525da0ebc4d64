/* Makes untrusted bytes safe to show in a message or a log. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* True if the text is UTF-8 with no control character. */
bool is_printable(const char *text, size_t length);

/* printable_copy() copies text as valid UTF-8 that ends with a NUL. Each byte of a control
 * character or of a broken sequence becomes \xNN. Text that does not fit `size`, which is at least
 * 4, is cut and ends in "...". */
void printable_copy(char *out, size_t size, const char *text, size_t length);

/* printable_name() copies a name from a client, short enough to fit in an error's sentence. */
struct printable_name {
    char text[80];
};
struct printable_name printable_name(const char *text, size_t length);
