#include "status.h"

#include <string.h>
#include <vkmill.h>

#include "process.h"
#include "proto/printable.h"
#include "timing.h"

static uint64_t number(const vkm_arg *facts, const char *name) {
    const vkm_arg *fact = vkm_arg_find(facts, name);
    return fact && fact->kind == VKM_ARG_UINT ? fact->value.u : 0;
}

static const char *text(const vkm_arg *facts, const char *name) {
    const vkm_arg *fact = vkm_arg_find(facts, name);
    return fact && fact->kind == VKM_ARG_TEXT ? fact->value.text : "";
}

static void read_facts(const vkm_arg *facts, struct status *status) {
    *status = (struct status){
        .device_is_cpu = strcmp(text(facts, "device.kind"), "cpu") == 0,
        .jobs = number(facts, "jobs"),
        .submissions = number(facts, "submissions"),
        .pipelines = number(facts, "pipelines"),
        .pending_pipelines = number(facts, "pending_pipelines"),
        .held = {.clients = number(facts, "clients"),
                 .buffers = number(facts, "buffers"),
                 .device_bytes = number(facts, "memory.used_bytes"),
                 .shared_bytes = number(facts, "shared_memory.used_bytes")},
    };
    const char *name = text(facts, "device.name");
    printable_copy(status->device, sizeof status->device, name, strlen(name));
}

static bool ask(const void *address, void *status, struct error *error) {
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

bool status_fetch(const struct plan *plan, struct status *status, struct error *error) {
    if (process_errand(ask, plan->address, status, sizeof *status, plan->timeout, error))
        return true;
    error_prefix(error, "asking for the daemon's status");
    return false;
}

bool status_settle(const struct plan *plan, struct holdings most, double seconds,
                   struct status *status, bool *settled, struct error *error) {
    int64_t deadline = time_now() + time_of_seconds(seconds);
    while (status_fetch(plan, status, error)) {
        const struct holdings *held = &status->held;
        *settled = held->clients <= most.clients && held->buffers <= most.buffers &&
                   held->device_bytes <= most.device_bytes &&
                   held->shared_bytes <= most.shared_bytes;
        if (*settled || time_now() >= deadline)
            return true;
        sleep_until(time_now() + ASK_EVERY);
        if (!process_pause(0, error))
            break;
    }
    return false;
}
