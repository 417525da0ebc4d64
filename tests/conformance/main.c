/* vkmill-conformance checks a running daemon, through libvkmill, against the reference in
 * tests/model. This file reads the command line, and picks the cases. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/address.h"
#include "tests/conformance/cases/cases.h"
#include "tests/conformance/runner.h"

enum { EXIT_USAGE = 2, MAX_REPEATS = 16, MAX_JOBS = 256, MIN_HUGE_BITS = 16, MAX_HUGE_BITS = 34 };

static const char usage[] =
    "usage: vkmill-conformance [OPTION...]\n"
    "Checks the daemon in the directory $VKMILL_ADDRESS, or the user's, against a CPU reference.\n"
    "Each case runs through the lane, and must then give the same bits through nng.\n"
    "\n"
    "  --door lane|nng       only through this transport\n"
    "  --compare DIR         the daemon in DIR must give the same bits too\n"
    "  --full                every combination of type and option, not only every pair\n"
    "  --huge[=BITS]         only arrays of over 2^BITS elements, or 2^(BITS-4) to sort; the\n"
    "                        default, 32, needs up to 52 GB of device memory\n"
    "  --seed N              other shapes, data and combinations; the default is 1\n"
    "  --filter TEXT         only cases with TEXT in their name; repeat it for more\n"
    "  --skip TEXT           no case with TEXT in its name; repeat it for more\n"
    "  --shard I/N           only the Ith of N parts, from 1\n"
    "  --sample N            the cases that show each answer, option and type once, and\n"
    "                        one in N of the rest\n"
    "  --list                print the names and run nothing\n"
    "  --jobs N              clients at once; the default is one more than the cores\n"
    "  --require-gpu         fail if the daemon's device is a CPU\n"
    "  --expect NAME=VALUE   fail unless the status agrees, as in device.subgroup_size=8\n"
    "  --allow-device-error  let jobs fail with device_error, but never be wrong\n"
    "  --verbose             print every case, with its time\n"
    "\n"
    "Exit status: 0 all passed, 1 some failed or none ran, 2 usage.\n";

struct texts {
    const char *items[MAX_REPEATS];
    size_t count;
};

struct options {
    uint64_t seed, jobs, huge_bits, shard, shards, sample;
    const char *transport; /* NULL for both */
    const char *compared;
    struct texts filters, skips, expectations;
    int full, list, require_gpu, allow_device_error, verbose;
};

/* Reads a number that ends at the character `end`. */
static bool parse_number(const char *text, char end, uint64_t low, uint64_t high, uint64_t *value) {
    char *rest;
    errno = 0;
    *value = strtoull(text, &rest, 10);
    return *text >= '0' && *text <= '9' && !errno && *rest == end && *value >= low &&
           *value <= high;
}

static bool append(struct texts *texts, const char *text) {
    if (texts->count == MAX_REPEATS)
        return false;
    texts->items[texts->count++] = text;
    return true;
}

static bool parse_value(struct options *options, int option, const char *text) {
    switch (option) {
    case 's':
        return parse_number(text, 0, 0, UINT64_MAX, &options->seed);
    case 'j':
        return parse_number(text, 0, 1, MAX_JOBS, &options->jobs);
    case 'H':
        return parse_number(text, 0, MIN_HUGE_BITS, MAX_HUGE_BITS, &options->huge_bits);
    case 'S':
        return parse_number(text, '/', 1, UINT32_MAX, &options->shard) &&
               parse_number(strchr(text, '/') + 1, 0, options->shard, UINT32_MAX, &options->shards);
    case 'n':
        return parse_number(text, 0, 1, UINT32_MAX, &options->sample);
    case 'd':
        options->transport = text;
        return strcmp(text, "lane") == 0 || strcmp(text, "nng") == 0;
    case 'c':
        options->compared = text;
        return true;
    case 'f':
        return append(&options->filters, text);
    case 'k':
        return append(&options->skips, text);
    default:
        return strchr(text, '=') && append(&options->expectations, text);
    }
}

