/* Keeping a shared buffer and its twin alike, over the ranges that a job uses. */
#include "daemon/core/task.h"

#include <string.h>

static bool is_twinned(const struct use *use) {
    return mapping_has_twin(use->buffer->mapping);
}

static bool conflicts(const struct use *use, const struct job *job) {
    for (uint32_t i = 0; i < job->use_count; i++) {
        if (uses_conflict(use, &job->uses[i]))
            return true;
    }
    return false;
}

/* The copies are the host's, so no barrier can order them: the earlier job has to end first. */
bool task_twins_are_free(const struct task *task) {
    for (const struct task *other = TAILQ_FIRST(&task->client->tasks); other;
         other = TAILQ_NEXT(other, link)) {
        for (uint32_t i = 0; other != task && other->twin_bytes && i < task->job.use_count; i++) {
            if (is_twinned(&task->uses[i]) && conflicts(&task->uses[i], &other->job))
                return false;
        }
    }
    return true;
}

static void copy(const struct use *use, bool to_twin) {
    const struct mapping *mapping = use->buffer->mapping;
    uint64_t offset = use->address - mapping->block->address;
    char *twin = mapping->block->bytes + offset, *shared = mapping->bytes + offset;
    memcpy(to_twin ? twin : shared, to_twin ? shared : twin, use->size);
}

/* An output with gaps goes in too, so that they come back as they were. */
void task_fill_twins(const struct task *task) {
    for (const struct use *use = task->uses; use < task->uses + task->job.use_count; use++) {
        if (is_twinned(use) && !use->replaces)
            copy(use, true);
    }
}

void task_empty_twins(const struct task *task) {
    for (const struct use *use = task->uses; use < task->uses + task->done_uses; use++) {
        if (is_twinned(use) && use->writes)
            copy(use, false);
    }
}
