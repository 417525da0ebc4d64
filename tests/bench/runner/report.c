#include "tests/bench/runner/report.h"

#include <inttypes.h>
#include <stdio.h>

#include "tests/bench/cases/names.h"

static void print_json_text(const char *key, const char *text) {
    printf("\"%s\": \"", key);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        printf(*at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    putchar('"');
}

static const char *text_fact(const vkm_arg *facts, const char *name) {
    const vkm_arg *fact = vkm_arg_find(facts, name);
    return fact && fact->kind == VKM_ARG_TEXT ? fact->value.text : "unknown";
}

vkm_status report_device(const struct report *report, vkm_client *client) {
    vkm_arg *facts;
    vkm_status status = vkm_query(client, "status", &facts);
    if (status != VKM_OK)
        return status;
    const char *name = text_fact(facts, "device.name"), *kind = text_fact(facts, "device.kind");
    const char *driver = text_fact(facts, "device.driver");
    if (report->json) {
        putchar('{');
        print_json_text("device", name);
        printf(", ");
        print_json_text("kind", kind);
        printf(", ");
        print_json_text("driver", driver);
        puts("}");
    } else {
        printf("%s (%s), %s\n%-56s %11s %11s %8s %9s\n", name, kind, driver, "case", "median us",
               "least us", "GB/s", "G keys/s");
    }
    vkm_facts_free(facts);
    return VKM_OK;
}

/* Starts a case's line, which the caller ends with the timing or the failure. */
static void print_case(const struct report *report, const struct bench_case *c) {
    char name[CASE_NAME_SIZE];
    case_name(c, name);
    if (!report->json) {
        printf(c->neighbour ? "  %-54s" : "%-56s", name);
        return;
    }
    printf("{\"name\": \"%s\", \"operation\": \"%s\", \"dtype\": \"%s\", \"shape\": [", name,
           workload_name(c->work), vkm_dtype_name(c->dtype));
    for (uint32_t i = 0; i < c->shape.ndim; i++)
        printf("%s%" PRIu64, i ? ", " : "", c->shape.dims[i]);
    printf(c->axis == ALL_AXES ? "], \"axis\": null" : "], \"axis\": %d", c->axis);
    printf(", \"offset\": %" PRIu64 ", \"traffic\": %" PRIu64, c->offset, case_traffic(c));
    if (case_takes_keys(c))
        printf(", \"keys\": \"%s\", \"k\": %" PRIu64, key_kind_names[c->keys], c->k);
    if (case_has_segments(c)) {
        char pattern[PATTERN_NAME_SIZE];
        pattern_name(c->pattern, pattern);
        printf(", \"segments\": \"%s\", \"segment_dtype\": \"%s\"", pattern,
               vkm_dtype_name(c->segment_dtype));
    }
    if (c->keep)
        printf(", \"keep\": %" PRIu64, c->keep);
    printf(", \"bars\": {\"peer\": %g, \"limit\": %g, \"uniform\": %g}", c->targets.peer,
           c->targets.limit, c->targets.uniform);
    printf(", \"neighbour\": %s, \"random\": %s, ", c->neighbour ? "true" : "false",
           c->random ? "true" : "false");
}

void report_timing(struct report *report, const struct bench_case *c, const struct timing *timing) {
    double speed = (double)case_traffic(c) / (double)timing->median_ns;
    if (!c->neighbour)
        report->base_speed = speed;
    print_case(report, c);
    if (report->json) {
        printf("\"ns\": %" PRIu64 ", \"least_ns\": %" PRIu64 ", \"repeats\": %u}\n",
               timing->median_ns, timing->least_ns, timing->repeats);
        return;
    }
    printf(" %11.1f %11.1f %8.*f", (double)timing->median_ns / 1e3, (double)timing->least_ns / 1e3,
           speed < 10 ? 2 : 0, speed);
    if (case_takes_keys(c))
        printf(" %9.2f", (double)case_count(c) / (double)timing->median_ns);
    if (c->neighbour && report->base_speed > 0)
        printf("  %.2f of its case", speed / report->base_speed);
    putchar('\n');
}

void report_failure(struct report *report, const struct bench_case *c, const char *message) {
    if (!c->neighbour)
        report->base_speed = 0;
    print_case(report, c);
    if (report->json) {
        print_json_text("error", message);
        puts("}");
    } else {
        printf(" FAILED: %s\n", message);
    }
}
