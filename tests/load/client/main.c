/* vkmill-soak-client sends varied jobs to the daemon at $VKMILL_ADDRESS until it gets SIGTERM, and
 * checks the whole of every result. soak.py runs many of them. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "client/load/timing.h"
#include "tests/load/client/sender.h"

static const char usage[] =
    "Usage: vkmill-soak-client COUNTS_FILE deep|shallow|large DEPTH LONGEST FORM_SEED DATA_SEED\n";

/* A client repeats a few forms, as programs do, and replaces one of them this often. */
#define FORMS 8
#define FORM_LIFE (2 * NS_PER_SECOND)
/* All shallow clients pause at the start of each period, for up to LONGEST_PAUSE. The polling
 * kernel thus leaves and starts again, and sometimes leaves just as a job comes. */
#define PERIOD (100 * NS_PER_MS)
#define LONGEST_PAUSE (15 * NS_PER_MS)

enum kind { DEEP, SHALLOW, LARGE, KIND_COUNT };

static volatile sig_atomic_t is_stopping;

static void stop(int signal_number) {
    (void)signal_number;
    is_stopping = 1;
}

/* Each doubling is equally likely, and one length in four is at or beside a power of two. */
static uint64_t draw_length(struct random *random, enum kind kind, uint64_t longest) {
    unsigned doublings = kind == SHALLOW ? 12 : 4;
    uint64_t high = longest >> random_below(random, doublings);
    uint64_t length = one_in(random, 4) ? high - 1 + random_below(random, 3)
                                        : random_between(random, high / 2, high);
    return length < 1 || length > longest ? longest : length;
}

static struct form draw_form(const struct sender *sender, struct sender_settings settings,
                             enum kind kind, struct random *random) {
    static const vkm_dtype dtypes[] = {VKM_U32, VKM_I32, VKM_U64, VKM_I64, VKM_F32, VKM_F64};
    for (;;) {
        struct form form;
        /* Deep clients give the soak its rate, which sorts would lower. */
        form.task.operation = random_below(random, kind == DEEP ? SORT : OPERATION_COUNT);
        form.task.dtype = PICK(random, dtypes);
        form.task.length = draw_length(random, kind, settings.longest);
        form.route = one_in(random, 4) ? ORDINARY : random_below(random, settings.routes);
        form.is_unaligned = one_in(random, 4);
        form.moves_by_map = !one_in(random, 3);
        if (sender_takes(sender, form))
            return form;
    }
}

/* A deep client keeps to a form for long, because a batch of fewer kernels runs faster. */
static uint64_t draw_repeats(struct random *random, enum kind kind) {
    static const uint64_t most[] = {[DEEP] = 4096, [SHALLOW] = 64, [LARGE] = 1};
    return one_in(random, 2) ? 1 : random_between(random, 1, most[kind]);
}

static void pause_with_the_others(struct sender *sender, int64_t now) {
    struct random of_period = {(uint64_t)(now / PERIOD)};
    int64_t end = now - now % PERIOD + (int64_t)random_below(&of_period, LONGEST_PAUSE);
    if (now < end) {
        sender_drain(sender);
        sleep_until(end);
    }
}

static void run(struct sender_settings settings, enum kind kind, struct random of_forms,
                struct counts *counts) {
    struct sender *sender = sender_open(settings, counts);
    struct random of_turns = {~settings.seed};
    struct form forms[FORMS];
    for (int i = 0; i < FORMS; i++)
        forms[i] = draw_form(sender, settings, kind, &of_forms);
    for (int64_t renewed = now_ns(); !is_stopping;) {
        int64_t now = now_ns();
        if (now - renewed > FORM_LIFE) {
            PICK(&of_forms, forms) = draw_form(sender, settings, kind, &of_forms);
            renewed = now;
        }
        if (kind == SHALLOW)
            pause_with_the_others(sender, now);
        const struct form form = PICK(&of_turns, forms);
        for (uint64_t left = draw_repeats(&of_turns, kind); left && !is_stopping; left--)
            sender_send(sender, form);
    }
    sender_close(sender);
}

static struct counts *map_counts(const char *path) {
    void *counts = MAP_FAILED;
    int file = open(path, O_RDWR | O_CREAT, 0600);
    if (file >= 0 && ftruncate(file, sizeof(struct counts)) == 0)
        counts = mmap(NULL, sizeof(struct counts), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (counts == MAP_FAILED) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    close(file);
    return counts;
}

static bool read_number(const char *text, uint64_t least, uint64_t most, uint64_t *number) {
    char *end;
    *number = strtoull(text, &end, 10);
    return end > text && !*end && *number >= least && *number <= most;
}

int main(int argc, char **argv) {
    static const char *const kinds[] = {"deep", "shallow", "large"};
    signal(SIGTERM, stop);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    enum kind kind = DEEP;
    while (argc > 2 && kind < KIND_COUNT && strcmp(argv[2], kinds[kind]) != 0)
        kind++;
    struct sender_settings settings;
    struct random of_forms;
    uint64_t depth;
    if (argc != 7 || kind == KIND_COUNT || !read_number(argv[3], 1, 256, &depth) ||
        !read_number(argv[4], 1, UINT32_MAX / 2, &settings.longest) ||
        !read_number(argv[5], 0, UINT64_MAX, &of_forms.state) ||
        !read_number(argv[6], 0, UINT64_MAX, &settings.seed)) {
        fputs(usage, stderr);
        return 2;
    }
    /* Jobs on one buffer would hold up a deep queue, and nng has no shared buffers. */
    const char *address = getenv("VKMILL_ADDRESS");
    bool is_nng = address && strstr(address, "://");
    settings.routes = kind == DEEP ? FROM_RESIDENT : is_nng ? SHARED_IN_PLACE : ROUTE_COUNT;
    settings.depth = (unsigned)depth;
    run(settings, kind, of_forms, map_counts(argv[1]));
    return EXIT_SUCCESS;
}
