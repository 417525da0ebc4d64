#include "client/load/options.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "proto/bounds.h"
#include "proto/names.h"
#include "proto/printable.h"
#include "proto/text.h"

#define MAX_CLIENTS 4096
/* Without --depth, an open loop's client has as many outputs as fit in this size, or two. */
#define OPEN_LOOP_BYTES (UINT64_C(64) << 20)
#define GIB 0x1p30
#define MAX_SIZE 0x1p34 /* elements, or 64 GiB an array */
#define MIN_RATE 0.001
#define MAX_RATE 1e9
#define MAX_SECONDS 1e6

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
    "  --op NAME,...        scan, sum, softmax, sort-offset or sort (default: scan)\n"
    "  --size N,...         elements of a job, or a range A-B; K, M and G count in 1024s, and\n"
    "                       2^N is a power (default: 1024)\n"
    "  --each-size          run each size alone, and a range in doublings\n"
    "  --memory KIND        where the arrays are: ordinary, shared or resident (default: "
    "ordinary)\n"
    "  --scenario NAME      steady (the default); noisy: beside a flood of large jobs;\n"
    "                       kill: beside clients that are killed; connect: a process for each job\n"
    "  --noise-op NAME      the operation of the noisy neighbour's jobs (default: scan)\n"
    "  --noise-size N       their elements (default: 2^28)\n"
    "  --noise-memory KIND  where their arrays are (default: resident)\n"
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
    "  vkmill-load --scenario noisy --noise-memory shared --op sort --size 1000 --rate 500\n"
    "  vkmill-load --memory shared --size 1K-16M --each-size --seconds 1\n"
    "\n"
    "Exit status: 0 done, 1 a wrong result or a failure, 2 usage, 3 no daemon answers.\n";

/* ---- Values. A failure's message says what the value should have been. ---- */

/* Reads a decimal number with no sign. Each read_ function moves `*at` past what it has read. */
static bool read_number(const char **at, double *number) {
    const char *start = *at;
    char *end;
    *number = strtod(start, &end);
    *at = end;
    return (isdigit((unsigned char)*start) || *start == '.') && end > start &&
           strspn(start, "0123456789.eE+-") >= (size_t)(end - start);
}

static bool read_whole(const char **at, double least, double most, double *number) {
    return read_number(at, number) && *number == floor(*number) && *number >= least &&
           *number <= most;
}

/* Multiplies the number by a suffix K, M or G, if one comes next. */
static void read_unit(const char **at, double thousand, double *number) {
    static const char units[] = "KMG";
    const char *unit = **at ? strchr(units, toupper((unsigned char)**at)) : NULL;
    if (unit) {
        *number *= pow(thousand, (double)(unit - units + 1));
        ++*at;
    }
}

static bool read_size(const char **at, uint64_t *size) {
    bool power = strncmp(*at, "2^", 2) == 0;
    *at += power ? 2 : 0;
    double number;
    if (!read_whole(at, 0, MAX_SIZE, &number))
        return false;
    if (power)
        number = exp2(number);
    else
        read_unit(at, 1024, &number);
    if (number < 1 || number > MAX_SIZE)
        return false;
    *size = (uint64_t)number;
    return true;
}

static bool read_name(const char **at, const char *const *names, int *index) {
    size_t length = strcspn(*at, ",");
    *index = names_find(names, *at, length);
    *at += length;
    return *index >= 0;
}

static bool refuse_name(const char *const *names, struct error *error) {
    char list[128] = "";
    for (size_t i = 0; names[i]; i++)
        text_append(list, sizeof list, "%s%s",
                    i == 0         ? ""
                    : names[i + 1] ? ", "
                                   : " or ",
                    names[i]);
    return BAD(error, "%s", list);
}

static bool parse_name(const char *text, const char *const *names, int *index,
                       struct error *error) {
    return (read_name(&text, names, index) && !*text) || refuse_name(names, error);
}

static bool parse_seed(const char *text, uint64_t *seed, struct error *error) {
    const char *end = text_read_digits(text, seed);
    return (end && !*end) || BAD(error, "a whole number below 2^64");
}

