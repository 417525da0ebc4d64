#include "client/cli/doctor/doctor.h"

#include <stdarg.h>

#include "client/facts.h"
#include "client/launch/launch.h"

static bool found_problem;

void doctor_say(const char *label, const char *format, ...) {
    char line[sizeof(struct shown)];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    printf("%-8s  %s\n", label, fact_shown(line).text);
    found_problem |= strcmp(label, "problem") == 0;
}

enum exit_status doctor_run(const struct arguments *arguments) {
    vkm_client *client = NULL;
    vkm_arg *facts = NULL;
    vkm_status status = vkm_connect(arguments->address, &client);
    if (status == VKM_OK)
        status = vkm_query(client, "status", &facts);
    if (status == VKM_OK) {
        doctor_check_daemon(facts);
        doctor_check_sockets(launch_named_daemon(arguments->address));
    } else {
        doctor_explain_connection(launch_named_daemon(arguments->address), status);
    }
    /* A daemon that refuses this user has a device of its own. */
    if (status == VKM_NO_DAEMON)
        doctor_check_machine(!launch_named_daemon(arguments->address));
    vkm_facts_free(facts);
    vkm_close(client);
    return found_problem ? EXIT_FAILED : EXIT_DONE;
}
