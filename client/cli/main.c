/* The vkmill command. usage/ parses the command line, job/ runs an operation or a command of
 * chains/, admin/ runs the other commands, and files/ reads and writes arrays. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/job/job.h"
#include "client/cli/usage/help.h"
#include "client/cli/usage/parser.h"

/* A socket must not take the number of a standard stream that the caller closed, so /dev/null fills
 * each gap. It is opened in the wrong direction, so that using the stream still fails. */
static void hold_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
}

static enum exit_status run(const struct arguments *arguments) {
    /* A daemon on a CPU can still be examined, tidied and stopped. */
    if (arguments->admin && !arguments->admin->has_input)
        unsetenv(VKM_REQUIRE_GPU_VARIABLE);
    if (arguments->require_gpu)
        setenv(VKM_REQUIRE_GPU_VARIABLE, "1", 1);
    if (arguments->help)
        help_print(arguments);
    else if (arguments->version)
        puts("vkmill " VKMILL_VERSION);
    else
        return arguments->admin ? arguments->admin->run(arguments) : job_run(arguments);
    return EXIT_DONE;
}

int main(int argc, char **argv) {
    struct arguments arguments;
    struct error error;
    hold_standard_streams();
    if (argc > 1 && strcmp(argv[1], COMPLETE_COMMAND) == 0) {
        help_complete(argc - 2, argv + 2);
        return EXIT_DONE;
    }
    if (!parser_run(argc, argv, &arguments, &error)) {
        const char *command = arguments.operation ? arguments.operation->name
                              : arguments.admin   ? arguments.admin->name
                                                  : "";
        report("%s", error.message);
        report("try 'vkmill %s%s--help'", dashed(command).text, *command ? " " : "");
        return EXIT_USAGE;
    }
    enum exit_status status = run(&arguments);
    if (status == EXIT_DONE && (fflush(stdout) != 0 || ferror(stdout)))
        return EXIT_REPORTING("standard output: cannot write: %m");
    return status;
}
