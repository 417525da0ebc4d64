#include "daemon/device/pipelines.h"

#include <sched.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "daemon/base/heap.h"
#include "daemon/base/log.h"
#include "daemon/device/cache_file.h"
#include "daemon/ops/catalogue.h"
#include "proto/containers.h"

/* This many kernels with no pipeline and no program still have their runs counted. */
#define MAX_UNHELD 4096
/* Past this many recurring kernels that await their builds, the oldest has to recur again. */
#define MAX_WANTED 256
/* The rest of PIPELINES_MAX_BUILDS stay free for builds that a job waits for. */
#define MAX_BACKGROUND_BUILDS 12
/* A CPU device builds ahead once it has had no job for this long. */
#define IDLE_MS 2000

/* Each entry is in the list of its state. */
enum state {
    NEEDED,      /* A job waits for the build. */
    WANTED,      /* Jobs go on without the build. The latest entry is first in the list. */
    AHEAD,       /* The kernel is to be built before any job asks for it. */
    GENERAL,     /* The entry has a general pipeline. */
    SPECIALISED, /* The entry has a specialised pipeline. */
    UNHELD,      /* The entry has no pipeline, and no program holds it. */
    HELD,        /* The entry has no pipeline, but a program holds it. */
    WITH_THREAD, /* A thread is building or destroying the pipeline. */
    STATE_COUNT
};

struct kernel_entry {
    struct kernel kernel; /* The key must be the first member. */
    TAILQ_ENTRY(kernel_entry) link;
    struct pipelines *owner;
    struct kernel_entry *general; /* NULL if this entry is itself a general one */
    enum state state;
    bool is_for_jobs; /* A job has asked for the pending build. */
    unsigned holders, users;
    uint64_t runs;     /* runs on the general pipeline */
    uint64_t asked_at; /* the turn in which a job last asked for the kernel */
    uint64_t last_submission;
    struct gpu_pipeline *pipeline;
    struct error *failure; /* why the last build failed */
    uv_work_t work;
};

struct pipelines {
    struct gpu *gpu;
    const struct tuning *tuning;
    struct cache_dir cache;
    void *tree; /* tsearch() orders the entries by kernel. */
    TAILQ_HEAD(entry_list, kernel_entry) lists[STATE_COUNT];
    uint32_t counts[STATE_COUNT];
    unsigned background_builds;
    unsigned users; /* the sum of the entries' users */
    bool yields_to_jobs, paused;
    uint64_t turn;    /* the number of calls of pipelines_trim() */
    uint64_t used_ms; /* when a job last began or ended, or a build for one ended */
    uv_timer_t idle_timer;
    uv_work_t heap_trim;
    bool needs_heap_trim, is_trimming_heap;
};

static void move(struct kernel_entry *entry, enum state state) {
    struct pipelines *pipelines = entry->owner;
    TAILQ_REMOVE(&pipelines->lists[entry->state], entry, link);
    pipelines->counts[entry->state]--;
    entry->state = state;
    pipelines->counts[state]++;
    if (state == WANTED)
        TAILQ_INSERT_HEAD(&pipelines->lists[state], entry, link);
    else
        TAILQ_INSERT_TAIL(&pipelines->lists[state], entry, link);
}

static bool is_built(const struct kernel_entry *entry) {
    return entry->state == GENERAL || entry->state == SPECIALISED;
}

static bool is_absent(const struct kernel_entry *entry) {
    return entry->state == HELD || entry->state == UNHELD;
}

static void make_absent(struct kernel_entry *entry) {
    entry->runs = 0;
    move(entry, entry->holders ? HELD : UNHELD);
}

static int by_kernel(const void *left, const void *right) {
    return memcmp(left, right, sizeof(struct kernel));
}

static void free_entry(void *node) {
    struct kernel_entry *entry = node;
    free(entry->failure);
    free(entry);
}

static void forget_unheld(struct pipelines *pipelines) {
    struct kernel_entry *oldest = TAILQ_FIRST(&pipelines->lists[UNHELD]);
    for (struct kernel_entry *next; pipelines->counts[UNHELD] > MAX_UNHELD; oldest = next) {
        next = TAILQ_NEXT(oldest, link);
        TAILQ_REMOVE(&pipelines->lists[UNHELD], oldest, link);
        pipelines->counts[UNHELD]--;
        tdelete(oldest, &pipelines->tree, by_kernel);
        free_entry(oldest);
    }
}

