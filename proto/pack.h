/* Writes msgpack. These functions return nothing: a writer that can fail remembers the failure, and
 * its owner checks once, when the message is complete. */
#pragma once

#include <msgpack.h>
#include <stdbool.h>
#include <stdint.h>

void pack_string(msgpack_packer *packer, const char *text);

/* Each of these writes a map's key and its value. */
void pack_key_string(msgpack_packer *packer, const char *key, const char *text);
void pack_key_uint(msgpack_packer *packer, const char *key, uint64_t value);
void pack_key_int(msgpack_packer *packer, const char *key, int64_t value);
void pack_key_bool(msgpack_packer *packer, const char *key, bool value);
/* pack_key_uints() writes a list of numbers, such as a shape. */
void pack_key_uints(msgpack_packer *packer, const char *key, const uint64_t *values, size_t count);

/* These three write a key and its value's header. The caller then writes the entries or the
 * bytes. */
void pack_key_map(msgpack_packer *packer, const char *key, size_t count);
void pack_key_array(msgpack_packer *packer, const char *key, size_t count);
void pack_key_bin(msgpack_packer *packer, const char *key, size_t size);
