#include "figures.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "timing.h"

static double quantile_us(const struct outcome *outcome, double share) {
    return histogram_quantile(&outcome->latencies, share) / MICROSECOND;
}

struct figures figures_of(const struct plan *plan, const struct outcome *outcome) {
    const struct histogram *latencies = &outcome->latencies;
    struct figures figures = {
        .jobs_per_second = (double)outcome->jobs / outcome->seconds,
        .gb_per_second = (double)outcome->bytes / outcome->seconds / 1e9,
        .mean_us =
            latencies->count ? latencies->total / (double)latencies->count / MICROSECOND : NAN,
        .p50_us = quantile_us(outcome, 0.5),
        .p90_us = quantile_us(outcome, 0.9),
        .p99_us = quantile_us(outcome, 0.99),
        .p999_us = quantile_us(outcome, 0.999),
        .max_us = latencies->count ? (double)latencies->longest / MICROSECOND : NAN,
        .cpu_jobs_per_second = 1 / outcome->cpu_seconds,
        .cpu_us = outcome->cpu_seconds * 1e6,
        .cores = MIN(plan->clients, usable_cores()),
        .by_latency = plan->rate > 0 || plan->scenario == SCENARIO_CONNECT,
    };
    figures.speedup = figures.by_latency
                          ? figures.cpu_us / figures.mean_us
                          : figures.jobs_per_second / figures.cpu_jobs_per_second / figures.cores;
    return figures;
}

void print_ops(const struct mix *mix) {
    for (size_t i = 0; i < mix->op_count; i++)
        printf("%s%s", i ? "," : "", op_names[mix->ops[i]]);
}

void print_sizes(const struct mix *mix) {
    for (size_t i = 0; i < mix->size_count; i++) {
        printf("%s%" PRIu64, i ? "," : "", mix->sizes[i].low);
        if (mix->sizes[i].high > mix->sizes[i].low)
            printf("-%" PRIu64, mix->sizes[i].high);
    }
}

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

static void put_plan(const struct plan *plan) {
    const struct mix *mix = &plan->mix;
    printf("{\"door\": \"%s\", \"op\": \"", door_names[plan->door]);
    print_ops(mix);
    printf("\", \"sizes\": \"");
    print_sizes(mix);
    putchar('"');
    bool one_size = mix->size_count == 1 && mix->sizes[0].low == mix->sizes[0].high;
    put_number("size", one_size ? (double)mix->sizes[0].low : NAN);
    put_text("scenario", scenario_names[plan->scenario]);
    put_text("memory", memory_names[plan->memory]);
    put_count("clients", plan->clients);
    put_count("depth", plan->depth);
    put_number("rate", plan->rate > 0 ? plan->rate : NAN);
    put_count("seed", plan->seed);
}

void figures_print_json(const struct plan *plan, const struct status *daemon,
                        const struct outcome *outcome) {
    static const char *const leaked[] = {
        [CLEANUP_UNKNOWN] = "null", [CLEANUP_COMPLETE] = "false", [CLEANUP_LEAKED] = "true"};
    const struct figures figures = figures_of(plan, outcome);
    put_plan(plan);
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
    put_count("errors", outcome->errors);
    put_count("wrong", outcome->wrong);
    put_count("unsent", outcome->unsent);
    put_count("pipelines_built", outcome->pipelines_built);
    put_number("cpu_jobs_per_second", figures.cpu_jobs_per_second);
    put_number("cpu_us", figures.cpu_us);
    put_number("speedup", figures.speedup);
    if (plan->scenario == SCENARIO_NOISY) {
        put_count("noise_size", plan->noise_size);
        put_number("noise_jobs_per_second", outcome->noise_jobs_per_second);
    }
    if (plan->scenario == SCENARIO_KILL) {
        put_count("killed", outcome->killed);
        put_word("leaked", leaked[outcome->cleanup]);
    }
    puts("}");
}
