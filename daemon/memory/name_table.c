#include "daemon/memory/name_table.h"

#include <stdlib.h>
#include <string.h>

#include "proto/printable.h"

/* search() sets *place to where the name is, or to where it would go. */
static bool search(const struct name_table *table, const char *name, uint32_t *place) {
    uint32_t low = 0;
    for (uint32_t high = table->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (strcmp(table->entries[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *place = low;
    return low < table->count && strcmp(table->entries[low]->name, name) == 0;
}

static bool require(const struct name_table *table, const char *name, uint32_t *place,
                    struct error *error) {
    return search(table, name, place) ||
           FAIL(error, VKM_NOT_FOUND, "no buffer is named \"%s\"", printable_string(name).text);
}

static void destroy(struct named_buffer *entry) {
    buffer_release(entry->buffer);
    free(entry);
}

const struct named_buffer *name_table_find(const struct name_table *table, const char *name,
                                           struct error *error) {
    uint32_t place;
    return require(table, name, &place, error) ? table->entries[place] : NULL;
}

bool name_table_add(struct name_table *table, const struct named_buffer *entry, bool replace,
                    struct error *error) {
    uint32_t place;
    bool exists = search(table, entry->name, &place);
    if (exists && !replace)
        return error_name_exists(error, entry->name);
    if (!exists && table->count == PROTO_MAX_NAMED_BUFFERS)
        return FAIL(error, VKM_TOO_LARGE, "the user is at the limit of %d named buffers",
                    PROTO_MAX_NAMED_BUFFERS);
    struct named_buffer *copy = malloc(sizeof *copy), **at = &table->entries[place];
    if (!copy)
        return FAIL(error, VKM_NO_MEMORY, "no host memory for a name");
    *copy = *entry;
    buffer_retain(copy->buffer);
    if (exists)
        destroy(*at);
    else
        memmove(at + 1, at, (table->count++ - place) * sizeof *at);
    *at = copy;
    return true;
}

bool name_table_remove(struct name_table *table, const char *name, struct error *error) {
    uint32_t place;
    if (!require(table, name, &place, error))
        return false;
    struct named_buffer **at = &table->entries[place];
    destroy(*at);
    memmove(at, at + 1, (--table->count - place) * sizeof *at);
    return true;
}

void name_table_clear(struct name_table *table) {
    while (table->count)
        destroy(table->entries[--table->count]);
}