static struct kernel_entry *hold(struct pipelines *pipelines, const struct kernel *kernel,
                                 struct kernel_entry *general) {
    struct kernel_entry **node = tfind(kernel, &pipelines->tree, by_kernel);
    if (node) {
        if ((*node)->state == UNHELD)
            move(*node, HELD);
        (*node)->holders++;
        return *node;
    }
    struct kernel_entry *entry = malloc(sizeof *entry);
    if (entry)
        *entry = (struct kernel_entry){.kernel = *kernel,
                                       .owner = pipelines,
                                       .general = general,
                                       .state = HELD,
                                       .holders = 1,
                                       .work.data = entry};
    if (!entry || !tsearch(entry, &pipelines->tree, by_kernel)) {
        free(entry);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&pipelines->lists[HELD], entry, link);
    pipelines->counts[HELD]++;
    forget_unheld(pipelines);
    return entry;
}

/* A general entry is never released. */
static struct kernel_entry *general_entry(struct pipelines *pipelines,
                                          const struct kernel *general) {
    struct kernel_entry *entry = hold(pipelines, general, NULL);
    if (entry)
        entry->holders = 1;
    return entry;
}

struct kernel_entry *pipelines_acquire(struct pipelines *pipelines, const struct kernel *kernel) {
    const struct kernel general = kernel_general(kernel);
    struct kernel_entry *fallback = general_entry(pipelines, &general);
    return fallback ? hold(pipelines, kernel, fallback) : NULL;
}

void kernel_entry_release(struct kernel_entry *entry) {
    if (--entry->holders == 0 && entry->state == HELD)
        move(entry, UNHELD);
}

/* Each pipeline has a cache of its own, so that the least used can leave the disk too. */
static void run_build(uv_work_t *work) {
    struct kernel_entry *entry = work->data;
    struct pipelines *pipelines = entry->owner;
    struct error error;
    struct gpu_binary saved = cache_file_load(&pipelines->cache, &entry->kernel), built = {0};
    bool saves = pipelines->cache.path && !saved.bytes;
    entry->pipeline =
        gpu_pipeline_create(pipelines->gpu, &entry->kernel, saved, saves ? &built : NULL, &error);
    if (built.bytes)
        cache_file_store(&pipelines->cache, &entry->kernel, built);
    free(saved.bytes);
    free(built.bytes);
    if (entry->pipeline)
        return;
    log_error("%s", error.message);
    entry->failure = malloc(sizeof error);
    if (entry->failure)
        *entry->failure = error;
}

static void run_destroy(uv_work_t *work) {
    struct kernel_entry *entry = work->data;
    gpu_pipeline_destroy(entry->owner->gpu, entry->pipeline);
    entry->pipeline = NULL;
}

/* A compiler frees far more than it keeps, and glibc would hold on to the freed memory. */
static void run_heap_trim(uv_work_t *work) {
    (void)work;
    heap_trim();
}

static void trim_heap_if_idle(struct pipelines *pipelines);

static void on_heap_trimmed(uv_work_t *work, int status) {
    (void)status;
    struct pipelines *pipelines = work->data;
    pipelines->is_trimming_heap = false;
    trim_heap_if_idle(pipelines);
}

static void trim_heap_if_idle(struct pipelines *pipelines) {
    if (!pipelines->needs_heap_trim || pipelines->is_trimming_heap ||
        !pipelines_are_idle(pipelines))
        return;
    pipelines->needs_heap_trim = false;
    pipelines->is_trimming_heap = true;
    heap_keep_much();
    uv_queue_work(pipelines->idle_timer.loop, &pipelines->heap_trim, run_heap_trim,
                  on_heap_trimmed);
}

static void start_builds(struct pipelines *pipelines);

static void on_thread_done(uv_work_t *work, int status) {
    (void)status;
    struct kernel_entry *entry = work->data;
    struct pipelines *pipelines = entry->owner;
    if (entry->pipeline)
        move(entry, entry->general ? SPECIALISED : GENERAL);
    else
        make_absent(entry);
    if (entry->is_for_jobs)
        pipelines->used_ms = uv_now(pipelines->idle_timer.loop);
    entry->is_for_jobs = false;
    pipelines->needs_heap_trim = true;
    start_builds(pipelines);
    trim_heap_if_idle(pipelines);
}

static void start_thread(struct kernel_entry *entry, uv_work_cb work) {
    heap_keep_little();
    move(entry, WITH_THREAD);
    uv_queue_work(entry->owner->idle_timer.loop, &entry->work, work, on_thread_done);
}

static void on_idle(uv_timer_t *timer) {
    start_builds(timer->data);
}

/* may_build_ahead() is true if it is time to build ahead. Otherwise it sets a timer to ask again.
 */
