/* vkmilld's main(), which reads the options and then answers a question or runs the daemon. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/config.h"
#include "daemon/detach.h"
#include "daemon/gpu/clock.h"
#include "daemon/serve.h"
#include "daemon/transport/nng.h"
#include "proto/device_table.h"

static int list_devices(void) {
    struct error error;
    struct gpu *gpu = gpu_create(false, &error);
    if (!gpu) {
        log_error("%s", error.message);
        return EXIT_FAILURE;
    }
    const struct gpu_info *info = gpu_info(gpu);
    device_table_heading();
    for (uint32_t i = 0; i < info->device_count; i++) {
        const struct gpu_description *device = &info->devices[i];
        device_table_row(i, device->kind, device->name, device->driver, device->reason);
    }
    gpu_destroy(gpu);
    return EXIT_SUCCESS;
}

/* Opens /dev/null in place of any closed standard stream. Its number would otherwise go to a
 * client's socket, which would get the log, or to libuv, which aborts when it closes one. */
static void fill_standard_descriptors(void) {
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

int main(int argc, char **argv) {
    if (argc == 1 && strcmp(argv[0], GPU_CLOCK_PROGRAM) == 0)
        return gpu_clock_main();
    struct options options;
    struct error error;
    const struct handover handover = restart_init(argv);
    bool restarted = handover.lock >= 0;
    log_open();
    if (!options_parse(&options, argc, argv, restarted, &error)) {
        log_error("%s; see vkmilld --help", error.message);
        return EXIT_USAGE;
    }
    fill_standard_descriptors();
    if (options.help) {
        options_print_help();
        return EXIT_SUCCESS;
    }
    if (options.version) {
        printf("vkmilld " VKMILL_VERSION "\nnng %s\n", rpc_nng_release());
        return EXIT_SUCCESS;
    }
    if (options.list_devices)
        return list_devices();
    if (!restarted && !config_load(&options, &error)) {
        log_error("%s", error.message);
        return EXIT_USAGE;
    }
    if (options.detach && !detach(&options.ready_fd, &error)) {
        log_error("%s", error.message);
        return EXIT_FAILURE;
    }
    return serve(&options, &handover);
}
