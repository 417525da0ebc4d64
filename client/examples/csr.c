/* Turns an edge list into a CSR graph: vertex v's edges lead to COLUMNS[OFFSETS[v]] up to, not
 * including, COLUMNS[OFFSETS[v + 1]], in the order that the list has them.
 *
 * EDGES has a row "source target" for each edge. Vertices count from 0, and without VERTICES the
 * last is the highest that an edge names. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <vkmill.h>

#include "client/examples/support.h"

static void build_csr(vkm_client *client, const vkm_tensor *list, vkm_tensor *offsets,
                      vkm_tensor *columns) {
    uint64_t edges = list->shape[0], vertices = offsets->shape[0] - 1;
    /* A sort is quicker for each byte of the keys that it can leave out. */
    int width = 1;
    while (vertices > 1ull << width)
        width++;
    char bits[16];
    snprintf(bits, sizeof bits, "0:%d", width);

    vkm_arg u32 = vkm_text("out_dtype", "u32");
    vkm_tensor local = vkm_intermediate(), rows = vkm_intermediate(),
               neighbours = vkm_intermediate(), ids = vkm_intermediate();
    vkm_tensor sources = column_of(&local, edges, 2, 0), targets = column_of(&local, edges, 2, 1);

    vkm_chain *chain = vkm_chain_create(client);
    /* A sort passes over its data several times, so copies do the crossing of the bus. */
    vkm_chain_copy(chain, list, &local, NULL);
    vkm_chain_sort(chain, &sources, &rows,
                   VKM_ARGS(vkm_text("bits", bits), vkm_input("values", &targets),
                            vkm_output("values", &neighbours)));
    vkm_chain_copy(chain, &neighbours, columns, NULL);
    /* Row v starts where v would go among the sorted sources, whether it has edges or not. */
    vkm_chain_arange(chain, &ids, VKM_ARGS(vkm_uint("length", vertices + 1), u32));
    vkm_chain_searchsorted(chain, &rows, &ids, offsets, VKM_ARGS(u32));
    while (stopwatch_repeat())
        check(vkm_chain_run(chain, NULL));
    vkm_chain_free(chain);
}

static uint32_t count_vertices(const uint32_t *ends, uint64_t edges, const char *given) {
    uint32_t limit = UINT32_MAX, count = 0;
    if (given)
        read_number("VERTICES", given, VKM_U32, &limit);
    for (uint64_t i = 0; i < 2 * edges; i++) {
        if (ends[i] >= limit)
            fail("edge %" PRIu64 " has vertex %u, and vertices must be below %u", i / 2, ends[i],
                 limit);
        count = ends[i] < count ? count : ends[i] + 1;
    }
    return given ? limit : count;
}

int main(int argc, char **argv) {
    if (argc != 4 && argc != 5)
        fail("usage: csr EDGES OFFSETS COLUMNS [VERTICES]");
    vkm_tensor file = read_file(argv[1], VKM_U32);
    uint64_t edges = element_count(&file) / 2;
    if (element_count(&file) && (file.ndim != 2 || file.shape[1] != 2))
        fail("%s must have two columns: a source and a target", argv[1]);
    uint64_t vertices = count_vertices(file.data, edges, argv[4]);

    vkm_client *client = connect_to_daemon();
    vkm_tensor list = share(client, vkm_matrix(VKM_U32, file.data, edges, 2));
    vkm_tensor offsets = share(client, vkm_vector(VKM_U32, NULL, vertices + 1));
    vkm_tensor columns = share(client, vkm_vector(VKM_U32, NULL, edges));
    build_csr(client, &list, &offsets, &columns);
    write_pair(argv[2], &offsets, argv[3], &columns);
    vkm_close(client);
    free(file.data);
    return 0;
}
