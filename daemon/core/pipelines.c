#include "daemon/core/pipelines.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "daemon/core/cache_file.h"
#include "daemon/log.h"

/* Builds come in bursts, and one save covers a burst. */
#define SAVE_DELAY_MS 1000

struct cached {
    struct kernel kernel; /* first, as the key */
    TAILQ_ENTRY(cached) link;
    struct pipelines *owner;
    enum {
        ENTRY_ABSENT,
        ENTRY_AHEAD,
        ENTRY_NEEDED,
        ENTRY_BUILDING,
        ENTRY_BUILT,
        ENTRY_FAILED
    } state;
    struct gpu_pipeline *pipeline;
    struct error error;
    uv_work_t work;
};

struct pipelines {
    struct gpu *gpu;
    void *tree; /* of tsearch() */
    uint64_t built;
    TAILQ_HEAD(cached_list, cached) needed, ahead; /* builds that have not begun */
    unsigned building;

    const char *cache_dir;
    bool unsaved, saving, warned, paused;
    uv_timer_t timer;
    uv_work_t save;
};

static void save(struct pipelines *pipelines) {
    struct error error;
    size_t size = 0;
    void *data = gpu_cache_export(pipelines->gpu, &size, &error);
    bool saved = data && cache_file_store(pipelines->cache_dir, &gpu_info(pipelines->gpu)->identity,
                                          data, size, &error);
    free(data);
    if (!saved && !pipelines->warned)
        log_warning("the pipeline cache is not saved: %s", error.message);
    pipelines->warned = !saved;
}

static void schedule_save(struct pipelines *pipelines);

static void run_save(uv_work_t *work) {
    save(work->data);
}

static void on_saved(uv_work_t *work, int status) {
    (void)status;
    struct pipelines *pipelines = work->data;
    pipelines->saving = false;
    schedule_save(pipelines);
}

static void on_save_due(uv_timer_t *timer) {
    struct pipelines *pipelines = timer->data;
    pipelines->unsaved = false;
    pipelines->saving = true;
    uv_queue_work(timer->loop, &pipelines->save, run_save, on_saved);
}

static void schedule_save(struct pipelines *pipelines) {
    if (pipelines->unsaved && !pipelines->saving && !pipelines->paused)
        uv_timer_start(&pipelines->timer, on_save_due, SAVE_DELAY_MS, 0);
}

static void start_builds(struct pipelines *pipelines);

static void run_build(uv_work_t *work) {
    struct cached *entry = work->data;
    entry->pipeline = gpu_pipeline_create(entry->owner->gpu, &entry->kernel, &entry->error);
}

static void on_built(uv_work_t *work, int status) {
    (void)status;
    struct cached *entry = work->data;
    struct pipelines *pipelines = entry->owner;
    pipelines->building--;
    entry->state = entry->pipeline ? ENTRY_BUILT : ENTRY_FAILED;
    if (entry->pipeline) {
        pipelines->built++;
        pipelines->unsaved = pipelines->cache_dir != NULL;
        schedule_save(pipelines);
    } else {
        log_error("%s", entry->error.message);
    }
    /* Once the loop is closing, no one waits for the rest. */
    if (!uv_is_closing((uv_handle_t *)&pipelines->timer))
        start_builds(pipelines);
}

static void start_builds(struct pipelines *pipelines) {
    while (pipelines->building < PIPELINES_MAX_BUILDS) {
        struct cached_list *queue =
            TAILQ_EMPTY(&pipelines->needed) ? &pipelines->ahead : &pipelines->needed;
        struct cached *entry = TAILQ_FIRST(queue);
        if (!entry)
            return;
        TAILQ_REMOVE(queue, entry, link);
        entry->state = ENTRY_BUILDING;
        pipelines->building++;
        uv_queue_work(pipelines->timer.loop, &entry->work, run_build, on_built);
    }
}

static int by_kernel(const void *left, const void *right) {
    return memcmp(left, right, sizeof(struct kernel));
}

