#include "client/lib/encoding/args.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "proto/names.h"
#include "proto/unpack.h"

static bool check_value(const vkm_arg *arg, struct error *error) {
    switch (arg->kind) {
    case VKM_ARG_BOOL:
    case VKM_ARG_INT:
    case VKM_ARG_UINT:
    case VKM_ARG_FLOAT:
        return true;
    case VKM_ARG_TEXT:
        return require(arg->value.text, arg->name, error);
    case VKM_ARG_INPUT:
        return require(arg->value.input, arg->name, error);
    case VKM_ARG_OUTPUT:
        return require(arg->value.output, arg->name, error);
    default:
        return BAD(error, "%s has the unknown kind %d", arg->name, (int)arg->kind);
    }
}

static bool are_input_and_output(const vkm_arg *a, const vkm_arg *b) {
    return (a->kind == VKM_ARG_INPUT && b->kind == VKM_ARG_OUTPUT) ||
           (a->kind == VKM_ARG_OUTPUT && b->kind == VKM_ARG_INPUT);
}

static bool is_repeat(const vkm_arg *args, const vkm_arg *arg) {
    for (const vkm_arg *earlier = args; earlier != arg; earlier++) {
        if (!are_input_and_output(earlier, arg) && strcmp(earlier->name, arg->name) == 0)
            return true;
    }
    return false;
}

bool args_check(const vkm_arg *args, struct error *error) {
    FOR_EACH_ARG(arg, args) {
        if (arg - args == ARGS_MAX_COUNT)
            return FAIL(error, VKM_TOO_LARGE, "a list has at most %d arguments", ARGS_MAX_COUNT);
        if (!require(arg->name, "an argument's name", error))
            return false;
        if (strlen(arg->name) > ARGS_MAX_NAME)
            return BAD(error, "a name has at most %d bytes, unlike %s", ARGS_MAX_NAME, arg->name);
        if (is_repeat(args, arg))
            return BAD(error, "%s is given twice", arg->name);
        if (!check_value(arg, error))
            return false;
    }
    return true;
}

static bool is_among(const char *const *names, const char *name) {
    return names_find(names, name, strlen(name)) >= 0;
}

bool args_check_options(const vkm_arg *args, const char *const *own_keys, struct error *error) {
    static const char *const header_keys[] = {"version", "id", "after", "command", NULL};
    if (!args_check(args, error))
        return false;
    FOR_EACH_ARG(arg, args) {
        if (arg->kind == VKM_ARG_INPUT || arg->kind == VKM_ARG_OUTPUT ||
            is_among(header_keys, arg->name) || is_among(own_keys, arg->name))
            return BAD(error, "%s is not an option of a request", arg->name);
    }
    return true;
}

struct arg_counts args_count(const vkm_arg *args) {
    struct arg_counts counts = {0};
    FOR_EACH_ARG(arg, args) {
        if (arg->kind == VKM_ARG_INPUT)
            counts.inputs++;
        else if (arg->kind == VKM_ARG_OUTPUT)
            counts.outputs++;
        else
            counts.options++;
    }
    return counts;
}

bool args_has_input(const vkm_arg *args, const char *name) {
    FOR_EACH_ARG(arg, args) {
        if (arg->kind == VKM_ARG_INPUT && strcmp(arg->name, name) == 0)
            return true;
    }
    return false;
}

void args_pack_options(msgpack_packer *packer, const vkm_arg *args) {
    FOR_EACH_ARG(arg, args) {
        switch (arg->kind) {
        case VKM_ARG_BOOL:
            pack_key_bool(packer, arg->name, arg->value.u != 0);
            break;
        case VKM_ARG_INT:
            pack_key_int(packer, arg->name, arg->value.i);
            break;
        case VKM_ARG_UINT:
            pack_key_uint(packer, arg->name, arg->value.u);
            break;
        case VKM_ARG_FLOAT:
            pack_string(packer, arg->name);
            msgpack_pack_double(packer, arg->value.f);
            break;
        case VKM_ARG_TEXT:
            pack_key_string(packer, arg->name, arg->value.text);
            break;
        default:
            break;
        }
    }
}

/* ---- Making a list from a reply ---- */

/* The state of a walk over the map. The first of two walks has no `list`, and only measures. */
struct walk {
    char name[256]; /* A value with a longer name is left out. */
    vkm_arg *list;
    size_t count;
    char *text;
    size_t text_size;
};

static const char *keep_text(struct walk *walk, const char *text, size_t length) {
    char *copy = walk->list ? memcpy(walk->text + walk->text_size, text, length) : NULL;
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
    size_t capacity = sizeof walk->name - name_length;
    int added = snprintf(walk->name + name_length, capacity, "%s%.*s", name_length ? "." : "",
                         (int)key.size, key.ptr);
    if (added > 0 && (size_t)added < capacity)
        visit(walk, name_length + (size_t)added, value);
}

static bool is_header_key(const msgpack_object *key) {
    return unpack_is(key, "version") || unpack_is(key, "id") || unpack_is(key, "status");
}

/* unpack_message() bounds the depth. */
static void visit(struct walk *walk, size_t name_length, const msgpack_object *value) {
    if (value->type == MSGPACK_OBJECT_MAP) {
        for (uint32_t i = 0; i < value->via.map.size; i++) {
            const msgpack_object_kv *entry = &value->via.map.ptr[i];
            if (entry->key.type == MSGPACK_OBJECT_STR &&
                (name_length > 0 || !is_header_key(&entry->key)))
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
        vkm_arg item = scalar(walk, value);
        if (item.kind == VKM_ARG_END)
            return;
        item.name = keep_text(walk, walk->name, name_length);
        if (walk->list)
            walk->list[walk->count] = item;
        walk->count++;
    }
}

vkm_arg *args_from_map(const msgpack_object *map, struct error *error) {
    struct walk measured = {.count = 0};
    visit(&measured, 0, map);
    /* The zeroes end the list and each string. */
    vkm_arg *list = allocate(1, (measured.count + 1) * sizeof *list + measured.text_size, error);
    if (list) {
        struct walk walk = {.list = list, .text = (char *)(list + measured.count + 1)};
        visit(&walk, 0, map);
    }
    return list;
}
