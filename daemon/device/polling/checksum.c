#include "daemon/device/polling/checksum.h"

#include <string.h>
#include <uv.h>

bool checksum_draw_keys(struct checksum_keys *keys, struct error *error) {
    int failure = uv_random(NULL, NULL, keys, sizeof *keys, 0, NULL);
    return !failure ||
           FAIL(error, VKM_FAILED, "cannot draw random numbers: %s", uv_strerror(failure));
}

/* This defines a function that adds bytes to the checksum, `width` at a time, and copies them
 * unless `to` is NULL. */
#define DEFINE_ADD(name, width)                                                                    \
    static void name(const char *keys, struct checksum *checksum, char *to, const char *from,      \
                     size_t size) {                                                                \
        typedef uint32_t words __attribute__((vector_size(width), aligned(1), may_alias));         \
        typedef uint64_t pairs __attribute__((vector_size(width)));                                \
        words sums = {0};                                                                          \
        for (size_t at = 0; at < size; at += (width)) {                                            \
            const words data = *(const words *)(from + at);                                        \
            if (to)                                                                                \
                *(words *)(to + at) = data;                                                        \
            const pairs keyed = (pairs)(data + *(const words *)(keys + at));                       \
            sums += (words)((keyed & UINT32_MAX) * (keyed >> 32));                                 \
        }                                                                                          \
        for (size_t i = 0; i < (width) / sizeof(uint32_t); i += 2) {                               \
            checksum->low += sums[i];                                                              \
            checksum->high += sums[i + 1];                                                         \
        }                                                                                          \
    }

/* clang-format off */
DEFINE_ADD(add_by_16, 16)
#ifdef __x86_64__
__attribute__((target("avx2"))) DEFINE_ADD(add_by_32, 32)
__attribute__((target("avx512f,avx512dq"))) DEFINE_ADD(add_by_64, 64)
#endif

/* add() takes whole cache lines. The widest accesses save a twentieth of a small job's time. */
static void add(const struct checksum_keys *keys, struct checksum *checksum, char *to,
                const char *from, size_t size) {
    /* clang-format on */
    __typeof__(add_by_16) *widest = add_by_16;
#ifdef __x86_64__
    widest = __builtin_cpu_supports("avx512dq") ? add_by_64
             : __builtin_cpu_supports("avx2")   ? add_by_32
                                                : widest;
#endif
    widest((const char *)keys->for_data + checksum->size, checksum, to, from, size);
    checksum->size += (uint32_t)size;
}

void checksum_append(const struct checksum_keys *keys, struct checksum *checksum, char *start,
                     const void *from, size_t size) {
    const size_t rest = size % CACHE_LINE;
    add(keys, checksum, start + checksum->size, from, size - rest);
    if (rest) {
        char last[CACHE_LINE] = {0};
        memcpy(last, (const char *)from + size - rest, rest);
        add(keys, checksum, start + checksum->size, last, sizeof last);
    }
}

struct checksum checksum_of(const struct checksum_keys *keys, const char *start, uint32_t size) {
    struct checksum checksum = {0};
    if (size)
        add(keys, &checksum, NULL, start, size);
    return checksum;
}

struct seal checksum_seal(const struct checksum_keys *keys, struct checksum checksum,
                          uint32_t sequence, uint32_t tag, uint32_t launch) {
    const uint32_t *key = keys->for_seal;
    const uint64_t first = (uint64_t)(sequence + key[0]) * (tag + key[1]);
    const uint64_t second = (uint64_t)(launch + key[2]) * key[3];
    return (struct seal){sequence, tag, checksum.low + (uint32_t)first + (uint32_t)second,
                         checksum.high + (uint32_t)(first >> 32) + (uint32_t)(second >> 32)};
}
