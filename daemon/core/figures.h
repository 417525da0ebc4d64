/* Named numbers in a reply. */
#ifndef CORE_FIGURES_H
#define CORE_FIGURES_H

#include "proto/pack.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

struct figure {
    const char *name;
    uint64_t value;
};

/* As entries of a map that the caller has begun. */
static inline void pack_figures(msgpack_packer *packer, const struct figure *figures,
                                size_t count) {
    for (size_t i = 0; i < count; i++)
        pack_key_uint(packer, figures[i].name, figures[i].value);
}

static inline void pack_key_figures(msgpack_packer *packer, const char *key,
                                    const struct figure *figures, size_t count) {
    pack_key_map(packer, key, count);
    pack_figures(packer, figures, count);
}

#endif
