/* A caller's list of named arguments. Which names exist is the daemon's to say, so that an old
 * library can reach a new daemon's operations and options. */
#ifndef LIB_ARGS_H
#define LIB_ARGS_H

#include <vkmill.h>

#include "proto/error.h"
#include "proto/pack.h"

/* Several times what any operation takes; they let lists and names live in arrays. */
#define ARGS_MAX_COUNT 32
#define ARGS_MAX_NAME 31

#define FOR_EACH_ARG(arg, args)                                                                    \
    for (const vkm_arg *(arg) = (args); (arg) && (arg)->kind != VKM_ARG_END; (arg)++)

struct arg_counts {
    size_t inputs;
    size_t outputs;
    size_t options;
};

/* Refuses NULL pointers, unknown kinds, repeated names and what is past the limits above. An input
 * and an output may share a name. */
bool args_check(const vkm_arg *args, struct error *error);
/* The same for a whole request's options, which may not be tensors, nor take the name of a key that
 * the library writes: the envelope's, or one of `own_keys`, which ends with NULL. */
bool args_check_options(const vkm_arg *args, const char *const *own_keys, struct error *error);

/* The rest need a checked list. */
struct arg_counts args_count(const vkm_arg *args);
bool args_has_input(const vkm_arg *args, const char *name);
/* Writes each option as a key and a value. */
void args_pack_options(msgpack_packer *packer, const vkm_arg *args);

#endif
