/* Memory that the daemon can map too: a sealed memfd, and this process's view of it. */
#ifndef LIB_MAPPING_H
#define LIB_MAPPING_H

#include <stdint.h>

#include "client/lib/fork.h"
#include "proto/error.h"

struct mapping {
    char *data;
    size_t size;
    char *window; /* a copy-on-write mapping of the file's start, until mapping_detach(); or NULL */
};

enum mapping_kind {
    MAPPING_NOT_INHERITED,
    MAPPING_INHERITED,  /* A forked child shares it. */
    MAPPING_DETACHABLE, /* It is inherited too, and mapping_detach() takes it. */
};

/* At least `size` zeroed bytes. Both structs start from zeroes, and the caller closes both even if
 * this fails; the mapping does not need the file. */
bool mapping_open(struct mapping *mapping, struct private_fd *file, uint64_t size,
                  enum mapping_kind kind, struct error *error);
/* mapping_detach() turns a detachable mapping into private memory with the same address and bytes.
 * Other threads may write to it meanwhile. */
bool mapping_detach(struct mapping *mapping);
void mapping_close(struct mapping *mapping);

#endif
