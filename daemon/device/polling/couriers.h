/* Couriers are threads that post mailboxes' jobs and collect their results. Those copies take
 * longer than all else that the daemon does for a small job. A courier spins while it is in use,
 * and otherwise sleeps. Only the event loop may call these functions. */
#pragma once

#include "daemon/device/polling/mailbox.h"

/* One courier has at most this many jobs. */
#define COURIER_JOBS 64

struct couriers;

/* `count` may be 0. */
struct couriers *couriers_create(uint32_t count, struct error *error);
/* No courier may have a job. Accepts NULL. */
void couriers_destroy(struct couriers *couriers);

/* couriers_take() gives the mailbox's job to a courier, which it records in the mailbox. It returns
 * false if none is awake yet. It wakes one more if those that are have much to do. */
bool couriers_take(struct couriers *couriers, struct mailbox *mailbox, uint64_t now);
/* courier_recall() asks for the job back, unless its result has been collected. */
void courier_recall(struct mailbox *mailbox);
/* courier_report() tells what has become of the job. With DELIVERY_DONE, the courier has collected
 * the result. With DELIVERY_RETURNED, it has only posted the job. Both end its part. */
enum delivery courier_report(struct mailbox *mailbox);
/* couriers_rest() sends to sleep the couriers that have no job, and have taken none since then. */
void couriers_rest(struct couriers *couriers, uint64_t since);