static void parse_options(int argc, char **argv, struct options *options) {
    const struct option known[] = {
        {"full", no_argument, &options->full, 1},
        {"list", no_argument, &options->list, 1},
        {"require-gpu", no_argument, &options->require_gpu, 1},
        {"allow-device-error", no_argument, &options->allow_device_error, 1},
        {"verbose", no_argument, &options->verbose, 1},
        {"huge", optional_argument, NULL, 'H'},
        {"door", required_argument, NULL, 'd'},
        {"compare", required_argument, NULL, 'c'},
        {"seed", required_argument, NULL, 's'},
        {"filter", required_argument, NULL, 'f'},
        {"skip", required_argument, NULL, 'k'},
        {"shard", required_argument, NULL, 'S'},
        {"sample", required_argument, NULL, 'n'},
        {"jobs", required_argument, NULL, 'j'},
        {"expect", required_argument, NULL, 'e'},
        {"help", no_argument, NULL, 'h'},
        {0}};
    int option, index = 0;
    while ((option = getopt_long(argc, argv, "", known, &index)) != -1 && option != '?') {
        if (option == 'h') {
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        }
        /* Only --huge may come without a value. */
        if (option && !parse_value(options, option, optarg ? optarg : "32")) {
            fprintf(stderr, "vkmill-conformance: bad value for --%s\n", known[index].name);
            exit(EXIT_USAGE);
        }
    }
    if (option == '?' || optind < argc) {
        fputs(usage, stderr);
        exit(EXIT_USAGE);
    }
}

static bool contains_any(const char *name, const struct texts *texts) {
    for (size_t i = 0; i < texts->count; i++)
        if (strstr(name, texts->items[i]))
            return true;
    return false;
}

static bool is_selected(const struct options *options, const struct test_case *test) {
    bool matches = (options->filters.count == 0 || contains_any(test->name, &options->filters)) &&
                   !contains_any(test->name, &options->skips);
    struct random draw = {options->seed << 32 ^ test->family};
    return matches && (!test->optional || one_in(&draw, options->sample)) &&
           test->family % options->shards == options->shard - 1;
}

/* A value of the daemon's status, as text. */
struct fact_text {
    char text[256];
};

static struct fact_text fact(const vkm_arg *facts, const char *name) {
    struct fact_text result = {"missing"};
    const vkm_arg *found = vkm_arg_find(facts, name);
    if (found && found->kind == VKM_ARG_UINT)
        snprintf(result.text, sizeof result.text, "%" PRIu64, found->value.u);
    else if (found && found->kind == VKM_ARG_BOOL)
        snprintf(result.text, sizeof result.text, "%s", found->value.u ? "true" : "false");
    else if (found && found->kind == VKM_ARG_TEXT)
        snprintf(result.text, sizeof result.text, "%s", found->value.text);
    return result;
}

static bool check_device(const struct options *options, const vkm_arg *status) {
    printf("%s (%s, %s), subgroups of %s, single-pass scan: %s, seed %" PRIu64 "\n",
           fact(status, "device.name").text, fact(status, "device.kind").text,
           fact(status, "device.driver").text, fact(status, "device.subgroup_size").text,
           fact(status, "device.single_pass_scan").text, options->seed);
    if (options->require_gpu && strcmp(fact(status, "device.kind").text, "cpu") == 0) {
        fputs("vkmill-conformance: the daemon's device is not a GPU\n", stderr);
        return false;
    }
    for (size_t i = 0; i < options->expectations.count; i++) {
        const char *expected = options->expectations.items[i], *equals = strchr(expected, '=');
        struct fact_text name;
        snprintf(name.text, sizeof name.text, "%.*s", (int)(equals - expected), expected);
        struct fact_text value = fact(status, name.text);
        if (strcmp(value.text, equals + 1) != 0) {
            fprintf(stderr, "vkmill-conformance: expected %s, but it is %s\n", expected,
                    value.text);
            return false;
        }
    }
    return true;
}

struct transports {
    char dir[PATH_MAX], url[ADDRESS_URL_SIZE];
    struct transport list[MAX_TRANSPORTS];
    size_t count;
};