static bool parse_seconds(const char *text, double least, double *seconds, struct error *error) {
    return (read_number(&text, seconds) && !*text && *seconds >= least &&
            *seconds <= MAX_SECONDS) ||
           BAD(error, "a number of seconds from %g to %.0f", least, MAX_SECONDS);
}

static bool parse_size(const char *text, uint64_t *size, struct error *error) {
    return (read_size(&text, size) && !*text) ||
           BAD(error, "a size from 1 to 2^%.0f, such as 64M", log2(MAX_SIZE));
}

static bool read_range(const char **at, struct size_range *range) {
    if (!read_size(at, &range->low))
        return false;
    range->high = range->low;
    if (**at != '-')
        return true;
    ++*at;
    return read_size(at, &range->high) && range->high >= range->low;
}

/* A list's values are separated by commas. Its parser counts them first, and then checks that each
 * ends where it should. */
static bool count_values(const char *text, size_t *count, struct error *error) {
    for (*count = 1; *text; text++)
        *count += *text == ',';
    return *count <= MAX_LIST || BAD(error, "at most %d values", MAX_LIST);
}

static bool read_value_end(const char **at) {
    return !**at || *(*at)++ == ',';
}

static bool parse_counts(const char *text, unsigned most, struct numbers *counts,
                         struct error *error) {
    if (!count_values(text, &counts->count, error))
        return false;
    for (size_t i = 0; i < counts->count; i++) {
        if (!read_whole(&text, 1, most, &counts->values[i]) || !read_value_end(&text))
            return BAD(error, "whole numbers from 1 to %u", most);
    }
    return true;
}

static bool parse_rates(const char *text, struct numbers *rates, struct error *error) {
    if (!count_values(text, &rates->count, error))
        return false;
    for (size_t i = 0; i < rates->count; i++) {
        double *rate = &rates->values[i];
        bool read = read_number(&text, rate);
        read_unit(&text, 1000, rate);
        if (!read || !read_value_end(&text) || *rate < MIN_RATE || *rate > MAX_RATE)
            return BAD(error, "jobs a second from %g to %.0f", MIN_RATE, MAX_RATE);
    }
    return true;
}

static bool parse_ops(const char *text, struct mix *mix, struct error *error) {
    if (!count_values(text, &mix->op_count, error))
        return false;
    for (size_t i = 0; i < mix->op_count; i++) {
        int op;
        if (!read_name(&text, op_names, &op) || !read_value_end(&text))
            return refuse_name(op_names, error);
        mix->ops[i] = (enum op)op;
    }
    return true;
}

static bool parse_sizes(const char *text, struct mix *mix, struct error *error) {
    if (!count_values(text, &mix->size_count, error))
        return false;
    for (size_t i = 0; i < mix->size_count; i++) {
        if (!read_range(&text, &mix->sizes[i]) || !read_value_end(&text))
            return BAD(error, "sizes from 1 to 2^%.0f or rising ranges, such as 1000,4K-2^20",
                       log2(MAX_SIZE));
    }
    return true;
}

/* ---- Flags ---- */

/* These codes are above every character, so that no short option is mistaken for one. */
enum { CONNECT = 256, TRANSPORT, CLIENTS, DEPTH, RATE, OP, SIZE, MEMORY, SCENARIO };
enum { NOISE_OP = 384, NOISE_SIZE, NOISE_MEMORY };
enum { SECONDS = 512, WARM_UP, TIMEOUT, SEED, EACH_SIZE, CHECK_ALL, JSON, HELP, VERSION };