static struct cached *find_or_add(struct pipelines *pipelines, const struct kernel *kernel) {
    struct cached **node = tfind(kernel, &pipelines->tree, by_kernel);
    if (node)
        return *node;
    struct cached *entry = calloc(1, sizeof *entry);
    if (!entry)
        return NULL;
    entry->kernel = *kernel;
    entry->owner = pipelines;
    entry->work.data = entry;
    if (tsearch(entry, &pipelines->tree, by_kernel))
        return entry;
    free(entry);
    return NULL;
}

enum progress pipelines_get(struct pipelines *pipelines, const struct kernel *kernel,
                            bool needed_now, const struct gpu_pipeline **pipeline,
                            struct error *error) {
    struct cached *entry = find_or_add(pipelines, kernel);
    if (!entry)
        return PROGRESS_FAIL(error, VKM_NO_MEMORY, "no host memory for a pipeline");
    if (entry->state == ENTRY_BUILT) {
        *pipeline = entry->pipeline;
        return PROGRESS_DONE;
    }
    if (entry->state == ENTRY_FAILED) {
        entry->state = ENTRY_ABSENT;
        *error = entry->error;
        return PROGRESS_FAILED;
    }
    if (entry->state == ENTRY_ABSENT) {
        entry->state = ENTRY_AHEAD;
        TAILQ_INSERT_TAIL(&pipelines->ahead, entry, link);
    }
    if (entry->state == ENTRY_AHEAD && needed_now) {
        entry->state = ENTRY_NEEDED;
        TAILQ_REMOVE(&pipelines->ahead, entry, link);
        TAILQ_INSERT_TAIL(&pipelines->needed, entry, link);
    }
    start_builds(pipelines);
    return PROGRESS_WAITING;
}

uint64_t pipelines_count(const struct pipelines *pipelines) {
    return pipelines->built;
}

bool pipelines_load(struct pipelines *pipelines, struct error *error) {
    struct gpu *gpu = pipelines->gpu;
    const char *dir = pipelines->cache_dir;
    size_t size = 0;
    void *data = NULL;
    if (dir) {
        data = cache_file_load(dir, &gpu_info(gpu)->identity, &size, error);
        if (error->status != VKM_OK)
            log_warning("the pipeline cache is ignored: %s", error->message);
    }
    bool opened = gpu_cache_open(gpu, data, size, error);
    free(data);
    return opened;
}

struct pipelines *pipelines_create(uv_loop_t *loop, struct gpu *gpu, const char *cache_dir,
                                   struct error *error) {
    struct pipelines *pipelines = calloc(1, sizeof *pipelines);
    if (!pipelines) {
        error_set(error, VKM_NO_MEMORY, "no host memory for the pipelines");
        return NULL;
    }
    pipelines->gpu = gpu;
    pipelines->cache_dir = cache_dir;
    if (!pipelines_load(pipelines, error)) {
        free(pipelines);
        return NULL;
    }
    TAILQ_INIT(&pipelines->needed);
    TAILQ_INIT(&pipelines->ahead);
    uv_timer_init(loop, &pipelines->timer);
    pipelines->timer.data = pipelines->save.data = pipelines;
    return pipelines;
}

static void destroy_entry(void *node) {
    struct cached *entry = node;
    gpu_pipeline_destroy(entry->owner->gpu, entry->pipeline);
    free(entry);
}

void pipelines_pause(struct pipelines *pipelines) {
    pipelines->paused = true;
    TAILQ_INIT(&pipelines->needed);
    TAILQ_INIT(&pipelines->ahead);
    uv_timer_stop(&pipelines->timer);
}

bool pipelines_are_quiet(const struct pipelines *pipelines) {
    return !pipelines->building && !pipelines->saving;
}

void pipelines_unload(struct pipelines *pipelines) {
    tdestroy(pipelines->tree, destroy_entry);
    pipelines->tree = NULL;
    gpu_cache_close(pipelines->gpu);
}

void pipelines_resume(struct pipelines *pipelines) {
    pipelines->paused = pipelines->unsaved = false;
    pipelines->built = 0;
}

void pipelines_destroy(struct pipelines *pipelines) {
    if (!pipelines)
        return;
    if (pipelines->unsaved)
        save(pipelines);
    pipelines_unload(pipelines);
    free(pipelines);
}
