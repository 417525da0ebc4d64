#include "client/load/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "client/load/timing.h"

/* A run's outcome in the units of the reports. A figure that has no value is NaN. */
struct figures {
    double jobs_per_second, gb_per_second;
    double mean_us, p50_us, p90_us, p99_us, p999_us, max_us;
    double cpu_jobs_per_second, cpu_us;
    /* `speedup` says how many times faster the daemon is than the clients would be alone. A closed
     * loop compares throughput, with a core for each client. An open loop's throughput is set by
     * its rate, and that of the scenario "connect" by starting processes, so those compare mean
     * latency. */
    double speedup;
    bool by_latency;
    unsigned cores; /* the cores that the clients could use */
};

static double quantile_us(const struct outcome *outcome, double share) {
    return histogram_quantile(&outcome->latencies, share) / NS_PER_US;
}

static struct figures figures_of(const struct config *config, const struct outcome *outcome) {
    const struct histogram *latencies = &outcome->latencies;
    struct figures figures = {
        .jobs_per_second = (double)outcome->jobs / outcome->seconds,
        .gb_per_second = (double)outcome->bytes / outcome->seconds / 1e9,
        .mean_us = latencies->count ? latencies->total / (double)latencies->count / NS_PER_US : NAN,
        .p50_us = quantile_us(outcome, 0.5),
        .p90_us = quantile_us(outcome, 0.9),
        .p99_us = quantile_us(outcome, 0.99),
        .p999_us = quantile_us(outcome, 0.999),
        .max_us = latencies->count ? (double)latencies->longest / NS_PER_US : NAN,
        .cpu_jobs_per_second = 1 / outcome->cpu_seconds,
        .cpu_us = outcome->cpu_seconds * 1e6,
        .cores = MIN(config->clients, usable_cores()),
        .by_latency = config->rate > 0 || config->scenario == SCENARIO_CONNECT,
    };
    figures.speedup = figures.by_latency
                          ? figures.cpu_us / figures.mean_us
                          : figures.jobs_per_second / figures.cpu_jobs_per_second / figures.cores;
    return figures;
}

static double noise_gb_per_second(const struct config *config, const struct outcome *outcome) {
    uint64_t size = op_size(config->noise.op, config->noise.size);
    uint64_t bytes = (size + op_results(config->noise.op, size)) * ELEMENT_BYTES;
    return outcome->noise_jobs_per_second * (double)bytes / 1e9;
}

/* These two print the mix's operations and sizes as the command line takes them. */
static void print_ops(const struct mix *mix) {
    for (size_t i = 0; i < mix->op_count; i++)
        printf("%s%s", i ? "," : "", op_names[mix->ops[i]]);
}

static void print_sizes(const struct mix *mix) {
    for (size_t i = 0; i < mix->size_count; i++) {
        printf("%s%" PRIu64, i ? "," : "", mix->sizes[i].low);
        if (mix->sizes[i].high > mix->sizes[i].low)
            printf("-%" PRIu64, mix->sizes[i].high);
    }
}

/* ---- JSON ---- */

static void put_text(const char *key, const char *printable) {
    printf(", \"%s\": \"", key);
    for (; *printable; printable++)
        printf("%s%c", *printable == '"' || *printable == '\\' ? "\\" : "", *printable);
    putchar('"');
}

static void put_word(const char *key, const char *word) {
    printf(", \"%s\": %s", key, word);
}

static void put_count(const char *key, uint64_t count) {
    printf(", \"%s\": %" PRIu64, key, count);
}

static void put_number(const char *key, double number) {
    if (isfinite(number))
        printf(", \"%s\": %.11g", key, number);
    else
        put_word(key, "null");
}

static void put_config(const struct config *config) {
    const struct mix *mix = &config->mix;
    printf("{\"door\": \"%s\", \"op\": \"", transport_names[config->transport]);
    print_ops(mix);
    printf("\", \"sizes\": \"");
    print_sizes(mix);
    putchar('"');
    bool one_size = mix->size_count == 1 && mix->sizes[0].low == mix->sizes[0].high;
    put_number("size", one_size ? (double)mix->sizes[0].low : NAN);
    put_text("scenario", scenario_names[config->scenario]);
    put_text("memory", memory_names[config->memory]);
    put_count("clients", config->clients);
    put_count("depth", config->depth);
    put_number("rate", config->rate > 0 ? config->rate : NAN);
    put_count("seed", config->seed);
}