static bool apply(struct options *options, int option, const char *value, struct error *error) {
    struct config *config = &options->common;
    int index = 0;
    bool known = true;
    options->noise_given |= option >= NOISE_OP && option <= NOISE_MEMORY;
    switch (option) {
    case CONNECT:
        config->address = value;
        return *value || BAD(error, "a directory or a URL");
    case TRANSPORT:
        options->transport_given = known = parse_name(value, transport_names, &index, error);
        config->transport = (enum transport)index;
        return known;
    case MEMORY:
        known = parse_name(value, memory_names, &index, error);
        config->memory = (enum memory)index;
        return known;
    case SCENARIO:
        known = parse_name(value, scenario_names, &index, error);
        config->scenario = (enum scenario)index;
        return known;
    case CLIENTS:
        return parse_counts(value, MAX_CLIENTS, &options->clients, error);
    case DEPTH:
        return parse_counts(value, PROTO_MAX_IN_FLIGHT, &options->depths, error);
    case RATE:
        return parse_rates(value, &options->rates, error);
    case OP:
        return parse_ops(value, &config->mix, error);
    case SIZE:
        return parse_sizes(value, &config->mix, error);
    case NOISE_SIZE:
        return parse_size(value, &config->noise.size, error);
    case NOISE_OP:
        known = parse_name(value, op_names, &index, error);
        config->noise.op = (enum op)index;
        return known;
    case NOISE_MEMORY:
        known = parse_name(value, memory_names, &index, error);
        config->noise.memory = (enum memory)index;
        return known;
    case SECONDS:
        return parse_seconds(value, 0.001, &config->seconds, error);
    case WARM_UP:
        return parse_seconds(value, 0, &config->warm_up, error);
    case TIMEOUT:
        return parse_seconds(value, 0.5, &config->timeout, error);
    case SEED:
        return parse_seed(value, &config->seed, error);
    default:
        options->each_size |= option == EACH_SIZE;
        config->check_all |= option == CHECK_ALL;
        options->json |= option == JSON;
        options->help |= option == HELP;
        options->version |= option == VERSION;
        return true;
    }
}

static bool read_flags(struct options *options, int argc, char **argv, struct error *error) {
    static const struct option flags[] = {
        {"connect", required_argument, NULL, CONNECT},
        {"door", required_argument, NULL, TRANSPORT},
        {"clients", required_argument, NULL, CLIENTS},
        {"depth", required_argument, NULL, DEPTH},
        {"rate", required_argument, NULL, RATE},
        {"op", required_argument, NULL, OP},
        {"size", required_argument, NULL, SIZE},
        {"memory", required_argument, NULL, MEMORY},
        {"scenario", required_argument, NULL, SCENARIO},
        {"noise-op", required_argument, NULL, NOISE_OP},
        {"noise-size", required_argument, NULL, NOISE_SIZE},
        {"noise-memory", required_argument, NULL, NOISE_MEMORY},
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
        /* Abbreviations are refused, since a later release's option could make one ambiguous. */
        if (option >= CONNECT && strcspn(word, "=") != 2 + strlen(flags[index].name))
            option = '?';
        option = option == 'h' ? HELP : option;
        struct error wanted;
        if (option < CONNECT) {
            const char *fault = option == ':' ? "needs a value" : "is not an option";
            return BAD(error, "%s %s", printable_string(word).text, fault);
        }
        if (!apply(options, option, optarg, &wanted))
            return BAD(error, "--%s needs %s, not \"%s\"", flags[index].name, wanted.message,
                       printable_string(optarg).text);
    }
    return true;
}

/* The library uses the lane for a directory and nng for a URL, so nng needs the socket's URL. */
static bool choose_transport(struct options *options, struct error *error) {
    struct config *config = &options->common;
    const char *address = config->address ? config->address : secure_getenv("VKMILL_ADDRESS");
    if (address && strstr(address, "://")) {
        if (options->transport_given && config->transport == TRANSPORT_LANE)
            return BAD(error, "--door lane needs the daemon's directory, not a URL");
        config->transport = TRANSPORT_NNG;
    } else if (config->transport == TRANSPORT_NNG) {
        if (!address || !*address)
            return BAD(error, "--door nng needs --connect with the daemon's directory or a URL");
        config->address = options->url;
        return address_rpc_url(address, options->url, error);
    }
    return true;
}

