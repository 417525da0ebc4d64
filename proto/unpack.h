/* Reading msgpack that someone else wrote. */
#ifndef PROTO_UNPACK_H
#define PROTO_UNPACK_H

#include <msgpack.h>
#include <stdint.h>

#include "proto/error.h"

/* A parsed value takes 24 bytes where its encoding may take one, so a message may hold only this
 * many. The longest valid request holds about a sixth of them. */
#define UNPACK_MAX_VALUES 65536

/* The byte before the eight of a uint 64. */
#define UNPACK_UINT64_FORMAT 0xcf

/* Parses exactly one value, within PROTO_MAX_NESTING and UNPACK_MAX_VALUES, into `parsed->data`.
 * Strings and binaries point into `bytes`, unaligned. Whether or not it succeeds, release `parsed`
 * with msgpack_unpacked_destroy(). */
bool unpack_message(const void *bytes, size_t size, msgpack_unpacked *parsed, struct error *error);

/* The value of a string key; NULL if `map` is NULL, is not a map, or lacks the key. */
const msgpack_object *unpack_find(const msgpack_object *map, const char *key);
/* Likewise, and NULL if the value is of another type. */
const msgpack_object *unpack_find_typed(const msgpack_object *map, const char *key,
                                        msgpack_object_type type);
/* False, leaving `value` alone, unless the key holds an integer that is not negative. */
bool unpack_find_uint(const msgpack_object *map, const char *key, uint64_t *value);

/* Whether `value`, which may be NULL, is this string. */
bool unpack_is(const msgpack_object *value, const char *text);

#endif
