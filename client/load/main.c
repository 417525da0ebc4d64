/* vkmill-load measures a running daemon's throughput and latency, as client processes see them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/load/cpu.h"
#include "client/load/process.h"
#include "client/load/progress.h"
#include "client/load/report.h"

enum { EXIT_USAGE = 2, EXIT_NO_DAEMON = 3 };

static void print_usage(const char *when, const struct usage *held) {
    fprintf(stderr,
            "  %s: %" PRIu64 " clients, %" PRIu64 " buffers, %" PRIu64 " bytes on the device, "
            "%" PRIu64 " shared\n",
            when, held->clients, held->buffers, held->device_bytes, held->shared_bytes);
}

/* Reports a run's wrong results, failed jobs and leaks. It returns true if there were none. */
static bool check_outcome(const struct outcome *outcome) {
    if (outcome->errors || outcome->wrong)
        fprintf(stderr, "vkmill-load: %" PRIu64 " wrong and %" PRIu64 " failed, such as %s\n",
                outcome->wrong, outcome->errors, outcome->first_fault.message);
    if (outcome->cleanup == CLEANUP_LEAKED) {
        fputs("vkmill-load: the daemon holds more than it did before the run\n", stderr);
        print_usage("before", &outcome->held_before);
        print_usage("after", &outcome->held_after);
    }
    return !outcome->errors && !outcome->wrong && outcome->cleanup != CLEANUP_LEAKED;
}

static bool run_all(const struct options *options, bool *clean, struct error *error) {
    struct status daemon;
    struct report report;
    if (!status_fetch(&options->common, &daemon, error))
        return false;
    report_begin(&report, options, &daemon);

    /* The CPU is timed once for each mix, before any client competes with it. */
    double cpu_seconds[MAX_LIST] = {0};
    size_t mixes = options->each_size ? options->common.mix.size_count : 1;
    for (size_t run = 0, mix = 0; run < options_run_count(options); run++) {
        const struct config config = options_config(options, run);
        struct outcome outcome;
        fflush(stdout);
        progress_show("timing one CPU core");
        if (run < mixes && !cpu_measure(&config, &cpu_seconds[mix], error))
            return false;
        bool finished = run_load(&config, &outcome, error);
        progress_show("");
        if (!finished) {
            /* A daemon's last failed jobs say why it has gone. */
            if (outcome.wrong || status_is_gone(error->status))
                *clean &= check_outcome(&outcome);
            return false;
        }
        outcome.cpu_seconds = cpu_seconds[mix];
        mix = mix + 1 < mixes ? mix + 1 : 0;
        report_run(&report, &config, &outcome);
        if (fflush(stdout) != 0)
            return FAIL(error, VKM_FAILED, "cannot write the report");
        *clean &= check_outcome(&outcome);
    }
    return true;
}

int main(int argc, char **argv) {
    static struct options options;
    struct error error;
    if (!options_parse(&options, argc, argv, &error)) {
        fprintf(stderr, "vkmill-load: %s\nTry vkmill-load --help.\n", error.message);
        return EXIT_USAGE;
    }
    if (options.help || options.version) {
        fputs(options.help ? options_help : "vkmill-load " VKMILL_VERSION "\n", stdout);
        return EXIT_SUCCESS;
    }
    process_take_signals();
    bool clean = true, finished = run_all(&options, &clean, &error);
    progress_show("");
    process_obey_signal();
    if (finished)
        return clean ? EXIT_SUCCESS : EXIT_FAILURE;
    fprintf(stderr, "vkmill-load: %s\n", error.message);
    return clean && status_is_gone(error.status) ? EXIT_NO_DAEMON : EXIT_FAILURE;
}