static bool find_transports(const char *only, struct transports *transports) {
    const char *named = getenv("VKMILL_ADDRESS"), *dir = named && *named ? named : transports->dir;
    const struct transport all[] = {{"lane", dir, true}, {"nng", transports->url, false}};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (!only || strcmp(only, all[i].name) == 0)
            transports->list[transports->count++] = all[i];
    struct error error;
    bool found =
        (dir == named || address_user_dir(transports->dir, sizeof transports->dir, &error)) &&
        (!strstr(dir, "://") ||
         FAIL(&error, VKM_BAD_ARGUMENT, "VKMILL_ADDRESS must be a directory, not a URL")) &&
        address_rpc_url(dir, transports->url, &error);
    if (!found)
        fprintf(stderr, "vkmill-conformance: %s\n", error.message);
    return found;
}

static bool run_cases(const struct options *options, const struct test_case **cases, size_t count) {
    /* The cases are shuffled, so that the threads ask for different pipelines at once, and jobs of
     * different kinds share batches. */
    struct random random = {options->seed};
    for (size_t i = 1; i < count; i++) {
        size_t other = random_below(&random, i + 1);
        const struct test_case *kept = cases[i];
        cases[i] = cases[other];
        cases[other] = kept;
    }
    struct transports transports = {0};
    if (!find_transports(options->transport, &transports))
        return false;
    if (options->compared)
        transports.list[transports.count++] =
            (struct transport){"the other daemon", options->compared, true};
    vkm_client *client = NULL;
    vkm_arg *hello = NULL, *status = NULL;
    bool reached = vkm_connect(transports.list[0].address, &client) == VKM_OK &&
                   vkm_query(client, "hello", &hello) == VKM_OK &&
                   vkm_query(client, "status", &status) == VKM_OK;
    if (!reached)
        fprintf(stderr, "vkmill-conformance: %s\n", vkm_last_error());
    struct runner runner = {.transports = transports.list,
                            .transport_count = transports.count,
                            .cases = cases,
                            .count = count,
                            /* The device's memory holds only one huge case. */
                            .threads = options->huge_bits ? 1 : (unsigned)options->jobs,
                            .hello = hello,
                            .allow_device_error = options->allow_device_error,
                            .verbose = options->verbose};
    bool passed = reached && check_device(options, status) && runner_run(&runner);
    vkm_facts_free(hello);
    vkm_facts_free(status);
    vkm_close(client);
    return passed;
}

/* The order decides each case's family, and so what a seed's sample has. Add groups at the end. */
static void add_cases(struct suite *suite, unsigned huge_bits) {
    if (huge_bits) {
        add_huge_fold_cases(suite, huge_bits);
        add_huge_key_cases(suite, huge_bits);
        add_huge_repeat_cases(suite, huge_bits);
        return;
    }
    add_known_cases(suite);
    add_public_shader_cases(suite);
    add_option_cases(suite);
    add_edge_cases(suite);
    add_same_bits_cases(suite);
    add_view_cases(suite);
    add_request_cases(suite);
    add_concurrent_cases(suite);
    add_sort_cases(suite);
    add_topk_cases(suite);
    add_histogram_cases(suite);
    add_key_option_cases(suite);
    add_order_cases(suite);
    add_tiling_cases(suite);
    add_segment_cases(suite);
    add_selection_cases(suite);
    add_selection_option_cases(suite);
    add_chain_cases(suite);
    add_operator_cases(suite);
    add_elementwise_option_cases(suite);
    add_fusion_cases(suite);
    add_scatter_cases(suite);
}

int main(int argc, char **argv) {
    struct options options = {.seed = 1,
                              .jobs = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) + 1,
                              .shard = 1,
                              .shards = 1,
                              .sample = 1};
    parse_options(argc, argv, &options);
    setvbuf(stdout, NULL, _IOLBF, 0);

    struct suite suite = {.seed = options.seed, .full = options.full};
    add_cases(&suite, (unsigned)options.huge_bits);
    const struct test_case **selected = allocate(suite.count, sizeof *selected);
    size_t count = 0;
    for (size_t i = 0; i < suite.count; i++)
        if (is_selected(&options, &suite.cases[i]))
            selected[count++] = &suite.cases[i];

    for (size_t i = 0; options.list && i < count; i++)
        puts(selected[i]->name);
    bool passed = options.list || run_cases(&options, selected, count);
    free(selected);
    suite_free(&suite);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
