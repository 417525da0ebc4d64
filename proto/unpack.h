/* Parses msgpack from an untrusted peer, within fixed bounds. */
#pragma once

#include <msgpack.h>
#include <stdint.h>

#include "proto/error.h"

/* A parsed value takes 24 bytes where its encoding may take one, so a message may hold only this
 * many. The longest valid request holds about a sixth of them. */
#define UNPACK_MAX_VALUES 65536

/* unpack_message() parses exactly one value, within PROTO_MAX_NESTING and UNPACK_MAX_VALUES, into
 * `parsed->data`. Strings and binaries point into `bytes`, unaligned. Release `parsed` with
 * msgpack_unpacked_destroy(), after a failure too. */
bool unpack_message(const void *bytes, size_t size, msgpack_unpacked *parsed, struct error *error);

/* unpack_find() returns a key's value, or NULL if `map` is NULL, is not a map, or lacks the key. */
const msgpack_object *unpack_find(const msgpack_object *map, const char *key);
/* unpack_find_typed() also returns NULL if the value has another type. */
const msgpack_object *unpack_find_typed(const msgpack_object *map, const char *key,
                                        msgpack_object_type type);
/* unpack_find_uint() stores a key's value and returns true only if it is an unsigned integer. */
bool unpack_find_uint(const msgpack_object *map, const char *key, uint64_t *value);

/* True if `value`, which may be NULL, is this string. */
bool unpack_is(const msgpack_object *value, const char *text);
