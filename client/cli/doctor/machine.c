/* The device and its driver. */
#include "client/cli/doctor/doctor.h"

#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/vkmilld.h"
#include "client/facts.h"
#include "proto/bounds.h"
#include "proto/device_table.h"

#define INSTALL_A_DRIVER                                                                           \
    "install the GPU's Vulkan driver: NVIDIA's with its graphics libraries, or for AMD and Intel " \
    "mesa-vulkan-drivers"

static void check_driver_variables(void) {
    static const char *const variables[] = {"VK_DRIVER_FILES", "VK_ICD_FILENAMES"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        if (getenv(variables[i]))
            doctor_remedy("or unset %s, which hides every driver that it does not name",
                          variables[i]);
    }
}

static void check_device_files(void) {
    glob_t found = {0};
    glob("/dev/{dri/renderD*,nvidiactl,nvidia[0-9]*}", GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (access(found.gl_pathv[i], R_OK | W_OK) == 0)
            continue;
        doctor_problem("permission: you may not open the GPU's %s", found.gl_pathv[i]);
        if (!doctor_advise_group(found.gl_pathv[i]))
            doctor_remedy("have root give you access to it, or use the system's vkmill service");
        break;
    }
    globfree(&found);
}

static void report_cpu(const char *name) {
    doctor_problem("device: %s is a CPU, not a GPU, so results are right but slow", name);
}

static bool has_usable_gpu(const vkm_arg *facts) {
    for (unsigned i = 0;; i++) {
        char name[32];
        snprintf(name, sizeof name, "devices.%u.kind", i);
        const char *kind = fact_text(facts, name);
        snprintf(name, sizeof name, "devices.%u.usable", i);
        if (!*kind || (strcmp(kind, "cpu") != 0 && fact_number(facts, name)))
            return *kind;
    }
}

void doctor_check_daemon(const vkm_arg *facts) {
    const char *device = fact_text(facts, "device.name");
    doctor_ok("daemon: release %s answers, with pid %" PRIu64, fact_text(facts, "release"),
              fact_number(facts, "pid"));
    if (strverscmp(fact_text(facts, "release"), PROTO_OLDEST_DAEMON) < 0) {
        doctor_problem("daemon: its release is too old for this command");
        doctor_remedy("end it with `vkmill stop`, or upgrade and restart its service");
    }
    if (strcmp(fact_text(facts, "device.kind"), "cpu") != 0) {
        doctor_ok("device: %s (%s)", device, fact_text(facts, "device.driver"));
    } else {
        report_cpu(device);
        doctor_remedy("%s", has_usable_gpu(facts)
                                ? "start the daemon without --device: it has a GPU to choose"
                                : INSTALL_A_DRIVER
                                "; let the daemon's user open the GPU's files in "
                                "/dev; then restart it. `vkmill devices` lists "
                                "any GPU that it cannot use");
    }
    const vkm_arg *has_f64 = vkm_arg_find(facts, "device.has_f64");
    if (has_f64 && !has_f64->value.u)
        doctor_say("note", "device: it lacks f64, so products, exp and softmax need input of f32");
    uint64_t resets = fact_number(facts, "device.resets");
    if (resets) {
        doctor_problem("device: it was lost or hung, and the count of resets is %" PRIu64, resets);
        doctor_remedy("look for the cause in the daemon's log and the kernel's (`journalctl -k`)");
    }
}

/* Of `vkmilld --list-devices`. */
static void check_devices(char *table) {
    const char *cpu = NULL;
    bool has_gpu = false;
    strsep(&table, "\n"); /* the heading */
    for (const char *row; (row = strsep(&table, "\n"));) {
        char kind[16];
        int start = 0;
        if (sscanf(row, "%*u %15s %n", kind, &start) != 1)
            continue;
        if (strstr(row, DEVICE_TABLE_UNUSABLE)) {
            doctor_say("note", "device: %s", row + start);
        } else if (strcmp(kind, "cpu") == 0) {
            cpu = row + start;
        } else {
            doctor_ok("device: %s", row + start);
            has_gpu = true;
        }
    }
    if (has_gpu)
        return;
    if (cpu)
        report_cpu(cpu);
    else
        doctor_problem("device: none has what vkmill needs");
    doctor_remedy(INSTALL_A_DRIVER ", in a recent version");
    check_driver_variables();
    check_device_files();
}

void doctor_check_machine(bool needs_own_daemon) {
    char text[16384];
    bool has_run = vkmilld_ask("--version", text, sizeof text);
    if (!has_run && !needs_own_daemon)
        return;
    if (!has_run) {
        doctor_problem("vkmilld: %.*s", (int)strcspn(text, "\n"), text);
        doctor_remedy("install vkmill's daemon, or use another's through $VKMILL_ADDRESS");
        return;
    }
    if (vkmilld_ask("--list-devices", text, sizeof text)) {
        check_devices(text);
        return;
    }
    const char *cause = strstr(text, "vkmilld: error: ");
    cause = cause ? cause + strlen("vkmilld: error: ") : text;
    doctor_problem("driver: %.*s", (int)strcspn(cause, "\n"), cause);
    doctor_remedy(INSTALL_A_DRIVER ", which also has lavapipe for machines with no GPU");
    check_driver_variables();
    check_device_files();
}
