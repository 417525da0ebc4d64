/* Loads a library of the system's while the daemon runs. The daemon then needs each such library
 * only on a machine that uses it, and a package of the daemon depends on glibc alone. */
#pragma once

#include "proto/error.h"

/* A function's name, and the address of the pointer that is to point at it. */
struct library_function {
    const char *name;
    void *pointer;
};

/* Declares a struct's member that points at the function of the same name. */
#define LIBRARY_POINTER(name) __typeof__(name) *(name);

/* Loads the library for good, and sets the pointer of each function in a list that ends with a NULL
 * name. An error names `package` as the one to install. */
bool library_load(const char *file, const char *package, const struct library_function *functions,
                  struct error *error);
