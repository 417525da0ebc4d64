#ifndef PROTO_NNG_RELEASE_H
#define PROTO_NNG_RELEASE_H

#include <stdbool.h>
#include <string.h>

/* Before 1.9, a client that dies at the wrong moment can stop a server from accepting others. */
static inline bool nng_release_is_safe(const char *release) {
    return strverscmp(release, "1.9") >= 0;
}

#endif
