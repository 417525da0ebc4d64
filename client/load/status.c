#include "client/load/status.h"

#include "client/facts.h"
#include "client/load/process.h"
#include "client/load/timing.h"

static void read_facts(const vkm_arg *facts, struct status *status) {
    *status = (struct status){
        .device_is_cpu = strcmp(fact_text(facts, "device.kind"), "cpu") == 0,
        .jobs = fact_number(facts, "jobs"),
        .submissions = fact_number(facts, "submissions"),
        .pipelines = fact_number(facts, "pipelines"),
        .pending_pipelines = fact_number(facts, "pending_pipelines"),
        .has_polling = vkm_arg_find(facts, "polling.jobs") != NULL,
        .polled_jobs = fact_number(facts, "polling.jobs"),
        .fallbacks = fact_number(facts, "polling.fallbacks"),
        .held = {.clients = fact_number(facts, "clients"),
                 .buffers = fact_number(facts, "buffers"),
                 .device_bytes = fact_number(facts, "memory.used_bytes"),
                 .shared_bytes = fact_number(facts, "shared_memory.used_bytes")},
    };
    const char *name = fact_text(facts, "device.name");
    printable_copy(status->device, sizeof status->device, name, strlen(name));
}

static bool query_status(const void *address, void *status, struct error *error) {
    vkm_client *client;
    vkm_arg *facts = NULL;
    bool connected = vkm_connect(address, &client) == VKM_OK;
    vkm_status outcome = connected ? vkm_query(client, "status", &facts) : VKM_NO_DAEMON;
    if (outcome == VKM_OK)
        read_facts(facts, status);
    else
        error_set(error, outcome, "%s", vkm_last_error());
    vkm_facts_free(facts);
    vkm_close(client);
    return outcome == VKM_OK;
}

bool status_fetch(const struct config *config, struct status *status, struct error *error) {
    if (process_call(query_status, config->address, status, sizeof *status, config->timeout, error))
        return true;
    return FAIL_IN(error, "asking for the daemon's status");
}

bool status_wait_for_usage(const struct config *config, struct usage most, double seconds,
                           struct status *status, bool *settled, struct error *error) {
    int64_t deadline = now_ns() + time_of_seconds(seconds);
    while (status_fetch(config, status, error)) {
        const struct usage *held = &status->held;
        *settled = held->clients <= most.clients && held->buffers <= most.buffers &&
                   held->device_bytes <= most.device_bytes &&
                   held->shared_bytes <= most.shared_bytes;
        if (*settled || now_ns() >= deadline)
            return true;
        sleep_until(now_ns() + STATUS_INTERVAL);
        if (!process_pause(0, error))
            break;
    }
    return false;
}
