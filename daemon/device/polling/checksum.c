#include "daemon/device/polling/checksum.h"

#include <string.h>
#include <uv.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef uint32_t vector __attribute__((vector_size(VECTOR_BYTES), may_alias));

bool checksum_draw_keys(struct checksum_keys *keys, struct error *error) {
    int failure = uv_random(NULL, NULL, keys, sizeof *keys, 0, NULL);
    return !failure ||
           FAIL(error, VKM_FAILED, "cannot draw random numbers: %s", uv_strerror(failure));
}

/* terms() returns a vector's two products, each as its low word and then its high word. */
static inline vector terms(vector words, vector keys) {
    vector keyed = words + keys;
#ifdef __SSE2__
    return (vector)_mm_mul_epu32((__m128i)keyed, _mm_srli_epi64((__m128i)keyed, 32));
#else
    uint64_t first = (uint64_t)keyed[0] * keyed[1], second = (uint64_t)keyed[2] * keyed[3];
    return (vector){(uint32_t)first, first >> 32, (uint32_t)second, second >> 32};
#endif
}

static void add(struct checksum *checksum, vector sums, size_t vectors) {
    checksum->low += sums[0] + sums[2];
    checksum->high += sums[1] + sums[3];
    checksum->size += (uint32_t)(vectors * VECTOR_BYTES);
}

/* The store is volatile so that the compiler makes it from the very value that is summed. */
static inline vector store_and_hash(volatile vector *to, const char *from, size_t size,
                                    vector keys) {
    vector words = {0};
    memcpy(&words, from, size);
    *to = words;
    return terms(words, keys);
}

void checksum_append(const struct checksum_keys *keys, struct checksum *checksum, char *start,
                     const void *from, size_t size) {
    const vector *key = (const vector *)((const char *)keys->for_data + checksum->size);
    vector *to = (vector *)(start + checksum->size), sums = {0};
    const char *bytes = from;
    size_t count = size / VECTOR_BYTES, rest = size % VECTOR_BYTES;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        sums += store_and_hash(to + i, bytes + i * VECTOR_BYTES, VECTOR_BYTES, key[i]);
    if (rest)
        sums += store_and_hash(to + count, bytes + size - rest, rest, key[count]);
    add(checksum, sums, count + (rest != 0));
}

struct checksum checksum_of(const struct checksum_keys *keys, const char *start, uint32_t size) {
    const vector *key = (const vector *)keys->for_data, *words = (const vector *)start;
    struct checksum checksum = {0};
    vector sums = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < size / VECTOR_BYTES; i++)
        sums += terms(words[i], key[i]);
    add(&checksum, sums, size / VECTOR_BYTES);
    return checksum;
}

struct seal checksum_seal(const struct checksum_keys *keys, struct checksum checksum,
                          uint32_t sequence, uint32_t tag, uint32_t launch) {
    add(&checksum, terms((vector){sequence, tag, launch, 0}, *(const vector *)keys->for_seal), 0);
    return (struct seal){sequence, tag, checksum.low, checksum.high};
}
