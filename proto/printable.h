/* Making someone else's bytes fit for a message or a log. */
#ifndef PROTO_PRINTABLE_H
#define PROTO_PRINTABLE_H

#include <stdbool.h>
#include <stddef.h>

/* Whether it is UTF-8 with no control character. */
bool is_printable(const char *text, size_t length);

/* Copies text as terminated, valid UTF-8, with \xNN for each byte of a control character or of a
 * broken sequence. Text that does not fit `size`, which is at least 4, is cut and ends in "...". */
void printable_copy(char *out, size_t size, const char *text, size_t length);

/* A name that a client sent, short enough to leave room for the sentence around it. */
struct printable_name {
    char text[80];
};
struct printable_name printable_name(const char *text, size_t length);

#endif
