#include "proto/unpack.h"

#include "proto/bounds.h"
#include "proto/names.h"

/* msgpack-c reserves memory for a container's declared count before it reads the contents, so a
 * walk over the headers comes first and shows that the contents are there. */

struct cursor {
    const uint8_t *at;
    size_t left;
};

struct header {
    bool container;
    uint64_t children; /* a map's keys count too */
    uint64_t payload;  /* bytes to skip */
};

#define FIRST_FORMAT 0xc0
#define UNUSED_FORMAT 0xc1
#define LAST_FORMAT 0xdf

/* For each format from FIRST_FORMAT on, this has the size of its length field, the bytes that
 * follow whatever the length is, and the children for each unit of length (0 if the length counts
 * bytes). */
static const struct format {
    uint8_t length_size, fixed, children;
} formats[LAST_FORMAT - FIRST_FORMAT + 1] = {
    {0, 0, 0}, {0, 0, 0}, {0, 0, 0}, {0, 0, 0},             /* nil, unused, false, true */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* bin */
    {1, 1, 0}, {2, 1, 0}, {4, 1, 0},                        /* ext */
    {0, 4, 0}, {0, 8, 0},                                   /* float */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* uint */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* int */
    {0, 2, 0}, {0, 3, 0}, {0, 5, 0}, {0, 9, 0}, {0, 17, 0}, /* fixext */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* str */
    {2, 0, 1}, {4, 0, 1},                                   /* array */
    {2, 0, 2}, {4, 0, 2},                                   /* map */
};

static bool cut_short(struct error *error) {
    return FAIL(error, VKM_BAD_MESSAGE, "the message is not msgpack, or is cut short");
}

static bool read_header(struct cursor *cursor, struct header *header, struct error *error) {
    if (!cursor->left)
        return cut_short(error);
    uint8_t first = *cursor->at++;
    cursor->left--;
    *header = (struct header){0};
    if (first == UNUSED_FORMAT)
        return FAIL(error, VKM_BAD_MESSAGE, "the message is not msgpack: it has the byte 0xc1");
    if (first >= FIRST_FORMAT && first <= LAST_FORMAT) {
        const struct format *format = &formats[first - FIRST_FORMAT];
        if (cursor->left < format->length_size)
            return cut_short(error);
        uint64_t length = 0;
        for (unsigned i = 0; i < format->length_size; i++)
            length = length << 8 | *cursor->at++;
        cursor->left -= format->length_size;
        header->container = format->children != 0;
        header->children = length * format->children;
        header->payload = header->container ? 0 : length + format->fixed;
    } else if ((first & 0xe0) == 0x80) { /* fixmap, fixarray */
        header->container = true;
        header->children = (uint64_t)(first & 0x0f) * (first & 0x10 ? 1 : 2);
    } else if ((first & 0xe0) == 0xa0) { /* fixstr */
        header->payload = first & 0x1f;
    }
    return true;
}

static bool check_bounds(struct cursor cursor, struct error *error) {
    uint64_t remaining[PROTO_MAX_NESTING + 1] = {1};
    uint64_t values = 1;
    for (int depth = 0; depth >= 0;) {
        if (!remaining[depth]) {
            depth--;
            continue;
        }
        remaining[depth]--;
        struct header header;
        if (!read_header(&cursor, &header, error))
            return false;
        if (header.payload + header.children > cursor.left)
            return cut_short(error);
        cursor.at += header.payload;
        cursor.left -= header.payload;
        if (!header.container)
            continue;
        if (depth == PROTO_MAX_NESTING)
            return FAIL(error, VKM_TOO_LARGE, "the message's nesting is past the limit of %d",
                        PROTO_MAX_NESTING);
        values += header.children;
        if (values > UNPACK_MAX_VALUES)
            return FAIL(error, VKM_TOO_LARGE, "the message is past the limit of %d values",
                        UNPACK_MAX_VALUES);
        remaining[++depth] = header.children;
    }
    if (cursor.left)
        return FAIL(error, VKM_BAD_MESSAGE,
                    "the message is not one msgpack value: %zu trailing bytes follow the first",
                    cursor.left);
    return true;
}

bool unpack_message(const void *bytes, size_t size, msgpack_unpacked *parsed, struct error *error) {
    msgpack_unpacked_init(parsed);
    if (!check_bounds((struct cursor){bytes, size}, error))
        return false;
    size_t offset = 0;
    msgpack_unpack_return result = msgpack_unpack_next(parsed, bytes, size, &offset);
    if (result == MSGPACK_UNPACK_NOMEM_ERROR)
        return FAIL(error, VKM_NO_MEMORY, "no host memory to parse the message");
    return result == MSGPACK_UNPACK_SUCCESS || cut_short(error);
}

bool unpack_is(const msgpack_object *value, const char *text) {
    return value && value->type == MSGPACK_OBJECT_STR &&
           name_is(text, value->via.str.ptr, value->via.str.size);
}

const msgpack_object *unpack_find(const msgpack_object *map, const char *key) {
    if (!map || map->type != MSGPACK_OBJECT_MAP)
        return NULL;
    for (uint32_t i = 0; i < map->via.map.size; i++) {
        if (unpack_is(&map->via.map.ptr[i].key, key))
            return &map->via.map.ptr[i].val;
    }
    return NULL;
}

const msgpack_object *unpack_find_typed(const msgpack_object *map, const char *key,
                                        msgpack_object_type type) {
    const msgpack_object *value = unpack_find(map, key);
    return value && value->type == type ? value : NULL;
}

bool unpack_find_uint(const msgpack_object *map, const char *key, uint64_t *value) {
    const msgpack_object *found = unpack_find_typed(map, key, MSGPACK_OBJECT_POSITIVE_INTEGER);
    if (found)
        *value = found->via.u64;
    return found != NULL;
}
