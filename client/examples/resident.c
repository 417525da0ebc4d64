/* Uploads a column once, submits three reductions of it together, and takes each result as it
 * comes. Prints "min 0, max 999, sum 499500000". */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <vkmill.h>

enum { LENGTH = 1000000, QUESTIONS = 3 };

static void check(vkm_status status) {
    if (status != VKM_OK) {
        fprintf(stderr, "%s: %s\n", vkm_status_name(status), vkm_last_error());
        exit(1);
    }
}

int main(void) {
    static int64_t column[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        column[i] = i % 1000;

    vkm_client *client;
    check(vkm_connect(NULL, &client));
    vkm_tensor x = {.dtype = VKM_I64, .ndim = 1, .shape = {LENGTH}};
    check(vkm_buffer_alloc(client, sizeof column, &x.buffer));
    check(vkm_buffer_write(x.buffer, 0, column, sizeof column));

    const char *folds[QUESTIONS] = {"min", "max", "sum"};
    int64_t answers[QUESTIONS];
    vkm_job *jobs[QUESTIONS];
    for (int i = 0; i < QUESTIONS; i++) {
        vkm_tensor out = {.dtype = VKM_I64, .data = &answers[i]};
        vkm_step step = {"reduce", VKM_ARGS(vkm_input("x", &x), vkm_output("out", &out),
                                            vkm_text("op", folds[i]))};
        check(vkm_submit(client, &step, 1, NULL, &jobs[i]));
    }

    /* An event loop would watch this descriptor beside its others. */
    struct pollfd answered = {.events = POLLIN};
    check(vkm_poll_fd(client, &answered.fd));
    for (int left = QUESTIONS; left > 0;) {
        poll(&answered, 1, -1);
        for (int i = 0; i < QUESTIONS; i++) {
            vkm_status status = jobs[i] ? vkm_wait(jobs[i], 0) : VKM_PENDING;
            if (status == VKM_PENDING)
                continue;
            check(status);
            vkm_job_free(jobs[i]);
            jobs[i] = NULL;
            left--;
        }
    }
    printf("min %" PRId64 ", max %" PRId64 ", sum %" PRId64 "\n", answers[0], answers[1],
           answers[2]);
    vkm_close(client); /* This frees the buffer too. */
    return 0;
}