/* For --each-size, replaces each range by its low end, the doublings of that, and its high end. */
static bool split_ranges(struct mix *mix, struct error *error) {
    const struct mix given = *mix;
    mix->size_count = 0;
    for (size_t i = 0; i < given.size_count; i++) {
        const struct size_range range = given.sizes[i];
        for (uint64_t size = range.low; size < 2 * range.high; size *= 2) {
            if (mix->size_count == MAX_LIST)
                return BAD(error, "--each-size takes at most %d sizes", MAX_LIST);
            uint64_t one = MIN(size, range.high);
            mix->sizes[mix->size_count++] = (struct size_range){one, one};
        }
    }
    return true;
}

static bool check_config(const struct config *config, struct error *error) {
    if (config->memory == MEMORY_SHARED && config->transport == TRANSPORT_NNG)
        return BAD(error, "--memory shared needs the lane: nng cannot share memory");
    if (config->noise.memory == MEMORY_SHARED && config->transport == TRANSPORT_NNG)
        return BAD(error, "--noise-memory shared needs the lane: nng cannot share memory");
    if (config->memory == MEMORY_RESIDENT && config->check_all)
        return BAD(error, "--check-all needs results on the host, not --memory resident");
    if (config->scenario == SCENARIO_CONNECT && (config->rate > 0 || config->depth > 1))
        return BAD(error, "--scenario connect runs one job a process: no --rate or --depth");
    double machine = (double)sysconf(_SC_PHYS_PAGES) * getpagesize();
    if (config_host_bytes(config) <= machine)
        return true;
    return BAD(error, "%s--size, --depth and --clients need %.1f GiB; this machine has %.1f GiB",
               config->scenario == SCENARIO_NOISY ? "--noise-size, " : "",
               config_host_bytes(config) / GIB, machine / GIB);
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error) {
    /* A depth or rate of 0 stands for one that is not given. */
    *options = (struct options){
        .common = {.mix = {.ops = {OP_SCAN}, .sizes = {{1024, 1024}}, 1, 1},
                   .seconds = 3,
                   .warm_up = 0.5,
                   .timeout = 30,
                   .seed = 1,
                   .noise = {OP_SCAN, MEMORY_RESIDENT, UINT64_C(1) << 28}},
        .clients = {{1}, 1},
        .depths = {{0}, 1},
        .rates = {{0}, 1},
    };
    struct config *common = &options->common;
    if (!read_flags(options, argc, argv, error))
        return false;
    if (options->help || options->version)
        return true;
    if (options->noise_given && common->scenario != SCENARIO_NOISY)
        return BAD(error, "--noise-op, --noise-size and --noise-memory need --scenario noisy");
    if (!choose_transport(options, error) ||
        (options->each_size && !split_ranges(&common->mix, error)))
        return false;
    for (size_t run = 0; run < options_run_count(options); run++) {
        const struct config config = options_config(options, run);
        if (!check_config(&config, error))
            return false;
    }
    return true;
}

size_t options_run_count(const struct options *options) {
    return options->clients.count * options->depths.count * options->rates.count *
           (options->each_size ? options->common.mix.size_count : 1);
}

/* A run's number has a digit for each swept list. This removes the lowest digit and returns it. */
static size_t take_index(size_t *run, size_t count) {
    size_t index = *run % count;
    *run /= count;
    return index;
}

struct config options_config(const struct options *options, size_t run) {
    struct config config = options->common;
    if (options->each_size) {
        config.mix.sizes[0] = config.mix.sizes[take_index(&run, config.mix.size_count)];
        config.mix.size_count = 1;
    }
    config.rate = options->rates.values[take_index(&run, options->rates.count)];
    config.depth = (unsigned)options->depths.values[take_index(&run, options->depths.count)];
    config.clients = (unsigned)options->clients.values[take_index(&run, options->clients.count)];
    if (config.depth == 0) {
        uint64_t fitting = OPEN_LOOP_BYTES / ELEMENT_BYTES / mix_largest_input(&config.mix);
        config.depth = config.rate > 0 ? MAX(2, MIN(fitting, PROTO_MAX_IN_FLIGHT)) : 1;
    }
    return config;
}
