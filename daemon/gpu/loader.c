#include "daemon/gpu/loader.h"

#include "daemon/library.h"

#define DEFINE(name) PFN_##name name;
LOADER_FUNCTIONS(DEFINE)

bool loader_open(struct error *error) {
#define ENTRY(name) {#name, &(name)},
    static const struct library_function functions[] = {LOADER_FUNCTIONS(ENTRY){0}};
    return library_load("libvulkan.so.1", "libvulkan1", functions, error);
}
