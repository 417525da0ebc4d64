/* Holding clients and users to their quotas. A request that could fit once its user's earlier work
 * has ended waits for that. A request that could never fit is refused. */
#pragma once

#include "daemon/server/client.h"

/* A charge is what one job counts for against the quotas. It starts as zeroes. */
struct charge {
    uint64_t device_bytes, inline_bytes;
    struct charge_list *waiters; /* the user's list in which the job waits, or NULL */
    TAILQ_ENTRY(charge) link;
};

/* Each of these is true if one more connection, request, mapping or shared buffer is allowed. */
bool quota_admits_client(const struct server *server, uid_t uid, struct error *error);
bool quota_admits_request(const struct client *client, const struct request *request,
                          uint64_t bytes, struct error *error);
bool quota_admits_mapping(const struct client *client, struct error *error);
bool quota_admits_shared(const struct client *client, uint64_t size, struct error *error);
/* quota_is_far_exceeded() is true if the user's queued messages take over twice their quota. New
 * requests are then refused at once, out of order. */
bool quota_is_far_exceeded(const struct client *client);

/* quota_device_capacity() returns the device memory that a job of the client could have once all
 * other jobs had ended, if no other program held any. */
uint64_t quota_device_capacity(const struct client *client);
/* quota_charge_device() waits until the client and its user may have `size` more bytes of device
 * memory, and charges those. `is_scratch` is false if the bytes are for buffers. */
enum progress quota_charge_device(struct client *client, struct charge *charge, uint64_t size,
                                  bool is_scratch, struct error *error);
/* quota_charge_extra() fails rather than waits, for a job that already holds device memory. */
bool quota_charge_extra(struct client *client, struct charge *charge, uint64_t size,
                        struct error *error);
/* quota_charge_reserved() charges bytes that the client reserved earlier, and so cannot fail. */
void quota_charge_reserved(struct client *client, struct charge *charge, uint64_t size);
/* quota_refund_device() takes back that many charged bytes, and ends any wait of the job's. */
void quota_refund_device(struct client *client, struct charge *charge, uint64_t size);

enum progress quota_charge_inline_memory(struct client *client, struct charge *charge,
                                         uint64_t size);
void quota_refund_inline_memory(struct client *client, struct charge *charge);
