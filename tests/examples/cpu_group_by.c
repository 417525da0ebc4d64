/* Does the job of client/examples/group_by.c on one core, with a hash table. It trusts its input,
 * which is files: keys and values that fit i64, and a filter that fits i32. The groups are put in
 * order only after the timed part. */
#include <stdlib.h>

#include "client/examples/support.h"
#include "tests/examples/huge_pages.h"

enum { FIRST_BITS = 4, BLOCK_ROWS = 1024 };

struct group {
    int64_t key;
    uint64_t sum; /* unsigned, so that it may wrap */
};

/* A hash table with linear probing, at most half full. The key 0 marks a free slot, so the group
 * with that key is kept apart. */
struct table {
    struct group *slots;
    unsigned bits;
    size_t used;
    bool has_zero;
    uint64_t zero_sum;
};

static struct group *find(const struct table *table, int64_t key) {
    size_t slot = (uint64_t)key * 0x9e3779b97f4a7c15u >> (64 - table->bits);
    while (table->slots[slot].key != key && table->slots[slot].key)
        slot = (slot + 1) & ((1ull << table->bits) - 1);
    return &table->slots[slot];
}

static void grow(struct table *table) {
    struct group *old = table->slots;
    size_t old_size = 1ull << table->bits++;
    table->slots = allocate_huge(2 * old_size, sizeof *old);
    for (size_t i = 0; i < old_size; i++) {
        if (old[i].key)
            *find(table, old[i].key) = old[i];
    }
    free(old);
}

static void add(struct table *table, int64_t key, int64_t value) {
    if (!key) {
        table->has_zero = true;
        table->zero_sum += (uint64_t)value;
        return;
    }
    struct group *group = find(table, key);
    group->sum += (uint64_t)value;
    if (!group->key) {
        group->key = key;
        if (++table->used > 1ull << (table->bits - 1))
            grow(table);
    }
}

/* Each block is filtered without a branch first, as a column store does it. */
static struct table aggregate(const int64_t *keys, const int64_t *values, const int32_t *filter,
                              size_t rows, int32_t least) {
    struct table table = {.slots = allocate(1 << FIRST_BITS, sizeof(struct group)),
                          .bits = FIRST_BITS};
    size_t kept[BLOCK_ROWS] = {0};
    for (size_t start = 0; start < rows; start += BLOCK_ROWS) {
        size_t count = 0;
        for (size_t row = start; row < rows && row < start + BLOCK_ROWS; row++) {
            kept[count] = row;
            count += filter[row] >= least;
        }
        for (size_t i = 0; i < count; i++)
            add(&table, keys[kept[i]], values[kept[i]]);
    }
    return table;
}

static int by_key(const void *a, const void *b) {
    const struct group *first = a, *second = b;
    return (first->key > second->key) - (first->key < second->key);
}

static void write_groups(struct table *table, const char *groups_path, const char *sums_path) {
    size_t count = 0;
    for (size_t i = 0; i < 1ull << table->bits; i++) {
        if (table->slots[i].key)
            table->slots[count++] = table->slots[i];
    }
    if (table->has_zero)
        table->slots[count++] = (struct group){0, table->zero_sum};
    qsort(table->slots, count, sizeof *table->slots, by_key);
    int64_t *numbers = allocate(count, sizeof *numbers);
    vkm_tensor column = vkm_vector(VKM_I64, numbers, count);
    for (size_t i = 0; i < count; i++)
        numbers[i] = table->slots[i].key;
    write_file(groups_path, &column);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (int64_t)table->slots[i].sum;
    write_file(sums_path, &column);
    free(numbers);
}

int main(int argc, char **argv) {
    if (argc != 7)
        fail("usage: cpu_group_by KEYS VALUES FILTER LEAST GROUPS SUMS");
    int32_t least;
    read_number("LEAST", argv[4], VKM_I32, &least);
    vkm_tensor keys = read_file(argv[1], VKM_I64), values = read_file(argv[2], VKM_I64);
    vkm_tensor filter = read_file(argv[3], VKM_I32);
    struct table table = {0};
    while (stopwatch_repeat()) {
        free(table.slots);
        table = aggregate(keys.data, values.data, filter.data, keys.shape[0], least);
    }
    if (table.slots)
        write_groups(&table, argv[5], argv[6]);
    free(table.slots);
    free(keys.data);
    free(values.data);
    free(filter.data);
    return 0;
}
