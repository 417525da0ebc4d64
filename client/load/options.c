#include "options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "proto/bounds.h"
#include "proto/printable.h"

#define MAX_CLIENTS 4096
/* Without --depth, an open loop's client has as many outputs as fit in this, and at least two. */
#define OPEN_LOOP_BYTES (UINT64_C(64) << 20)
#define GIB 0x1p30

const char options_help[] =
    "Usage: vkmill-load [OPTIONS]\n"
    "Loads a running vkmill daemon from client processes, checks their results, and reports\n"
    "throughput and latency beside the same work on one CPU core.\n"
    "\n"
    "  --connect ADDRESS    the daemon's directory, or an nng URL (default: $VKMILL_ADDRESS,\n"
    "                       then the user's daemon, then the system's)\n"
    "  --door lane|nng      how to reach a directory's daemon (default: lane)\n"
    "  --clients N,...      processes (default: 1)\n"
    "  --depth N,...        jobs that each keeps in flight (default: 1); with --rate, the most\n"
    "                       that it may (default: up to 256)\n"
    "  --rate N,...         an open loop: jobs a second from all clients, at random times;\n"
    "                       K and M count in 1000s\n"
    "  --op NAME,...        scan, sum, softmax or sort-offset (default: scan)\n"
    "  --size N,...         elements of a job, or a range A-B; K, M and G count in 1024s, and\n"
    "                       2^N is a power (default: 1024)\n"
    "  --each-size          run each size alone, and a range in doublings\n"
    "  --memory KIND        where the arrays are: ordinary, shared or resident (default: "
    "ordinary)\n"
    "  --scenario NAME      steady (the default); noisy: beside a flood of large scans;\n"
    "                       kill: beside clients that are killed; connect: a process for each job\n"
    "  --noise-size N       elements of the noisy neighbour's scans (default: 2^28)\n"
    "  --seconds S          how long each run is timed (default: 3)\n"
    "  --warm-up S          how long it runs before that (default: 0.5)\n"
    "  --timeout S          give up when a client has no answer for this long (default: 30)\n"
    "  --check-all          check every element of large results too, which slows the clients\n"
    "  --seed N             of the data, the mix and the arrivals (default: 1)\n"
    "  --json               print a line of JSON for each run\n"
    "  --help               show this, and exit\n"
    "  --version            show the release, and exit\n"
    "\n"
    "Several operations or sizes are a mix, drawn at random for each job. Several numbers of\n"
    "clients, depths or rates are a sweep, with a run for each combination.\n"
    "\n"
    "Examples:\n"
    "  vkmill-load --clients 1,4,12 --depth 1,32\n"
    "  vkmill-load --clients 4 --rate 10K,100K --op scan,softmax --size 100-4K\n"
    "  vkmill-load --memory shared --size 1K-16M --each-size --seconds 1\n"
    "\n"
    "Exit status: 0 done, 1 a wrong result or a failure, 2 usage, 3 no daemon answers.\n";

/* Above every character, so that no short option is mistaken for one. */
enum { CONNECT = 256, DOOR, CLIENTS, DEPTH, RATE, OP, SIZE, MEMORY, SCENARIO, NOISE_SIZE };
enum {
    SECONDS = NOISE_SIZE + 1,
    WARM_UP,
    TIMEOUT,
    SEED,
    EACH_SIZE,
    CHECK_ALL,
    JSON,
    HELP,
    VERSION
};