static bool may_build_ahead(struct pipelines *pipelines) {
    uint64_t quiet_ms =
        pipelines->users ? 0 : uv_now(pipelines->idle_timer.loop) - pipelines->used_ms;
    if (!pipelines->yields_to_jobs || quiet_ms >= IDLE_MS)
        return true;
    uv_timer_start(&pipelines->idle_timer, on_idle, IDLE_MS - quiet_ms, 0);
    return false;
}

static struct kernel_entry *next_to_build(struct pipelines *pipelines) {
    const uint32_t *counts = pipelines->counts;
    if (counts[NEEDED] && counts[WITH_THREAD] < PIPELINES_MAX_BUILDS)
        return TAILQ_FIRST(&pipelines->lists[NEEDED]);
    if (counts[WITH_THREAD] >= pipelines->background_builds)
        return NULL;
    if (counts[WANTED])
        return TAILQ_FIRST(&pipelines->lists[WANTED]);
    return counts[AHEAD] && may_build_ahead(pipelines) ? TAILQ_FIRST(&pipelines->lists[AHEAD])
                                                       : NULL;
}

static void start_builds(struct pipelines *pipelines) {
    /* Once the loop is closing, no job waits for the remaining builds. */
    if (pipelines->paused || uv_is_closing((uv_handle_t *)&pipelines->idle_timer))
        return;
    for (struct kernel_entry *entry; (entry = next_to_build(pipelines));)
        start_thread(entry, run_build);
}

static uint64_t runs_of(const struct tuning *tuning, uint64_t cost) {
    return 1 + cost / tuning->run_bytes;
}

enum progress kernel_entry_prepare(struct kernel_entry *entry, uint64_t cost, struct error *error) {
    entry->asked_at = entry->owner->turn;
    if (is_built(entry))
        return PROGRESS_DONE;
    struct pipelines *pipelines = entry->owner;
    bool is_huge = runs_of(pipelines->tuning, cost) > pipelines->tuning->general_runs;
    if (!is_huge && is_built(entry->general))
        return PROGRESS_DONE;
    /* A GPU's compiler is several times quicker with the specialised kernel. */
    struct kernel_entry *awaited = is_huge || !pipelines->tuning->lockstep ? entry : entry->general;
    if (!is_huge && awaited == entry &&
        (entry->general->state == AHEAD || is_absent(entry->general)) && !entry->general->failure)
        move(entry->general, WANTED);
    awaited->is_for_jobs = true;
    if (awaited->state == WITH_THREAD || awaited->state == NEEDED)
        return PROGRESS_WAITING;
    if (awaited->failure) {
        *error = *awaited->failure;
        free(awaited->failure);
        awaited->failure = NULL;
        return PROGRESS_FAILED;
    }
    move(awaited, NEEDED);
    start_builds(entry->owner);
    return PROGRESS_WAITING;
}

/* A kernel whose build has failed stays on its general pipeline. */
static void want(struct kernel_entry *entry) {
    struct pipelines *pipelines = entry->owner;
    if (entry->state == WITH_THREAD || entry->state == NEEDED || entry->failure)
        return;
    entry->is_for_jobs = true;
    move(entry, WANTED);
    if (pipelines->counts[WANTED] > MAX_WANTED)
        make_absent(TAILQ_LAST(&pipelines->lists[WANTED], entry_list));
    start_builds(pipelines);
}

static void count_run(struct kernel_entry *entry, uint64_t cost) {
    entry->runs += runs_of(entry->owner->tuning, cost);
    if (entry->runs >= entry->owner->tuning->specialise_after)
        want(entry);
}

bool kernel_entry_specialise(struct kernel_entry *entry) {
    entry->asked_at = entry->owner->turn;
    if (!is_built(entry))
        want(entry);
    return is_built(entry);
}

void kernel_entry_begin_use(struct kernel_entry *entry, uint64_t cost,
                            struct gpu_command *command) {
    bool is_specialised = entry->state == SPECIALISED;
    command->pipeline = (is_specialised ? entry : entry->general)->pipeline;
    command->constants = is_specialised ? NULL : entry->kernel.constants;
    entry->users++;
    entry->owner->users++;
    entry->owner->used_ms = uv_now(entry->owner->idle_timer.loop);
    if (!is_specialised)
        count_run(entry, cost);
}

void kernel_entry_end_use(struct kernel_entry *entry, uint64_t submission) {
    entry->users--;
    entry->owner->users--;
    entry->last_submission = submission;
    entry->owner->used_ms = uv_now(entry->owner->idle_timer.loop);
}

