/* Lists of named arguments: checking and encoding a caller's, and making one from a reply. Only the
 * daemon says which names exist, so that an old library can reach a new daemon's operations. */
#pragma once

#include "client/lib/base/common.h"
#include "proto/pack.h"

/* These limits are several times what any operation needs, and let lists and names be arrays. */
#define ARGS_MAX_COUNT 32
#define ARGS_MAX_NAME 31

#define FOR_EACH_ARG(arg, args)                                                                    \
    for (const vkm_arg *(arg) = (args); (arg) && (arg)->kind != VKM_ARG_END; (arg)++)

struct arg_counts {
    size_t inputs;
    size_t outputs;
    size_t options;
};

/* args_check() refuses NULL pointers, unknown kinds, repeated names, and whatever is past the
 * limits above. An input and an output may share a name. */
bool args_check(const vkm_arg *args, struct error *error);
/* args_check_options() does the same for a whole request's options. It also refuses tensors, and
 * the keys that the library writes: the header's, and `own_keys`, which end with NULL. */
bool args_check_options(const vkm_arg *args, const char *const *own_keys, struct error *error);

/* These three functions need a checked list. */
struct arg_counts args_count(const vkm_arg *args);
bool args_has_input(const vkm_arg *args, const char *name);
/* args_pack_options() writes each option as a key and a value. */
void args_pack_options(msgpack_packer *packer, const vkm_arg *args);

/* args_from_map() lists the bools, numbers and strings within a map under dotted names, but omits a
 * reply's own version, id and status. The list and its strings are one allocation. */
vkm_arg *args_from_map(const msgpack_object *map, struct error *error);
