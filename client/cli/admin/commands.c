#include "client/cli/admin/commands.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "client/cli/admin/doctor.h"
#include "client/cli/admin/named.h"
#include "client/cli/admin/status.h"
#include "client/cli/chains/chains.h"
#include "client/cli/session.h"
#include "client/facts.h"
#include "client/launch/launch.h"
#include "proto/address.h"
#include "proto/device_table.h"

/* A daemon gives up its directory just after it closes its socket. If the directory is still held
 * after this long, a new daemon has it. */
#define RELEASE_MS 2000

static struct shown device_text(const vkm_arg *facts, unsigned index, const char *key) {
    return fact_shown(fact_text(facts, short_text("devices.%u.%s", index, key).text));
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

/* show_status() prints the daemon's status with `print`, and closes the client. */
static enum exit_status show_status(vkm_client *client,
                                    enum exit_status (*print)(const vkm_arg *facts)) {
    vkm_arg *facts = NULL;
    vkm_status status = vkm_query(client, "status", &facts);
    enum exit_status result = status == VKM_OK ? print(facts) : session_report(status);
    vkm_facts_free(facts);
    vkm_close(client);
    return result;
}

static enum exit_status run_status(const struct arguments *arguments) {
    vkm_client *client = NULL;
    if (vkm_connect(arguments->address, &client) != VKM_OK)
        return session_report(VKM_NO_DAEMON);
    return show_status(client, arguments->json ? status_print_json : status_print);
}

/* With no daemon running, this process becomes `vkmilld --list-devices`. */
static enum exit_status run_devices(const struct arguments *arguments) {
    const char *address = arguments->address;
    vkm_client *client = NULL;
    if (vkm_connect(address, &client) == VKM_OK)
        return show_status(client, print_devices);
    if (launch_named_daemon(address))
        return session_report(VKM_NO_DAEMON);
    char path[PATH_MAX];
    const char *program = launch_find_daemon(path);
    execlp(program, program, "--list-devices", (char *)NULL);
    report("cannot run " LAUNCH_DAEMON ", which belongs beside vkmill or on PATH: %m");
    return EXIT_NO_DAEMON;
}

/* await_exit() waits, so that whatever follows `vkmill stop` in a script finds the daemon gone. */
static void await_exit(vkm_client *client, const char *address) {
    vkm_arg *facts = NULL;
    for (vkm_status status = VKM_OK; status == VKM_OK || status == VKM_STOPPING;) {
        poll(NULL, 0, LAUNCH_POLL_MS);
        status = vkm_query(client, "hello", &facts);
        vkm_facts_free(facts);
    }
    char user_dir[PATH_MAX];
    const char *dir = launch_named_daemon(address);
    if (!dir && address_user_dir(user_dir, sizeof user_dir, UNREAD_ERROR))
        dir = user_dir;
    for (int waited = 0; dir && waited < RELEASE_MS && launch_is_occupied(dir);
         waited += LAUNCH_POLL_MS)
        poll(NULL, 0, LAUNCH_POLL_MS);
}

static enum exit_status run_stop(const struct arguments *arguments) {
    const char *address = arguments->address;
    vkm_client *client = NULL;
    if (vkm_connect(address, &client) != VKM_OK)
        return session_report(VKM_NO_DAEMON);
    vkm_status status = vkm_stop_daemon(client);
    bool is_stopping = status == VKM_OK || status == VKM_STOPPING;
    enum exit_status result = is_stopping ? EXIT_DONE : session_report(status);
    if (is_stopping)
        await_exit(client, address);
    vkm_close(client);
    return result;
}

#define EXAMPLES(...) .examples = ((const char *const[]){__VA_ARGS__, NULL})

const struct admin_command admin_commands[] = {
    {.name = "put",
     .help = "keep an array on the device under a name, to use as @NAME",
     .run = named_put,
     .max_names = 1,
     .has_input = true,
     EXAMPLES("vkmill put prices prices.npy && vkmill reduce @prices",
              "vkmill put counts --column count --dtype u32 sales.csv")},
    {.name = "get",
     .help = "write a named array",
     .run = named_get,
     .max_names = 1,
     .has_output = true,
     EXAMPLES("vkmill get prices -o prices.csv")},
    {.name = "ls",
     .help = "list the named arrays: name, type, shape and bytes",
     .run = named_list,
     EXAMPLES("vkmill ls | cut -f 1,3")},
    {.name = "rm",
     .help = "remove named arrays",
     .run = named_remove,
     .max_names = SIZE_MAX,
     EXAMPLES("vkmill rm prices counts")},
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

bool command_find(const char *word, const struct operation **operation,
                  const struct admin_command **admin) {
    for (size_t i = 0; computing_command(i); i++) {
        if (strcmp(dashed(computing_command(i)->name).text, word) == 0)
            *operation = computing_command(i);
    }
    for (const struct admin_command *each = admin_commands; each->name; each++) {
        if (strcmp(each->name, word) == 0)
            *admin = each;
    }
    return *operation || *admin;
}
