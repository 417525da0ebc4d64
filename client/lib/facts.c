#include "client/lib/facts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/client.h"
#include "proto/unpack.h"

/* The walk runs twice: with no `facts` it only measures. */
struct walk {
    char name[256]; /* a value whose name is longer is left out */
    vkm_arg *facts;
    size_t count;
    char *text;
    size_t text_size;
};

static const char *keep_text(struct walk *walk, const char *text, size_t length) {
    char *copy = walk->facts ? memcpy(walk->text + walk->text_size, text, length) : NULL;
    walk->text_size += length + 1;
    return copy;
}

static vkm_arg scalar(struct walk *walk, const msgpack_object *value) {
    switch (value->type) {
    case MSGPACK_OBJECT_BOOLEAN:
        return vkm_bool(NULL, value->via.boolean);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return vkm_uint(NULL, value->via.u64);
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return vkm_int(NULL, value->via.i64);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return vkm_float(NULL, value->via.f64);
    case MSGPACK_OBJECT_STR:
        return vkm_text(NULL, keep_text(walk, value->via.str.ptr, value->via.str.size));
    default:
        return vkm_end();
    }
}

static void visit(struct walk *walk, size_t name_length, const msgpack_object *value);

static void descend(struct walk *walk, size_t name_length, msgpack_object_str key,
                    const msgpack_object *value) {
    size_t room = sizeof walk->name - name_length;
    int added = snprintf(walk->name + name_length, room, "%s%.*s", name_length ? "." : "",
                         (int)key.size, key.ptr);
    if (added > 0 && (size_t)added < room)
        visit(walk, name_length + (size_t)added, value);
}

static bool is_envelope_key(const msgpack_object *key) {
    return unpack_is(key, "version") || unpack_is(key, "id") || unpack_is(key, "status");
}

/* unpack_message() bounds the depth. */
static void visit(struct walk *walk, size_t name_length, const msgpack_object *value) {
    if (value->type == MSGPACK_OBJECT_MAP) {
        for (uint32_t i = 0; i < value->via.map.size; i++) {
            const msgpack_object_kv *entry = &value->via.map.ptr[i];
            if (entry->key.type == MSGPACK_OBJECT_STR &&
                (name_length > 0 || !is_envelope_key(&entry->key)))
                descend(walk, name_length, entry->key.via.str, &entry->val);
        }
    } else if (value->type == MSGPACK_OBJECT_ARRAY) {
        for (uint32_t i = 0; i < value->via.array.size; i++) {
            char digits[sizeof "4294967295"];
            msgpack_object_str key = {.ptr = digits};
            key.size = (uint32_t)snprintf(digits, sizeof digits, "%" PRIu32, i);
            descend(walk, name_length, key, &value->via.array.ptr[i]);
        }
    } else {
        vkm_arg fact = scalar(walk, value);
        if (fact.kind == VKM_ARG_END)
            return;
        fact.name = keep_text(walk, walk->name, name_length);
        if (walk->facts)
            walk->facts[walk->count] = fact;
        walk->count++;
    }
}

vkm_arg *facts_flatten(const msgpack_object *map, struct error *error) {
    struct walk measured = {.count = 0};
    visit(&measured, 0, map);
    /* The zeroes end the list and each string. */
    vkm_arg *facts = allocate(1, (measured.count + 1) * sizeof *facts + measured.text_size, error);
    if (facts) {
        struct walk walk = {.facts = facts, .text = (char *)(facts + measured.count + 1)};
        visit(&walk, 0, map);
    }
    return facts;
}

void vkm_facts_free(vkm_arg *facts) {
    free(facts);
}
