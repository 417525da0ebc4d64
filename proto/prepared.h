/* The two binary messages: a run of a prepared program, and its plain success. Both begin with a
 * byte that msgpack never uses, and lie in a message at any alignment. docs/user/protocol.md
 * describes them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define PREPARED_MARK 0xc1

#define PREPARED_STATS 1U    /* The reply is to have `stats`. */
#define PREPARED_DEADLINE 2U /* `deadline_us` applies. */

/* A prepared run is this header, and then one struct prepared_operand for each operand. */
struct prepared_run {
    uint8_t mark;
    uint8_t flags;
    int16_t priority;
    uint32_t program;
    uint64_t id;
    uint64_t after; /* 0 for none */
    uint64_t deadline_us;
};

struct prepared_operand {
    uint64_t buffer, offset;
};

/* This answers a prepared run whose reply would have no data, stats or varying length. */
struct prepared_success {
    uint64_t mark;
    uint64_t id;
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(struct prepared_run) == 32,
               "the structs have the layout of the messages");

static inline bool message_is_binary(const void *message, size_t size) {
    return size && *(const uint8_t *)message == PREPARED_MARK;
}

/* prepared_operand_at() reads one entry of a list of operands that may be unaligned. */
static inline struct prepared_operand prepared_operand_at(const void *operands, size_t position) {
    struct prepared_operand operand;
    memcpy(&operand, (const char *)operands + position * sizeof operand, sizeof operand);
    return operand;
}
