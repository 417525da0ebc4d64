/* Top-p (nucleus) sampling. LOGITS has a row for each sequence. RANDOMS has a number from 0 up to,
 * not including, 1 for each of them, or a row of several; TOKENS gets a token for each number.
 *
 * Tokens are ranked by logit, and equal ones by index. The nucleus is the fewest leading tokens
 * that have P of the whole probability, and the number u picks the first token whose running
 * probability is above u times the nucleus's. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <vkmill.h>

#include "client/examples/support.h"

/* A running sum never falls, and is unchanged by a token of probability 0. In f64, u * mass is
 * below mass for every u below 1. So a draw always lands on a possible token of the nucleus. */
static void sample(vkm_client *client, const vkm_tensor *logits, const vkm_tensor *randoms,
                   double temperature, double p, vkm_tensor *tokens) {
    vkm_arg times = vkm_text("op", "mul");
    vkm_tensor local = vkm_intermediate(), ranked = vkm_intermediate(), order = vkm_intermediate(),
               chances = vkm_intermediate(), running = vkm_intermediate(),
               goal = vkm_intermediate(), last = vkm_intermediate(), mass = vkm_intermediate(),
               draws = vkm_intermediate(), ranks = vkm_intermediate();
    /* A row's whole probability is its last running sum. */
    uint64_t width = logits->shape[1];
    vkm_tensor whole = column_of(&running, logits->shape[0], width, width - 1);
    whole.shape[whole.ndim++] = 1;

    vkm_chain *chain = vkm_chain_create(client);
    vkm_chain_copy(chain, logits, &local, NULL);
    vkm_chain_sort(chain, &local, &ranked,
                   VKM_ARGS(vkm_bool("descending", 1), vkm_output("indices", &order)));
    vkm_chain_softmax(chain, &ranked, &chances, VKM_ARGS(vkm_float("temperature", temperature)));
    vkm_chain_scan(chain, &chances, &running, NULL);
    /* Where the nucleus ends, and what it weighs. */
    vkm_chain_map(chain, &whole, NULL, &goal, VKM_ARGS(times, vkm_float("scalar", p)));
    vkm_chain_searchsorted(chain, &running, &goal, &last, NULL);
    vkm_chain_gather(chain, &running, &last, &mass, NULL);
    /* The draws within it. */
    vkm_chain_map(chain, randoms, &mass, &draws, VKM_ARGS(times));
    vkm_chain_searchsorted(chain, &running, &draws, &ranks, VKM_ARGS(vkm_bool("right", 1)));
    vkm_chain_gather(chain, &order, &ranks, tokens, NULL);
    while (stopwatch_repeat())
        check(vkm_chain_run(chain, NULL));
    vkm_chain_free(chain);
}

static void check_row(uint64_t row, const float *logits, uint64_t width, const double *randoms,
                      uint64_t draws) {
    bool possible = false;
    for (uint64_t i = 0; i < width; i++) {
        if (!(logits[i] < INFINITY))
            fail("row %" PRIu64 " has the logit %g", row, logits[i]);
        possible |= logits[i] > -INFINITY;
    }
    if (!possible)
        fail("row %" PRIu64 " has no logit above -inf", row);
    for (uint64_t i = 0; i < draws; i++) {
        if (!(randoms[i] >= 0 && randoms[i] < 1))
            fail("row %" PRIu64 " has the random number %g, outside [0, 1)", row, randoms[i]);
    }
}

int main(int argc, char **argv) {
    if (argc != 6)
        fail("usage: top_p LOGITS RANDOMS TEMPERATURE P TOKENS");
    double temperature, p;
    read_number("TEMPERATURE", argv[3], VKM_F64, &temperature);
    read_number("P", argv[4], VKM_F64, &p);
    if (!(temperature > 0))
        fail("TEMPERATURE is %s, and must be above 0; a tiny P picks the likeliest token", argv[3]);
    if (!(p > 0 && p <= 1))
        fail("P is %s, outside (0, 1]", argv[4]);
    vkm_tensor x = read_file(argv[1], VKM_F32), u = read_file(argv[2], VKM_F64);
    if (x.ndim < 1 || x.ndim > 2 || u.ndim > 2)
        fail("LOGITS and RANDOMS must be vectors or matrices");
    uint64_t rows = x.ndim == 2 ? x.shape[0] : 1, width = x.shape[x.ndim - 1];
    uint64_t draws = u.ndim == 2 ? u.shape[1] : rows == 1 ? element_count(&u) : 1;
    if (element_count(&u) != rows * draws)
        fail("there are %" PRIu64 " rows of logits, and %" PRIu64 " of random numbers", rows,
             u.ndim ? u.shape[0] : 1);
    for (uint64_t row = 0; row < rows; row++)
        check_row(row, (float *)x.data + row * width, width, (double *)u.data + row * draws, draws);

    vkm_client *client = connect_to_daemon();
    vkm_tensor logits = share(client, vkm_matrix(VKM_F32, x.data, rows, width));
    vkm_tensor randoms = vkm_matrix(VKM_F64, u.data, rows, draws);
    vkm_tensor tokens = vkm_matrix(VKM_I64, allocate(rows * draws, sizeof(int64_t)), rows, draws);
    sample(client, &logits, &randoms, temperature, p, &tokens);
    write_file(argv[5], &tokens);
    vkm_close(client);
    free(x.data);
    free(u.data);
    free(tokens.data);
    return 0;
}
