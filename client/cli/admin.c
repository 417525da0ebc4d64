/* The list of commands that are not operations, and those that look after a daemon, none of which
 * starts one. */
#include <limits.h>
#include <poll.h>
#include <stdio.h>

#include "client/cli/doctor/doctor.h"
#include "client/cli/status.h"
#include "client/cli/store.h"
#include "client/cli/vkmilld.h"
#include "client/facts.h"
#include "client/launch/launch.h"
#include "proto/address.h"
#include "proto/device_table.h"

/* A daemon gives up its directory just after it closes its socket. If the directory is still held
 * after this long, a new daemon has it. */
#define RELEASE_MS 2000

static struct shown device_text(const vkm_arg *facts, unsigned index, const char *key) {
    char name[64];
    snprintf(name, sizeof name, "devices.%u.%s", index, key);
    return fact_shown(fact_text(facts, name));
}

static enum exit_status print_devices(const vkm_arg *facts) {
    device_table_heading();
    for (unsigned i = 0; device_text(facts, i, "kind").text[0]; i++) {
        device_table_row(i, device_text(facts, i, "kind").text, device_text(facts, i, "name").text,
                         device_text(facts, i, "driver").text,
                         device_text(facts, i, "reason").text);
    }
    return EXIT_DONE;
}

/* Closes the client. */
static enum exit_status show(vkm_client *client, enum exit_status (*print)(const vkm_arg *facts)) {
    vkm_arg *facts = NULL;
    vkm_status status = vkm_query(client, "status", &facts);
    enum exit_status result = status == VKM_OK ? print(facts) : report_call(status);
    vkm_facts_free(facts);
    vkm_close(client);
    return result;
}

static enum exit_status run_status(const struct arguments *arguments) {
    const char *address = arguments->address;
    vkm_client *client = NULL;
    if (vkm_connect(address, &client) != VKM_OK)
        return report_no_connection();
    return show(client, arguments->json ? status_print_json : status_print);
}

static enum exit_status run_devices(const struct arguments *arguments) {
    const char *address = arguments->address;
    vkm_client *client = NULL;
    if (vkm_connect(address, &client) == VKM_OK)
        return show(client, print_devices);
    return launch_named_daemon(address) ? report_no_connection() : vkmilld_list_devices();
}

/* Waits, so that whatever follows `vkmill stop` in a script finds the daemon gone. */
static void await_exit(vkm_client *client, const char *address) {
    vkm_arg *facts = NULL;
    for (vkm_status status = VKM_OK; status == VKM_OK || status == VKM_STOPPING;) {
        poll(NULL, 0, LAUNCH_POLL_MS);
        status = vkm_query(client, "hello", &facts);
        vkm_facts_free(facts);
    }
    char user_dir[PATH_MAX];
    struct error error;
    const char *dir = launch_named_daemon(address);
    if (!dir && address_user_dir(user_dir, sizeof user_dir, &error))
        dir = user_dir;
    for (int waited = 0; dir && waited < RELEASE_MS && launch_is_occupied(dir);
         waited += LAUNCH_POLL_MS)
        poll(NULL, 0, LAUNCH_POLL_MS);
}

static enum exit_status run_stop(const struct arguments *arguments) {
    const char *address = arguments->address;
    vkm_client *client = NULL;
    if (vkm_connect(address, &client) != VKM_OK)
        return report_no_connection();
    vkm_status status = vkm_stop_daemon(client);
    bool leaving = status == VKM_OK || status == VKM_STOPPING;
    enum exit_status result = leaving ? EXIT_DONE : report_call(status);
    if (leaving)
        await_exit(client, address);
    vkm_close(client);
    return result;
}

const struct admin_command admin_commands[] = {
    {.name = "put",
     .help = "keep an array on the device under a name, to use as @NAME",
     .run = store_put,
     .most_names = 1,
     .has_input = true},
    {.name = "get",
     .help = "write a named array",
     .run = store_get,
     .most_names = 1,
     .has_output = true},
    {.name = "ls", .help = "list the named arrays: name, type, shape and bytes", .run = store_list},
    {.name = "rm", .help = "remove named arrays", .run = store_remove, .most_names = SIZE_MAX},
    {.name = "status",
     .help = "show the running daemon's device, memory, clients, queue and latencies",
     .run = run_status,
     .has_json = true},
    {.name = "doctor",
     .help = "look for what is wrong with the daemon or the device, and say what to do",
     .run = doctor_run},
    {.name = "devices", .help = "list the Vulkan devices", .run = run_devices},
    {.name = "stop",
     .help = "tell the daemon to finish its work and exit, and wait for that",
     .run = run_stop},
    {.name = NULL},
};
