#include "client/cli/session.h"

#include <string.h>

#include "client/launch/launch.h"
#include "proto/error.h"

/* An idle daemon can exit between a connection and its first reply, but rarely twice in a row. */
#define MAX_ATTEMPTS 4

enum exit_status session_report(vkm_status status) {
    report("%s", vkm_last_error());
    return status_is_gone(status) ? EXIT_NO_DAEMON : EXIT_FAILED;
}

enum exit_status session_outcome(vkm_status status, const char *subject) {
    if (status == VKM_OK || status_is_gone(status))
        return status == VKM_OK ? EXIT_DONE : EXIT_NO_DAEMON;
    return EXIT_REPORTING("%s%s%s", subject ? subject : "", subject ? ": " : "", vkm_last_error());
}

static enum exit_status connect_if_running(const char *address, vkm_client **client) {
    vkm_status status = vkm_connect(address, client);
    bool is_absent = status_is_gone(status) && !launch_named_daemon(address);
    return status == VKM_OK || is_absent ? EXIT_DONE : session_report(VKM_NO_DAEMON);
}

static void report_lines(struct launch *launch) {
    char *rest = NULL;
    for (char *line = strtok_r(launch->lines, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        report("%s", line);
}

static void note_cpu_once(vkm_client *client) {
    static bool has_noted;
    struct launch launch = {0};
    has_noted = has_noted || (client && launch_notice_of_cpu(client, &launch));
    report_lines(&launch);
}

static enum exit_status connect_or_start(const char *address, vkm_client **client) {
    struct launch launch = {0};
    vkm_status status = launch_connect(address, client, &launch);
    report_lines(&launch);
    return status == VKM_OK ? EXIT_DONE : EXIT_NO_DAEMON;
}

enum exit_status session_run(const char *address, bool may_start, session_work *work,
                             void *context) {
    for (int left = launch_named_daemon(address) ? 0 : MAX_ATTEMPTS - 1;; left--) {
        vkm_client *client = NULL;
        enum exit_status status =
            may_start ? connect_or_start(address, &client) : connect_if_running(address, &client);
        if (status != EXIT_DONE)
            return status;
        note_cpu_once(client);
        status = work(client, context);
        if (status == EXIT_NO_DAEMON && !left)
            session_report(VKM_NO_DAEMON);
        vkm_close(client);
        if (status != EXIT_NO_DAEMON || !left)
            return status;
    }
}
