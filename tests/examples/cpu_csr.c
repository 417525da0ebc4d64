/* Does the job of client/examples/csr.c on one core, as a counting sort. It trusts its input, and
 * needs VERTICES. */
#include <stdlib.h>
#include <string.h>

#include "client/examples/support.h"
#include "tests/examples/huge_pages.h"

/* `offsets` has a spare element at its end, so that it can serve as the cursors too. */
static void counting_sort(const uint32_t *sources, const uint32_t *targets, size_t edges,
                          size_t vertices, uint32_t *offsets, uint32_t *columns) {
    memset(offsets, 0, (vertices + 2) * sizeof *offsets);
    for (size_t i = 0; i < edges; i++)
        offsets[(size_t)sources[i] + 2]++;
    for (size_t v = 2; v < vertices + 2; v++)
        offsets[v] += offsets[v - 1];
    for (size_t i = 0; i < edges; i++)
        columns[offsets[(size_t)sources[i] + 1]++] = targets[i];
}

static uint32_t *take_column(const vkm_tensor *list, size_t edges, size_t column) {
    uint32_t *taken = allocate_huge(edges, sizeof *taken);
    for (size_t i = 0; i < edges; i++)
        taken[i] = ((const uint32_t *)list->data)[2 * i + column];
    return taken;
}

int main(int argc, char **argv) {
    if (argc != 5)
        fail("usage: cpu_csr EDGES OFFSETS COLUMNS VERTICES");
    uint32_t vertices;
    read_number("VERTICES", argv[4], VKM_U32, &vertices);
    vkm_tensor list = read_file(argv[1], VKM_U32);
    size_t edges = element_count(&list) / 2;
    uint32_t *sources = take_column(&list, edges, 0), *targets = take_column(&list, edges, 1);
    vkm_tensor offsets = vkm_vector(VKM_U32, allocate_huge(vertices + 2ull, 4), vertices + 1ull);
    vkm_tensor columns = vkm_vector(VKM_U32, allocate_huge(edges, 4), edges);
    while (stopwatch_repeat())
        counting_sort(sources, targets, edges, vertices, offsets.data, columns.data);
    write_pair(argv[2], &offsets, argv[3], &columns);
    free(sources);
    free(targets);
    free(list.data);
    free(offsets.data);
    free(columns.data);
    return 0;
}
