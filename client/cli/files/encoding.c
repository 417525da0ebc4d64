#include "client/cli/files/encoding.h"

#include <iconv.h>
#include <stdint.h>
#include <string.h>

#include "client/cli/files/bad.h"

static bool convert(const char *encoding, struct block *file, struct error *error) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return BAD(error, "--encoding '%s' is unknown; 'iconv -l' lists the names", encoding);
    /* A byte becomes at most one character, which takes up to four. */
    struct block text = {0};
    bool good = block_reserve(&text, 4 * file->size + 1, error);
    char *from = file->bytes, *to = text.bytes;
    size_t left = file->size, capacity = 4 * file->size;
    good = good && (iconv(converter, &from, &left, &to, &capacity) != (size_t)-1 ||
                    BAD(error, "byte %zu is not valid %s; give the file's own --encoding",
                        file->size - left + 1, encoding));
    iconv_close(converter);
    if (good)
        text.bytes[text.size = (size_t)(to - text.bytes)] = '\0';
    free(file->bytes);
    *file = text;
    return good;
}

bool encoding_decode(const char *encoding, struct block *file, struct error *error) {
    return (!encoding || convert(encoding, file, error)) &&
           (!memchr(file->bytes, '\0', file->size) ||
            BAD(error, "this is UTF-16 or binary; give --encoding UTF-16, or --dtype and --shape"));
}
