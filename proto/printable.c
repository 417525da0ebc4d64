#include "proto/printable.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define ESCAPE_SIZE 4

/* character_size() returns the first character's size, or 0 if it is a control or is not UTF-8. */
static size_t character_size(const uint8_t *text, size_t length) {
    if (text[0] < 0x80)
        return text[0] >= 0x20 && text[0] != 0x7f;
    /* The least code of each size rules out overlong forms, and the controls 0x80 to 0x9f. */
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    size_t size = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc0 || text[0] >= 0xf8 || size > length)
        return 0;
    uint32_t code = text[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    return code < least[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? 0 : size;
}

bool is_printable(const char *text, size_t length) {
    for (size_t at = 0, size; at < length; at += size) {
        size = character_size((const uint8_t *)text + at, length - at);
        if (!size)
            return false;
    }
    return true;
}

void printable_copy(char *out, size_t size, const char *text, size_t length) {
    static const char dots[] = "...";
    size_t used = 0, cut = 0;
    for (size_t at = 0; at < length;) {
        size_t whole = character_size((const uint8_t *)text + at, length - at);
        size_t needed = whole ? whole : ESCAPE_SIZE;
        if (used + needed >= size) {
            memcpy(out + cut, dots, sizeof dots);
            return;
        }
        if (whole)
            memcpy(out + used, text + at, whole);
        else
            snprintf(out + used, ESCAPE_SIZE + 1, "\\x%02x", (uint8_t)text[at]);
        at += whole ? whole : 1;
        used += needed;
        if (used + sizeof dots <= size)
            cut = used;
    }
    out[used] = '\0';
}

struct printable_name printable_name(const char *text, size_t length) {
    struct printable_name name;
    printable_copy(name.text, sizeof name.text, text, length);
    return name;
}

struct printable_name printable_string(const char *text) {
    return printable_name(text, strlen(text));
}

void printable_format(char *out, size_t size, const char *format, va_list args) {
    char text[PRINTABLE_LINE_SIZE];
    vsnprintf(text, size, format, args);
    printable_copy(out, size, text, strlen(text));
}
