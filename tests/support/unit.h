/* Includes cmocka, after the headers that it needs, and defines what the C unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "proto/containers.h"
#include "proto/pack.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)

/* Returns a random number below a bound of at most 2^31. The sequence is the same on every run. */
static inline uint32_t draw(uint32_t bound) {
    static unsigned short seed[3] = {1, 2, 3};
    return (uint32_t)nrand48(seed) % bound;
}

static inline void assert_mentions(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

/* Appends msgpack that is written as words: "{2" and "[3" start a map and a list, "#8" is 8 bytes
 * of bin that each hold 1, "true" and numbers are themselves, and any other word is a string. */
static inline void pack_words(msgpack_sbuffer *buffer, const char *words) {
    msgpack_packer packer;
    msgpack_packer_init(&packer, buffer, msgpack_sbuffer_write);
    while (*(words += strspn(words, " "))) {
        size_t length = strcspn(words, " "), count = strtoull(words + 1, NULL, 10);
        if (*words == '{') {
            msgpack_pack_map(&packer, count);
        } else if (*words == '[') {
            msgpack_pack_array(&packer, count);
        } else if (*words == '#') {
            msgpack_pack_bin(&packer, count);
            while (count--)
                msgpack_pack_bin_body(&packer, "\1", 1);
        } else if (strncmp(words, "true", length) == 0) {
            msgpack_pack_true(&packer);
        } else if (memchr(words, '.', length)) {
            msgpack_pack_double(&packer, strtod(words, NULL));
        } else if (*words == '-') {
            msgpack_pack_int64(&packer, strtoll(words, NULL, 10));
        } else if (*words >= '0' && *words <= '9') {
            msgpack_pack_uint64(&packer, strtoull(words, NULL, 10));
        } else {
            msgpack_pack_str(&packer, length);
            msgpack_pack_str_body(&packer, words, length);
        }
        words += length;
    }
}