static bool apply(struct options *options, int option, const char *value, struct error *error) {
    struct plan *plan = &options->common;
    int index = 0;
    bool known = true;
    switch (option) {
    case CONNECT:
        plan->address = value;
        return *value || REFUSE(error, "a directory or a URL");
    case DOOR:
        options->door_given = known = parse_name(value, door_names, &index, error);
        plan->door = (enum door)index;
        return known;
    case MEMORY:
        known = parse_name(value, memory_names, &index, error);
        plan->memory = (enum memory)index;
        return known;
    case SCENARIO:
        known = parse_name(value, scenario_names, &index, error);
        plan->scenario = (enum scenario)index;
        return known;
    case CLIENTS:
        return parse_counts(value, MAX_CLIENTS, &options->clients, error);
    case DEPTH:
        return parse_counts(value, PROTO_MAX_IN_FLIGHT, &options->depths, error);
    case RATE:
        return parse_rates(value, &options->rates, error);
    case OP:
        return parse_ops(value, &plan->mix, error);
    case SIZE:
        return parse_sizes(value, &plan->mix, error);
    case NOISE_SIZE:
        return parse_size(value, &plan->noise_size, error);
    case SECONDS:
        return parse_seconds(value, 0.001, &plan->seconds, error);
    case WARM_UP:
        return parse_seconds(value, 0, &plan->warm_up, error);
    case TIMEOUT:
        return parse_seconds(value, 0.5, &plan->timeout, error);
    case SEED:
        return parse_seed(value, &plan->seed, error);
    default:
        options->each_size |= option == EACH_SIZE;
        plan->check_all |= option == CHECK_ALL;
        options->json |= option == JSON;
        options->help |= option == HELP;
        options->version |= option == VERSION;
        return true;
    }
}

static struct printable_name quote(const char *word) {
    return printable_name(word, strlen(word));
}

static bool read_flags(struct options *options, int argc, char **argv, struct error *error) {
    static const struct option flags[] = {
        {"connect", required_argument, NULL, CONNECT},
        {"door", required_argument, NULL, DOOR},
        {"clients", required_argument, NULL, CLIENTS},
        {"depth", required_argument, NULL, DEPTH},
        {"rate", required_argument, NULL, RATE},
        {"op", required_argument, NULL, OP},
        {"size", required_argument, NULL, SIZE},
        {"memory", required_argument, NULL, MEMORY},
        {"scenario", required_argument, NULL, SCENARIO},
        {"noise-size", required_argument, NULL, NOISE_SIZE},
        {"seconds", required_argument, NULL, SECONDS},
        {"warm-up", required_argument, NULL, WARM_UP},
        {"timeout", required_argument, NULL, TIMEOUT},
        {"seed", required_argument, NULL, SEED},
        {"each-size", no_argument, NULL, EACH_SIZE},
        {"check-all", no_argument, NULL, CHECK_ALL},
        {"json", no_argument, NULL, JSON},
        {"help", no_argument, NULL, HELP},
        {"version", no_argument, NULL, VERSION},
        {0},
    };
    while (optind < argc) {
        const char *word = argv[optind];
        int index = 0, option = getopt_long(argc, argv, "+:h", flags, &index);
        /* A later release's option could make an abbreviation ambiguous. */
        if (option >= CONNECT && strcspn(word, "=") != 2 + strlen(flags[index].name))
            option = '?';
        option = option == 'h' ? HELP : option;
        struct error wanted;
        if (option < CONNECT) {
            const char *fault = option == ':' ? "needs a value" : "is not an option";
            return REFUSE(error, "%s %s", quote(word).text, fault);
        }
        if (!apply(options, option, optarg, &wanted)) {
            return REFUSE(error, "--%s needs %s, not \"%s\"", flags[index].name, wanted.message,
                          quote(optarg).text);
        }
    }
    return true;
}

/* The library takes the lane for a directory, and nng for a URL. */
static bool choose_door(struct options *options, struct error *error) {
    struct plan *plan = &options->common;
    const char *address = plan->address ? plan->address : secure_getenv("VKMILL_ADDRESS");
    if (address && strstr(address, "://")) {
        if (options->door_given && plan->door == DOOR_LANE)
            return REFUSE(error, "--door lane needs the daemon's directory, not a URL");
        plan->door = DOOR_NNG;
    } else if (plan->door == DOOR_NNG) {
        if (!address || !*address)
            return REFUSE(error, "--door nng needs --connect with the daemon's directory or a URL");
        plan->address = options->url;
        return address_rpc_url(address, options->url, error);
    }
    return true;
}

