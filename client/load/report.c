#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "figures.h"

struct number_text {
    char text[32];
};

/* At least three digits, and no exponent. */
static struct number_text shown(double number) {
    struct number_text shown = {"-"};
    int decimals = number > 0 && number < 100 ? 2 - (int)floor(log10(number)) : 0;
    if (isfinite(number))
        snprintf(shown.text, sizeof shown.text, "%.*f", MIN(decimals, 6), number);
    return shown;
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static bool is_sweep(const struct report *report) {
    return options_run_count(report->options) > 1;
}

void report_begin(struct report *report, const struct options *options,
                  const struct status *daemon) {
    *report = (struct report){.options = options};
    const struct plan *plan = &options->common;
    printf("device      %s\n", daemon->device);
    if (daemon->device_is_cpu)
        puts("            This device is a CPU: the figures say nothing of a GPU.");
    printf("work        ");
    print_ops(&plan->mix);
    printf(" of ");
    if (options->each_size)
        printf("each size");
    else
        print_sizes(&plan->mix);
    printf("%s in %s memory, through %s\n", options->each_size ? "" : " elements",
           memory_names[plan->memory], plan->door == DOOR_LANE ? "the lane" : "nng");
    if (plan->scenario == SCENARIO_NOISY)
        printf("scenario    beside a flood of resident scans of %" PRIu64 "\n", plan->noise_size);
    else if (plan->scenario == SCENARIO_KILL)
        puts("scenario    beside clients that are killed at random");
    else if (plan->scenario == SCENARIO_CONNECT)
        puts("scenario    a new process connects for each job");
    if (is_sweep(report)) {
        printf("\n%s%s%s", options->each_size ? "      size " : "", "clients depth",
               options->rates.values[0] > 0 ? "   offered" : "");
        printf(" %9s %8s %8s %8s %8s %8s %6s %8s %8s\n", "jobs/s", "GB/s", "p50 us", "p90 us",
               "p99 us", "p99.9 us", "batch", "CPU us", "speedup");
    }
}

/* What only some runs have to say. */
static void print_notes(const struct plan *plan, const struct outcome *outcome, bool indented) {
    const char *indent = indented ? "    " : "";
    if (plan->scenario == SCENARIO_NOISY)
        printf("%sneighbour   %s jobs/s\n", indent, shown(outcome->noise_jobs_per_second).text);
    if (plan->scenario == SCENARIO_KILL) {
        static const char *const verdicts[] = {
            [CLEANUP_UNKNOWN] = "has other users, so what it holds is not checked",
            [CLEANUP_COMPLETE] = "let go of all that they held",
            [CLEANUP_LEAKED] = "did NOT let go of all that they held"};
        printf("%skilled      %" PRIu64 " clients; the daemon %s\n", indent, outcome->killed,
               verdicts[outcome->cleanup]);
    }
    if (outcome->unsent) {
        printf("%soverload    %" PRIu64 " jobs were never sent; their latencies count to the end\n",
               indent, outcome->unsent);
    }
    if (outcome->pipelines_built) {
        printf("%scold        the daemon built %" PRIu64 " pipeline%s while it was timed\n", indent,
               outcome->pipelines_built, plural(outcome->pipelines_built));
    }
    if (!indented || outcome->errors || outcome->wrong) {
        printf("%sresults     %" PRIu64 " right, %" PRIu64 " wrong, %" PRIu64 " failed\n", indent,
               outcome->jobs, outcome->wrong, outcome->errors);
    }
}

static void print_verdict(const struct figures *figures) {
    if (!(figures->speedup > 0)) {
        puts("\nNo job gave a right result, so there is nothing to compare.");
        return;
    }
    bool pays = figures->speedup > 1;
    printf("\nThe daemon %s at this size: it is %s times %s than ", pays ? "pays" : "does not pay",
           shown(pays ? figures->speedup : 1 / figures->speedup).text, pays ? "faster" : "slower");
    if (figures->by_latency)
        puts("a CPU core, by mean latency.");
    else if (figures->cores == 1)
        puts("one CPU core.");
    else
        printf("the clients' %u CPU cores.\n", figures->cores);
}

static void print_alone(const struct plan *plan, const struct outcome *outcome,
                        const struct figures *figures) {
    printf("load        %u client%s with %s%u job%s in flight%s, for %s s\n", plan->clients,
           plural(plan->clients), plan->rate > 0 ? "up to " : "", plan->depth, plural(plan->depth),
           plan->clients > 1 ? " each" : "", shown(outcome->seconds).text);
    printf("\nthroughput  %s jobs/s", shown(figures->jobs_per_second).text);
    if (plan->rate > 0)
        printf(" of %s offered", shown(plan->rate).text);
    printf(", %s GB/s\n", shown(figures->gb_per_second).text);
    printf("latency     p50 %s, p90 %s, p99 %s, p99.9 %s, mean %s us\n",
           shown(figures->p50_us).text, shown(figures->p90_us).text, shown(figures->p99_us).text,
           shown(figures->p999_us).text, shown(figures->mean_us).text);
    printf("mean batch  %s jobs\n", shown(outcome->mean_batch).text);
    printf("one core    %s jobs/s, %s us a job\n", shown(figures->cpu_jobs_per_second).text,
           shown(figures->cpu_us).text);
    print_notes(plan, outcome, false);
    print_verdict(figures);
}

static void print_row(const struct report *report, const struct plan *plan,
                      const struct outcome *outcome, const struct figures *figures) {
    if (report->options->each_size)
        printf("%10" PRIu64 " ", plan->mix.sizes[0].low);
    printf("%7u %5u", plan->clients, plan->depth);
    if (plan->rate > 0)
        printf(" %9s", shown(plan->rate).text);
    printf(" %9s %8s %8s %8s %8s %8s %6s %8s %8s\n", shown(figures->jobs_per_second).text,
           shown(figures->gb_per_second).text, shown(figures->p50_us).text,
           shown(figures->p90_us).text, shown(figures->p99_us).text, shown(figures->p999_us).text,
           shown(outcome->mean_batch).text, shown(figures->cpu_us).text,
           shown(figures->speedup).text);
    print_notes(plan, outcome, true);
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

void report_run(struct report *report, const struct plan *plan, const struct outcome *outcome) {
    const struct options *options = report->options;
    const struct figures figures = figures_of(plan, outcome);
    if (!is_sweep(report)) {
        print_alone(plan, outcome, &figures);
        return;
    }
    print_row(report, plan, outcome, &figures);
    report->runs++;
    if (figures.speedup > 1)
        report->paying_runs++;
    else
        report->largest_loser = MAX(report->largest_loser, plan->mix.sizes[0].low);

    if (options->each_size && report->runs % options->common.mix.size_count == 0) {
        print_paying_size(report);
        report->largest_loser = 0;
    } else if (!options->each_size && report->runs == options_run_count(options)) {
        printf("%zu of these %zu runs have a speedup above 1, where the daemon pays.\n",
               report->paying_runs, report->runs);
    }
}
