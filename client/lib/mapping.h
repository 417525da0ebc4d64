/* Memory that the daemon can map too: a sealed memfd, and this process's view of it. */
#ifndef LIB_MAPPING_H
#define LIB_MAPPING_H

#include <stdint.h>

#include "client/lib/fork.h"
#include "proto/error.h"

struct mapping {
    char *data;
    size_t size;
};

enum mapping_heirs { MAPPING_NOT_INHERITED, MAPPING_INHERITED };

/* At least `size` zeroed bytes. Both structs start from zeroes, and the caller closes both even if
 * this fails; the mapping does not need the file. */
bool mapping_open(struct mapping *mapping, struct private_fd *file, uint64_t size,
                  enum mapping_heirs heirs, struct error *error);
/* mapping_detach() puts a copy of the bytes at the same address, which only later forks share. */
bool mapping_detach(struct mapping *mapping);
void mapping_close(struct mapping *mapping);

#endif
