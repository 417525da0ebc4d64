#include "client/cli/files/array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "proto/containers.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are used as the host's numbers");

const char *const format_names[] = {"npy", "raw", "text", "csv", "tsv", NULL};

bool array_allocate(struct array *array, struct error *error) {
    uint64_t span = array->layout.span;
    array->data = array->block = span < SIZE_MAX ? calloc(span + 1, 1) : NULL;
    return array->block || FAIL(error, VKM_NO_MEMORY, "no memory for %" PRIu64 " bytes", span);
}

void array_free(struct array *array) {
    free(array->block);
    free(array->missing);
    *array = (struct array){0};
}

const char *path_array_name(const char *path) {
    return path && *path == '@' ? path + 1 : NULL;
}

const char *path_extension(const char *path) {
    const char *name = basename(path);
    const char *dot = strrchr(name, '.');
    return dot == name ? NULL : dot;
}

enum format format_of_path(const char *path) {
    static const struct {
        const char *extension;
        enum format format;
    } known[] = {{".npy", FORMAT_NPY},  {".raw", FORMAT_RAW}, {".bin", FORMAT_RAW},
                 {".txt", FORMAT_TEXT}, {".csv", FORMAT_CSV}, {".tsv", FORMAT_TSV}};
    const char *extension = path ? path_extension(path) : NULL;
    for (size_t i = 0; extension && i < COUNT(known); i++) {
        if (strcasecmp(extension, known[i].extension) == 0)
            return known[i].format;
    }
    return FORMAT_UNKNOWN;
}

bool path_is_standard(const char *path) {
    return !path || strcmp(path, "-") == 0;
}
