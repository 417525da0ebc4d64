#include "daemon/base/library.h"

#include <dlfcn.h>
#include <string.h>

bool library_load(const char *file, const char *package, const struct library_function *functions,
                  struct error *error) {
    void *library = dlopen(file, RTLD_NOW);
    for (void *address; library && functions->name && (address = dlsym(library, functions->name));
         functions++)
        memcpy(functions->pointer, &address, sizeof address);
    return !functions->name ||
           FAIL(error, VKM_FAILED, "cannot load %s, which the package %s has: %s", file, package,
                dlerror());
}
