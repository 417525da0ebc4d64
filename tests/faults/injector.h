/* What the fault injector's two files share. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names */
#define DECLARE(name) __typeof__(name) __real_##name, __wrap_##name

enum polling_fault {
    /* These strike every second job. What they withhold never arrives, unless they are slow. */
    STALE_JOB = 1 << 0, /* The doorbell rings for the bytes of the job before. */
    TORN_JOB = 1 << 1,  /* One vector is still that of the job before. */
    SLOW_JOB = 1 << 2,
    LOST_DOORBELL = 1 << 3,
    TORN_RESULT = 1 << 4,
    SLOW_RESULT = 1 << 5,
    LOST_RECEIPT = 1 << 6,

    SILENT = 1 << 7,        /* The host hears nothing from any workgroup. */
    NEVER_STARTS = 1 << 8,  /* The queue stalls before a launch. */
    NEVER_ENDS = 1 << 9,    /* The queue stalls after a launch. */
    WRONG_RESULT = 1 << 10, /* The kernel seems to compute wrongly, under a right checksum. */
};

struct polling_faults {
    _Atomic uint32_t faults;
    _Atomic uint32_t injected; /* how many jobs and launches they have struck */
};

struct polling_faults *polling_faults(void);
