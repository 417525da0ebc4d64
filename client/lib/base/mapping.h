/* Memory that the daemon can map too: a sealed memfd, and this process's mapping of it. */
#pragma once

#include <stdint.h>

#include "client/lib/base/fork.h"
#include "proto/error.h"

/* One mmap() of a memfd. A zeroed struct is closed. */
struct mapping {
    char *data;
    size_t size;
    char *window; /* a copy-on-write mapping of the file's start, until mapping_detach(); or NULL */
};

enum mapping_kind {
    MAPPING_NONE, /* The buffer is on the device. mapping_open() does not take this kind. */
    MAPPING_NOT_INHERITED,
    MAPPING_INHERITED,  /* A forked child shares the memory. */
    MAPPING_DETACHABLE, /* A forked child shares the memory, and mapping_detach() accepts it. */
};

/* mapping_open() maps a new file of at least `size` zeroed bytes. The caller zeroes both structs,
 * and closes both even after a failure. The mapping may outlive the file's descriptor. */
bool mapping_open(struct mapping *mapping, struct private_fd *file, uint64_t size,
                  enum mapping_kind kind, struct error *error);
/* mapping_detach() turns a detachable mapping into private memory with the same address and bytes.
 * Other threads may write to it meanwhile. */
bool mapping_detach(struct mapping *mapping);
void mapping_close(struct mapping *mapping);
