#include "proto/pack.h"

#include <string.h>

void pack_string(msgpack_packer *packer, const char *text) {
    size_t length = strlen(text);
    msgpack_pack_str(packer, length);
    msgpack_pack_str_body(packer, text, length);
}

void pack_key_string(msgpack_packer *packer, const char *key, const char *text) {
    pack_string(packer, key);
    pack_string(packer, text);
}

void pack_key_uint(msgpack_packer *packer, const char *key, uint64_t value) {
    pack_string(packer, key);
    msgpack_pack_uint64(packer, value);
}

void pack_key_int(msgpack_packer *packer, const char *key, int64_t value) {
    pack_string(packer, key);
    msgpack_pack_int64(packer, value);
}

void pack_key_bool(msgpack_packer *packer, const char *key, bool value) {
    pack_string(packer, key);
    if (value)
        msgpack_pack_true(packer);
    else
        msgpack_pack_false(packer);
}

void pack_key_uints(msgpack_packer *packer, const char *key, const uint64_t *values, size_t count) {
    pack_key_array(packer, key, count);
    for (size_t i = 0; i < count; i++)
        msgpack_pack_uint64(packer, values[i]);
}

void pack_key_map(msgpack_packer *packer, const char *key, size_t count) {
    pack_string(packer, key);
    msgpack_pack_map(packer, count);
}

void pack_key_array(msgpack_packer *packer, const char *key, size_t count) {
    pack_string(packer, key);
    msgpack_pack_array(packer, count);
}

void pack_key_bin(msgpack_packer *packer, const char *key, size_t size) {
    pack_string(packer, key);
    msgpack_pack_bin(packer, size);
}