static void print_json(const struct config *config, const struct status *daemon,
                       const struct outcome *outcome) {
    static const char *const leaked[] = {
        [CLEANUP_UNKNOWN] = "null", [CLEANUP_COMPLETE] = "false", [CLEANUP_LEAKED] = "true"};
    const struct figures figures = figures_of(config, outcome);
    put_config(config);
    put_text("device", daemon->device);
    put_word("device_is_cpu", daemon->device_is_cpu ? "true" : "false");
    put_number("seconds", outcome->seconds);
    put_count("jobs", outcome->jobs);
    put_number("jobs_per_second", figures.jobs_per_second);
    put_number("gb_per_second", figures.gb_per_second);
    put_number("mean_us", figures.mean_us);
    put_number("p50_us", figures.p50_us);
    put_number("p90_us", figures.p90_us);
    put_number("p99_us", figures.p99_us);
    put_number("p999_us", figures.p999_us);
    put_number("max_us", figures.max_us);
    put_number("mean_batch", outcome->mean_batch);
    put_number("polled_share", outcome->polled_share);
    put_number("fallbacks", outcome->fallbacks);
    put_count("errors", outcome->errors);
    put_count("wrong", outcome->wrong);
    put_count("unsent", outcome->unsent);
    put_count("pipelines_built", outcome->pipelines_built);
    put_number("cpu_jobs_per_second", figures.cpu_jobs_per_second);
    put_number("cpu_us", figures.cpu_us);
    put_number("speedup", figures.speedup);
    if (config->scenario == SCENARIO_NOISY) {
        put_text("noise_op", op_names[config->noise.op]);
        put_count("noise_size", config->noise.size);
        put_text("noise_memory", memory_names[config->noise.memory]);
        put_number("noise_jobs_per_second", outcome->noise_jobs_per_second);
        put_number("noise_gb_per_second", noise_gb_per_second(config, outcome));
    }
    if (config->scenario == SCENARIO_KILL) {
        put_count("killed", outcome->killed);
        put_word("leaked", leaked[outcome->cleanup]);
    }
    puts("}");
}

/* ---- Text ---- */

struct number_text {
    char text[32];
};

