/* Writes msgpack to memory that is known to have space, without msgpack-c's callbacks. Constant
 * keys are most of a request, and these functions write one in a few instructions. Each returns the
 * end of what it wrote. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

/* A number takes at most this many bytes. */
#define PUT_MAX_NUMBER_BYTES 9

static inline char *put_byte(char *at, unsigned byte) {
    *at = (char)byte;
    return at + 1;
}

static inline char *put_true(char *at) {
    return put_byte(at, 0xc3);
}

/* put_wide() writes a format byte, and then the low `size` bytes of the value. It may overwrite
 * PUT_MAX_NUMBER_BYTES in all. */
static inline char *put_wide(char *at, unsigned format, uint64_t value, unsigned size) {
    const uint64_t bytes = htobe64(value << (64 - 8 * size));
    memcpy(put_byte(at, format), &bytes, sizeof bytes);
    return at + 1 + size;
}

static inline char *put_uint(char *at, uint64_t value) {
    if (value <= INT8_MAX)
        return put_byte(at, (unsigned)value);
    if (value <= UINT8_MAX)
        return put_wide(at, 0xcc, value, 1);
    if (value <= UINT16_MAX)
        return put_wide(at, 0xcd, value, 2);
    return value <= UINT32_MAX ? put_wide(at, 0xce, value, 4) : put_wide(at, 0xcf, value, 8);
}

/* These two write the header of a map or a list of up to 65,535 entries. */
static inline char *put_map(char *at, size_t count) {
    return count < 16 ? put_byte(at, 0x80 | (unsigned)count) : put_wide(at, 0xde, count, 2);
}

static inline char *put_list(char *at, size_t count) {
    return count < 16 ? put_byte(at, 0x90 | (unsigned)count) : put_wide(at, 0xdc, count, 2);
}

/* put_key() and put_name() write a string of up to 31 bytes. put_key() is for a constant, and
 * also overwrites the byte after it. */
static inline char *put_key(char *at, const char *key) {
    const size_t length = strlen(key);
    memcpy(at + 1, key, length + 1);
    return put_byte(at, 0xa0 | (unsigned)length) + length;
}

static inline char *put_name(char *at, const char *name) {
    size_t length = 0;
    for (; name[length]; length++)
        at[1 + length] = name[length];
    return put_byte(at, 0xa0 | (unsigned)length) + length;
}

static inline char *put_uints(char *at, const uint64_t *values, size_t count) {
    at = put_list(at, count);
    for (size_t i = 0; i < count; i++)
        at = put_uint(at, values[i]);
    return at;
}
