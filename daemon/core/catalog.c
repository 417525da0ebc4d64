#include "daemon/core/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "proto/printable.h"

/* Sets *place to where the name is, or would go. */
static bool search(const struct catalog *catalog, const char *name, uint32_t *place) {
    uint32_t low = 0;
    for (uint32_t high = catalog->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (strcmp(catalog->entries[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *place = low;
    return low < catalog->count && strcmp(catalog->entries[low]->name, name) == 0;
}

static bool require(const struct catalog *catalog, const char *name, uint32_t *place,
                    struct error *error) {
    return search(catalog, name, place) || FAIL(error, VKM_NOT_FOUND, "no buffer is named \"%s\"",
                                                printable_name(name, strlen(name)).text);
}

static void destroy(struct named *entry) {
    buffer_let_go(entry->buffer);
    free(entry);
}

const struct named *catalog_find(const struct catalog *catalog, const char *name,
                                 struct error *error) {
    uint32_t place;
    return require(catalog, name, &place, error) ? catalog->entries[place] : NULL;
}

bool catalog_add(struct catalog *catalog, const struct named *entry, bool replace,
                 struct error *error) {
    uint32_t place;
    bool exists = search(catalog, entry->name, &place);
    if (exists && !replace)
        return error_name_exists(error, entry->name);
    if (!exists && catalog->count == PROTO_MAX_NAMED_BUFFERS)
        return FAIL(error, VKM_TOO_LARGE, "the user is at the limit of %d named buffers",
                    PROTO_MAX_NAMED_BUFFERS);
    struct named *copy = malloc(sizeof *copy), **at = &catalog->entries[place];
    if (!copy)
        return FAIL(error, VKM_NO_MEMORY, "no host memory for a name");
    *copy = *entry;
    buffer_hold(copy->buffer);
    if (exists)
        destroy(*at);
    else
        memmove(at + 1, at, (catalog->count++ - place) * sizeof *at);
    *at = copy;
    return true;
}

bool catalog_remove(struct catalog *catalog, const char *name, struct error *error) {
    uint32_t place;
    if (!require(catalog, name, &place, error))
        return false;
    struct named **at = &catalog->entries[place];
    destroy(*at);
    memmove(at, at + 1, (--catalog->count - place) * sizeof *at);
    return true;
}

void catalog_clear(struct catalog *catalog) {
    while (catalog->count)
        destroy(catalog->entries[--catalog->count]);
}
