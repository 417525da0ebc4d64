#include "crew.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process.h"
#include "progress.h"
#include "roles.h"
#include "timing.h"

/* How often the parent wakes, to show progress and to look for a hang. */
#define TICK (200 * MILLISECOND)
/* From telling the clients to begin until they do: time enough for each to hear of it. */
#define NOTICE_PER_CLIENT (100 * MICROSECOND)

static bool is_victim(const struct crew *crew, unsigned index) {
    return index >= crew->plan->clients && crew->plan->scenario == SCENARIO_KILL;
}

static bool start_member(struct crew *crew, unsigned index, struct error *error) {
    role *play = index < crew->plan->clients ? role_client : role_neighbour;
    crew->started++;
    pid_t pid = process_fork(error);
    if (pid == 0)
        _exit(!play(crew->plan, crew->started, &crew->tallies[index]));
    crew->members[index] = (struct member){.pid = pid > 0 ? pid : 0, .last_beat = time_now()};
    return pid > 0;
}

bool crew_open(struct crew *crew, const struct plan *plan, struct error *error) {
    unsigned count = plan->clients + plan_neighbours(plan);
    *crew = (struct crew){.plan = plan, .members = calloc(count, sizeof *crew->members)};
    if (!crew->members)
        return FAIL(error, VKM_NO_MEMORY, "no memory for %u clients", count);
    crew->tallies = process_share(count * sizeof *crew->tallies, error);
    if (!crew->tallies)
        return false;
    crew->count = count;
    for (unsigned i = 0; i < count; i++) {
        sem_init(&crew->tallies[i].go, true, 0);
        if (!is_victim(crew, i) && !start_member(crew, i, error))
            return false;
    }
    return true;
}

static void kill_from(struct crew *crew, unsigned first) {
    for (unsigned i = first; i < crew->count; i++) {
        crew->killed += crew->members[i].pid && is_victim(crew, i);
        process_kill(crew->members[i].pid);
        crew->members[i].pid = 0;
    }
}

void crew_kill_neighbours(struct crew *crew) {
    kill_from(crew, crew->plan->clients);
}

void crew_kill_all(struct crew *crew) {
    kill_from(crew, 0);
}

void crew_close(struct crew *crew) {
    crew_kill_all(crew);
    if (crew->tallies)
        munmap(crew->tallies, crew->count * sizeof *crew->tallies);
    free(crew->members);
}

bool crew_begin(struct crew *crew, double seconds, struct error *error) {
    crew->stage++;
    for (unsigned i = 0; crew->stage == STAGE_MEASURING && i < crew->count; i++) {
        if (is_victim(crew, i) && !start_member(crew, i, error))
            return false;
    }
    crew->start = time_now() + NOTICE_PER_CLIENT * (crew->count + 1);
    crew->end = crew->start + time_of_seconds(seconds);
    for (unsigned i = 0; i < crew->plan->clients; i++) {
        struct tally *tally = &crew->tallies[i];
        tally->start = crew->members[i].last_beat = crew->start;
        tally->end = crew->end;
        sem_post(&tally->go);
    }
    return true;
}

static bool member_ended(struct crew *crew, unsigned index, int status, struct error *error) {
    crew->members[index].pid = 0;
    if (is_victim(crew, index) && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
        crew->killed++;
        return start_member(crew, index, error);
    }
    if (process_succeeded(status, &crew->tallies[index].fatal, error))
        return true;
    if (index < crew->plan->clients)
        error_prefix(error, "client %u", index + 1);
    else if (is_victim(crew, index))
        error_prefix(error, "a victim");
    else
        error_prefix(error, "the noisy neighbour, with --noise-size %" PRIu64,
                     crew->plan->noise_size);
    return false;
}

static bool reap(struct crew *crew, struct error *error) {
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (unsigned i = 0; i < crew->count; i++) {
            if (crew->members[i].pid == pid && !member_ended(crew, i, status, error))
                return false;
        }
    }
    return true;
}

static bool is_awaited(const struct crew *crew, unsigned index) {
    return crew->members[index].pid && !is_victim(crew, index) &&
           crew->tallies[index].stage <= (int)crew->stage;
}

static bool check_pulse(struct crew *crew, unsigned index, int64_t now, struct error *error) {
    struct member *member = &crew->members[index];
    uint64_t beats = crew->tallies[index].beats;
    if (beats != member->beats) {
        member->beats = beats;
        member->last_beat = now;
    }
    return now - member->last_beat < time_of_seconds(crew->plan->timeout) ||
           FAIL(error, VKM_NO_DAEMON, "a client has had no answer for %g s (see --timeout)",
                crew->plan->timeout);
}

static void show_progress(const struct crew *crew, int64_t now) {
    uint64_t jobs = 0, faults = 0;
    for (unsigned i = 0; i < crew->plan->clients; i++) {
        jobs += crew->tallies[i].jobs;
        faults += crew->tallies[i].errors + crew->tallies[i].wrong;
    }
    double elapsed = time_in_seconds(now - crew->start);
    if (crew->stage != STAGE_MEASURING) {
        progress_show("%s", crew->stage == STAGE_PREPARING ? "preparing the clients"
                            : crew->stage == STAGE_WARMING ? "warming up"
                                                           : "checking the last results");
    } else if (elapsed > 0) {
        progress_show("%.1f of %g s: %.0f jobs/s, %ju failed or wrong", elapsed,
                      crew->plan->seconds, (double)jobs / elapsed, (uintmax_t)faults);
    }
}

bool crew_await(struct crew *crew, struct error *error) {
    for (int64_t tick = 0; reap(crew, error);) {
        int64_t now = time_now();
        bool ticks = now >= tick, busy = false;
        for (unsigned i = 0; i < crew->count && (ticks || !busy); i++) {
            if (!is_awaited(crew, i))
                continue;
            busy = true;
            if (ticks && !check_pulse(crew, i, now, error))
                return false;
        }
        /* An open loop's last arrival comes before its end. */
        if (!busy && now >= crew->end)
            return true;
        if (ticks) {
            show_progress(crew, now);
            tick = now + TICK;
        }
        if (!process_pause(busy || tick < crew->end ? tick : crew->end, error))
            break;
    }
    return false;
}