static struct kernel_entry *least_recently_used(const struct pipelines *pipelines) {
    struct kernel_entry *least = NULL;
    TAILQ_EACH(entry, &pipelines->lists[SPECIALISED], link) {
        if (!entry->users && entry->asked_at != pipelines->turn &&
            (!least || entry->asked_at < least->asked_at))
            least = entry;
    }
    return least;
}

void pipelines_trim(struct pipelines *pipelines, uint64_t signalled) {
    while (pipelines->counts[SPECIALISED] > pipelines->tuning->max_pipelines) {
        struct kernel_entry *entry = least_recently_used(pipelines);
        if (!entry || entry->last_submission > signalled)
            break;
        start_thread(entry, run_destroy);
    }
    pipelines->turn++;
}

uint64_t pipelines_count(const struct pipelines *pipelines) {
    return pipelines->paused ? 0 : pipelines->counts[GENERAL] + pipelines->counts[SPECIALISED];
}

uint64_t pipelines_pending(const struct pipelines *pipelines) {
    const uint32_t *counts = pipelines->counts;
    return counts[NEEDED] + counts[WANTED] + counts[WITH_THREAD] +
           (pipelines->yields_to_jobs ? 0 : counts[AHEAD]);
}

/* If host memory runs out here, the kernel is built when a job needs it. */
static void queue_ahead(void *context, const struct kernel *kernel) {
    struct pipelines *pipelines = context;
    bool is_general = !kernel->shader->general;
    if (is_general && !pipelines->tuning->general_runs)
        return;
    struct kernel_entry *entry =
        (is_general ? general_entry : pipelines_acquire)(pipelines, kernel);
    if (entry && is_absent(entry) && !entry->failure)
        move(entry, AHEAD);
    if (entry && !is_general)
        kernel_entry_release(entry);
}

static void build_ahead(struct pipelines *pipelines) {
    catalogue_list(pipelines->tuning, queue_ahead, pipelines);
    pipelines->used_ms = uv_now(pipelines->idle_timer.loop);
    start_builds(pipelines);
}

/* A GPU's compiler may have three quarters of the cores. A CPU device needs them all for its jobs.
 */
static unsigned background_builds(bool yields_to_jobs) {
    cpu_set_t cores;
    if (yields_to_jobs || sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;
    return MIN(MAX((unsigned)CPU_COUNT(&cores) * 3 / 4, 1), MAX_BACKGROUND_BUILDS);
}

struct pipelines *pipelines_create(uv_loop_t *loop, struct gpu *gpu, const struct tuning *tuning,
                                   const char *cache_dir, bool warms_up, struct error *error) {
    struct pipelines *pipelines = calloc(1, sizeof *pipelines);
    if (!pipelines)
        return FAIL_NULL(error, VKM_NO_MEMORY, "no host memory for the pipelines");
    pipelines->gpu = gpu;
    pipelines->turn = 1;
    pipelines->tuning = tuning;
    pipelines->cache.path = cache_dir;
    pipelines->cache.identity = gpu_info(gpu)->identity;
    pipelines->yields_to_jobs = gpu_info(gpu)->traits.device_class == GPU_CLASS_CPU && !warms_up;
    pipelines->background_builds = background_builds(pipelines->yields_to_jobs);
    for (int state = 0; state < STATE_COUNT; state++)
        TAILQ_INIT(&pipelines->lists[state]);
    uv_timer_init(loop, &pipelines->idle_timer);
    pipelines->idle_timer.data = pipelines->heap_trim.data = pipelines;
    build_ahead(pipelines);
    return pipelines;
}

void pipelines_pause(struct pipelines *pipelines) {
    pipelines->paused = true;
}

bool pipelines_are_idle(const struct pipelines *pipelines) {
    return !pipelines->counts[WITH_THREAD];
}

void pipelines_unload(struct pipelines *pipelines) {
    for (int state = GENERAL; state <= SPECIALISED; state++) {
        TAILQ_EACH(entry, &pipelines->lists[state], link)
            run_destroy(&entry->work);
    }
}

void pipelines_resume(struct pipelines *pipelines) {
    for (int state = NEEDED; state <= SPECIALISED; state++) {
        while (!TAILQ_EMPTY(&pipelines->lists[state]))
            make_absent(TAILQ_FIRST(&pipelines->lists[state]));
    }
    pipelines->paused = false;
    build_ahead(pipelines);
}

void pipelines_destroy(struct pipelines *pipelines) {
    if (!pipelines)
        return;
    pipelines_unload(pipelines);
    tdestroy(pipelines->tree, free_entry);
    free(pipelines);
}