/* Formats a number with at least three digits and no exponent. */
static struct number_text decimal(double number) {
    struct number_text result = {"-"};
    int decimals = number > 0 && number < 100 ? 2 - (int)floor(log10(number)) : 0;
    if (isfinite(number))
        snprintf(result.text, sizeof result.text, "%.*f", MIN(decimals, 6), number);
    return result;
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static bool is_sweep(const struct report *report) {
    return options_run_count(report->options) > 1;
}

void report_begin(struct report *report, const struct options *options,
                  const struct status *daemon) {
    *report = (struct report){.options = options, .daemon = daemon};
    if (options->json)
        return;
    const struct config *config = &options->common;
    printf("device      %s\n", daemon->device);
    if (daemon->device_is_cpu)
        puts("            This device is a CPU: the figures say nothing of a GPU.");
    printf("work        ");
    print_ops(&config->mix);
    printf(" of ");
    if (options->each_size)
        printf("each size");
    else
        print_sizes(&config->mix);
    printf("%s in %s memory, through %s\n", options->each_size ? "" : " elements",
           memory_names[config->memory], config->transport == TRANSPORT_LANE ? "the lane" : "nng");
    if (config->scenario == SCENARIO_NOISY)
        printf("scenario    beside a flood: %s of %" PRIu64 " elements in %s memory\n",
               op_names[config->noise.op], config->noise.size, memory_names[config->noise.memory]);
    else if (config->scenario == SCENARIO_KILL)
        puts("scenario    beside clients that are killed at random");
    else if (config->scenario == SCENARIO_CONNECT)
        puts("scenario    a new process connects for each job");
    if (is_sweep(report)) {
        printf("\n%s%s%s", options->each_size ? "      size " : "", "clients depth",
               options->rates.values[0] > 0 ? "   offered" : "");
        printf(" %9s %8s %8s %8s %8s %8s %6s %8s %8s\n", "jobs/s", "GB/s", "p50 us", "p90 us",
               "p99 us", "p99.9 us", "batch", "CPU us", "speedup");
    }
}

/* Prints the lines that only some runs have. */
static void print_notes(const struct config *config, const struct outcome *outcome, bool indented) {
    const char *indent = indented ? "    " : "";
    if (config->scenario == SCENARIO_NOISY)
        printf("%sneighbour   %s jobs/s, %s GB/s\n", indent,
               decimal(outcome->noise_jobs_per_second).text,
               decimal(noise_gb_per_second(config, outcome)).text);
    if (outcome->polled_share > 0 || outcome->fallbacks > 0)
        printf("%spolling     served %.1f%% of the jobs; %.0f fell back to a batch\n", indent,
               100 * outcome->polled_share, outcome->fallbacks);
    if (config->scenario == SCENARIO_KILL) {
        static const char *const verdicts[] = {
            [CLEANUP_UNKNOWN] = "has other users, so what it holds is not checked",
            [CLEANUP_COMPLETE] = "let go of all that they held",
            [CLEANUP_LEAKED] = "did NOT let go of all that they held"};
        printf("%skilled      %" PRIu64 " clients; the daemon %s\n", indent, outcome->killed,
               verdicts[outcome->cleanup]);
    }
    if (outcome->unsent)
        printf("%soverload    %" PRIu64 " jobs were never sent; their latencies count to the end\n",
               indent, outcome->unsent);
    if (outcome->pipelines_built) {
        printf("%scold        the daemon built %" PRIu64 " pipeline%s while it was timed\n", indent,
               outcome->pipelines_built, plural(outcome->pipelines_built));
    }
    if (!indented || outcome->errors || outcome->wrong)
        printf("%sresults     %" PRIu64 " right, %" PRIu64 " wrong, %" PRIu64 " failed\n", indent,
               outcome->jobs, outcome->wrong, outcome->errors);
}

static void print_verdict(const struct figures *figures) {
    if (!(figures->speedup > 0)) {
        puts("\nNo job gave a right result, so there is nothing to compare.");
        return;
    }
    bool pays = figures->speedup > 1;
    printf("\nThe daemon %s at this size: it is %s times %s than ", pays ? "pays" : "does not pay",
           decimal(pays ? figures->speedup : 1 / figures->speedup).text,
           pays ? "faster" : "slower");
    if (figures->by_latency)
        puts("a CPU core, by mean latency.");
    else if (figures->cores == 1)
        puts("one CPU core.");
    else
        printf("the clients' %u CPU cores.\n", figures->cores);
}

static void print_single_run(const struct config *config, const struct outcome *outcome,
                             const struct figures *figures) {
    printf("load        %u client%s with %s%u job%s in flight%s, for %s s\n", config->clients,
           plural(config->clients), config->rate > 0 ? "up to " : "", config->depth,
           plural(config->depth), config->clients > 1 ? " each" : "",
           decimal(outcome->seconds).text);
    printf("\nthroughput  %s jobs/s", decimal(figures->jobs_per_second).text);
    if (config->rate > 0)
        printf(" of %s offered", decimal(config->rate).text);
    printf(", %s GB/s\n", decimal(figures->gb_per_second).text);
    printf("latency     p50 %s, p90 %s, p99 %s, p99.9 %s, mean %s us\n",
           decimal(figures->p50_us).text, decimal(figures->p90_us).text,
           decimal(figures->p99_us).text, decimal(figures->p999_us).text,
           decimal(figures->mean_us).text);
    printf("mean batch  %s jobs\n", decimal(outcome->mean_batch).text);
    printf("one core    %s jobs/s, %s us a job\n", decimal(figures->cpu_jobs_per_second).text,
           decimal(figures->cpu_us).text);
    print_notes(config, outcome, false);
    print_verdict(figures);
}

static void print_row(const struct report *report, const struct config *config,
                      const struct outcome *outcome, const struct figures *figures) {
    if (report->options->each_size)
        printf("%10" PRIu64 " ", config->mix.sizes[0].low);
    printf("%7u %5u", config->clients, config->depth);
    if (config->rate > 0)
        printf(" %9s", decimal(config->rate).text);
    printf(" %9s %8s %8s %8s %8s %8s %6s %8s %8s\n", decimal(figures->jobs_per_second).text,
           decimal(figures->gb_per_second).text, decimal(figures->p50_us).text,
           decimal(figures->p90_us).text, decimal(figures->p99_us).text,
           decimal(figures->p999_us).text, decimal(outcome->mean_batch).text,
           decimal(figures->cpu_us).text, decimal(figures->speedup).text);
    print_notes(config, outcome, true);
}

static void print_paying_size(const struct report *report) {
    const struct mix *mix = &report->options->common.mix;
    uint64_t from = UINT64_MAX;
    for (size_t i = 0; i < mix->size_count; i++) {
        if (mix->sizes[i].low > report->largest_loser)
            from = MIN(from, mix->sizes[i].low);
    }
    if (from == UINT64_MAX)
        puts("The daemon does not pay at the largest of these sizes.");
    else
        printf("The daemon pays from %" PRIu64 " elements on.\n", from);
}

void report_run(struct report *report, const struct config *config, const struct outcome *outcome) {
    const struct options *options = report->options;
    if (options->json) {
        print_json(config, report->daemon, outcome);
        return;
    }
    const struct figures figures = figures_of(config, outcome);
    if (!is_sweep(report)) {
        print_single_run(config, outcome, &figures);
        return;
    }
    print_row(report, config, outcome, &figures);
    report->runs++;
    if (figures.speedup > 1)
        report->paying_runs++;
    else
        report->largest_loser = MAX(report->largest_loser, config->mix.sizes[0].low);

    if (options->each_size && report->runs % options->common.mix.size_count == 0) {
        print_paying_size(report);
        report->largest_loser = 0;
    } else if (!options->each_size && report->runs == options_run_count(options)) {
        printf("%zu of these %zu runs have a speedup above 1, where the daemon pays.\n",
               report->paying_runs, report->runs);
    }
}
