/* vkmill-bench times the kernels through a running daemon. This file reads its command line. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/cases/names.h"
#include "tests/bench/runner/report.h"

#define STANDARD_RANDOM_COUNT 200
#define NOT_GIVEN UINT64_MAX

enum { EXIT_USAGE = 2, EXIT_NO_DAEMON = 3 };

static const char usage[] =
    "Usage: vkmill-bench [OPTIONS] [CASE...]\n"
    "Times jobs on resident random data by their gpu_ns, and checks their output.\n"
    "Without a CASE it runs the standard cases and 200 random shapes. GB/s counts each input\n"
    "and output once, but a reduction's output only if it has segments.\n"
    "\n"
    "A CASE is OPERATION:DTYPE:SHAPE[:OPTION]..., such as softmax:f32:2^16x1024:axis=0.\n"
    "The operations are copy, scan, sum, max, argmax, softmax and sort-offset, and on keys: sort,\n"
    "pairs (with u32 values), argsort (with i64 indices), topk and histogram (of bits 0:8).\n"
    "On a vector there are also compact, runs, add, lt (with a scalar), gather and searchsorted.\n"
    "\n"
    "  :axis=N            default: the last, or all for a reduction\n"
    "  :offset=BYTES      of each tensor, from an aligned address\n"
    "  :k=N               how many topk gives\n"
    "  :keys=KIND         uniform (the default), equal, few, low-entropy, zipf, sorted or normal\n"
    "  :segments=PATTERN  of a vector: a length, huge or power-law; then :i64 for such offsets\n"
    "  :keep=PERCENT      how much compact keeps\n"
    "  :run=N             the mean length of the runs\n"
    "  :table=N           the length of what gather or searchsorted looks in (default: the shape)\n"
    "  :traffic=all       GB/s counts a reduction's output too\n"
    "\n"
    "  --connect ADDRESS  the daemon (default: as for the vkmill command)\n"
    "  --filter REGEX     only the cases whose names match, before --shrink\n"
    "  --random N         N random shapes in place of the standard cases; 0 gives the standard\n"
    "                     cases alone, as --filter does\n"
    "  --seed N           of the random shapes (default 1)\n"
    "  --limits           also the cases that speeds are compared with (the default when\n"
    "                     neither cases nor a filter are given)\n"
    "  --neighbours       also each case at the odd sizes beside it, and at an unaligned offset\n"
    "  --repeats N        timed runs of each case (default 21; fewer if it is slow)\n"
    "  --warm-ms N        keep the device busy this long before timing a case (default 200),\n"
    "                     and a fifth of it before a random shape\n"
    "  --shrink N         make each case N times smaller, for a slow device (a power of two)\n"
    "  --json             print JSON Lines: the device, then a line for each case\n"
    "  --list             print the cases' names and run nothing\n"
    "  --help\n"
    "\n"
    "Exit status: 0 done, 1 a failed or wrong job, 2 usage, 3 no daemon.\n";

struct options {
    struct selection selection;
    const char *address;
    uint64_t repeats, warm_ms;
    bool json, list, help;
};

static bool parse_count(const char *flag, uint64_t least, uint64_t most, uint64_t *count) {
    char *end;
    *count = strtoull(optarg, &end, 10);
    if (end > optarg && *end == '\0' && *count >= least && *count <= most)
        return true;
    fprintf(stderr, "vkmill-bench: %s takes a number from %ju to %ju\n", flag, (uintmax_t)least,
            (uintmax_t)most);
    return false;
}

static bool parse_option(int letter, struct options *options) {
    switch (letter) {
    case 'c':
        options->address = optarg;
        return true;
    case 'f':
        options->selection.filter = optarg;
        return true;
    case 'r':
        return parse_count("--repeats", 1, MAX_REPEATS, &options->repeats);
    case 'w':
        return parse_count("--warm-ms", 1, 60000, &options->warm_ms);
    case 's':
        return parse_count("--shrink", 1, UINT64_C(1) << 32, &options->selection.shrink);
    case 'R':
        return parse_count("--random", 0, SUITE_MAX_RANDOM, &options->selection.random_count);
    case 'S':
        return parse_count("--seed", 0, UINT32_MAX, &options->selection.seed);
    case 'L':
        return options->selection.limits = true;
    case 'n':
        return options->selection.neighbours = true;
    case 'j':
        return options->json = true;
    case 'l':
        return options->list = true;
    case 'h':
        return options->help = true;
    default:
        return false;
    }
}

static bool parse_options(int argc, char **argv, struct options *options) {
    static const struct option known[] = {{"connect", required_argument, NULL, 'c'},
                                          {"filter", required_argument, NULL, 'f'},
                                          {"repeats", required_argument, NULL, 'r'},
                                          {"shrink", required_argument, NULL, 's'},
                                          {"random", required_argument, NULL, 'R'},
                                          {"seed", required_argument, NULL, 'S'},
                                          {"limits", no_argument, NULL, 'L'},
                                          {"neighbours", no_argument, NULL, 'n'},
                                          {"json", no_argument, NULL, 'j'},
                                          {"list", no_argument, NULL, 'l'},
                                          {"warm-ms", required_argument, NULL, 'w'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    *options = (struct options){
        .selection = {.random_count = NOT_GIVEN, .seed = 1}, .repeats = 21, .warm_ms = 200};
    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;)
        if (!parse_option(letter, options))
            return false;
    struct selection *selection = &options->selection;
    selection->names = argv + optind;
    selection->name_count = (size_t)(argc - optind);
    bool everything = optind == argc && !selection->filter;
    selection->limits |= everything;
    selection->standard =
        optind == argc && (selection->random_count == NOT_GIVEN || selection->random_count == 0);
    if (selection->random_count == NOT_GIVEN)
        selection->random_count = everything ? STANDARD_RANDOM_COUNT : 0;
    return true;
}

static int run_suite(const struct options *options, const struct suite *suite) {
    struct bench bench;
    struct report report = {.json = options->json};
    vkm_status status = bench_open(&bench, options->address, suite, options->warm_ms * 1000000);
    if (status == VKM_OK)
        status = report_device(&report, bench.client);
    if (status != VKM_OK)
        fprintf(stderr, "vkmill-bench: %s\n", vkm_last_error());

    /* One failed case leaves the others worth timing, while the daemon lives. */
    bool ready = status == VKM_OK;
    if (ready)
        bench_build_pipelines(&bench, suite);
    for (size_t i = 0; ready && status != VKM_NO_DAEMON && i < suite->count; i++) {
        const struct bench_case *c = &suite->cases[i];
        struct timing timing;
        struct error error;
        if (bench_measure(&bench, c, (unsigned)options->repeats, &timing, &error)) {
            report_timing(&report, c, &timing);
        } else {
            report_failure(&report, c, error.message);
            status = error.status;
        }
        fflush(stdout);
    }
    bench_close(&bench);
    return status == VKM_NO_DAEMON ? EXIT_NO_DAEMON : status != VKM_OK;
}

int main(int argc, char **argv) {
    struct options options;
    if (!parse_options(argc, argv, &options)) {
        fputs("Try vkmill-bench --help.\n", stderr);
        return EXIT_USAGE;
    }
    if (options.help) {
        fputs(usage, stdout);
        return EXIT_SUCCESS;
    }
    static struct suite suite;
    struct error error;
    if (!suite_select(&options.selection, &suite, &error)) {
        fprintf(stderr, "vkmill-bench: %s\n", error.message);
        return EXIT_USAGE;
    }
    if (!options.list)
        return run_suite(&options, &suite);
    for (size_t i = 0; i < suite.count; i++) {
        char name[CASE_NAME_SIZE];
        case_name(&suite.cases[i], name);
        puts(name);
    }
    return EXIT_SUCCESS;
}