static bool split_ranges(struct mix *mix, struct error *error) {
    const struct mix given = *mix;
    mix->size_count = 0;
    for (size_t i = 0; i < given.size_count; i++) {
        const struct size_range range = given.sizes[i];
        for (uint64_t size = range.low; size < 2 * range.high; size *= 2) {
            if (mix->size_count == MAX_LIST)
                return REFUSE(error, "--each-size takes at most %d sizes", MAX_LIST);
            uint64_t one = MIN(size, range.high);
            mix->sizes[mix->size_count++] = (struct size_range){one, one};
        }
    }
    return true;
}

static bool check_plan(const struct plan *plan, struct error *error) {
    if (plan->memory == MEMORY_SHARED && plan->door == DOOR_NNG)
        return REFUSE(error, "--memory shared needs the lane: nng cannot share memory");
    if (plan->memory == MEMORY_RESIDENT && plan->check_all)
        return REFUSE(error, "--check-all needs results on the host, not --memory resident");
    if (plan->scenario == SCENARIO_CONNECT && (plan->rate > 0 || plan->depth > 1))
        return REFUSE(error, "--scenario connect runs one job a process: no --rate or --depth");
    double machine = (double)sysconf(_SC_PHYS_PAGES) * getpagesize();
    if (plan_host_bytes(plan) <= machine)
        return true;
    return REFUSE(error, "--size, --depth and --clients need %.1f GiB; this machine has %.1f GiB",
                  plan_host_bytes(plan) / GIB, machine / GIB);
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error) {
    /* A depth or rate of 0 stands for one that is not given. */
    *options = (struct options){
        .common = {.mix = {.ops = {OP_SCAN}, .sizes = {{1024, 1024}}, 1, 1},
                   .seconds = 3,
                   .warm_up = 0.5,
                   .timeout = 30,
                   .seed = 1},
        .clients = {{1}, 1},
        .depths = {{0}, 1},
        .rates = {{0}, 1},
    };
    struct plan *common = &options->common;
    if (!read_flags(options, argc, argv, error))
        return false;
    if (options->help || options->version)
        return true;
    if (common->noise_size && common->scenario != SCENARIO_NOISY)
        return REFUSE(error, "--noise-size needs --scenario noisy");
    if (!common->noise_size)
        common->noise_size = UINT64_C(1) << 28;
    if (!choose_door(options, error) || (options->each_size && !split_ranges(&common->mix, error)))
        return false;
    for (size_t run = 0; run < options_run_count(options); run++) {
        const struct plan plan = options_plan(options, run);
        if (!check_plan(&plan, error))
            return false;
    }
    return true;
}

size_t options_run_count(const struct options *options) {
    return options->clients.count * options->depths.count * options->rates.count *
           (options->each_size ? options->common.mix.size_count : 1);
}

/* Takes the lowest digit off a run's number. */
static size_t take_index(size_t *run, size_t count) {
    size_t index = *run % count;
    *run /= count;
    return index;
}

struct plan options_plan(const struct options *options, size_t run) {
    struct plan plan = options->common;
    if (options->each_size) {
        plan.mix.sizes[0] = plan.mix.sizes[take_index(&run, plan.mix.size_count)];
        plan.mix.size_count = 1;
    }
    plan.rate = options->rates.values[take_index(&run, options->rates.count)];
    plan.depth = (unsigned)options->depths.values[take_index(&run, options->depths.count)];
    plan.clients = (unsigned)options->clients.values[take_index(&run, options->clients.count)];
    if (plan.depth == 0) {
        uint64_t fitting = OPEN_LOOP_BYTES / ELEMENT_BYTES / mix_largest_input(&plan.mix);
        plan.depth = plan.rate > 0 ? MAX(2, MIN(fitting, PROTO_MAX_IN_FLIGHT)) : 1;
    }
    return plan;
}
