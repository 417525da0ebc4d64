#include "client/lib/args.h"

#include <string.h>

#include "client/lib/client.h"
#include "proto/names.h"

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
        return FAIL(error, VKM_BAD_ARGUMENT, "%s has the unknown kind %d", arg->name,
                    (int)arg->kind);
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
        if (strlen(arg->name) > ARGS_MAX_NAME) {
            return FAIL(error, VKM_BAD_ARGUMENT, "a name has at most %d bytes, unlike %s",
                        ARGS_MAX_NAME, arg->name);
        }
        if (is_repeat(args, arg))
            return FAIL(error, VKM_BAD_ARGUMENT, "%s is given twice", arg->name);
        if (!check_value(arg, error))
            return false;
    }
    return true;
}

static bool is_among(const char *const *names, const char *name) {
    return names_find(names, name, strlen(name)) >= 0;
}

bool args_check_options(const vkm_arg *args, const char *const *own_keys, struct error *error) {
    static const char *const envelope_keys[] = {"version", "id", "after", "command", NULL};
    if (!args_check(args, error))
        return false;
    FOR_EACH_ARG(arg, args) {
        if (arg->kind == VKM_ARG_INPUT || arg->kind == VKM_ARG_OUTPUT ||
            is_among(envelope_keys, arg->name) || is_among(own_keys, arg->name))
            return FAIL(error, VKM_BAD_ARGUMENT, "%s is not an option of a request", arg->name);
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

/* It differs from job to job, in requests that the daemon would otherwise know again. */
static bool is_deadline(const vkm_arg *arg) {
    return (arg->kind == VKM_ARG_UINT || (arg->kind == VKM_ARG_INT && arg->value.i >= 0)) &&
           strcmp(arg->name, "deadline_us") == 0;
}

void args_pack_options(msgpack_packer *packer, const vkm_arg *args) {
    FOR_EACH_ARG(arg, args) {
        if (is_deadline(arg)) {
            pack_key_wide(packer, arg->name, arg->value.u);
            continue;
        }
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
