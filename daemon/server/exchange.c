#include "daemon/server/exchange.h"

#include "proto/reply.h"

void exchange_fail(struct exchange *exchange, uint64_t id, const struct error *error) {
    struct reply_writer writer;
    reply_pack_error(reply_writer_start(&writer, NULL), id, error);
    void *reply = exchange->transport->reserve(exchange, writer.size);
    if (!reply) {
        exchange->transport->drop(exchange);
        return;
    }
    reply_pack_error(reply_writer_start(&writer, reply), id, error);
    exchange->transport->send(exchange);
}

void exchange_refuse(struct exchange *exchange, const struct error *error) {
    struct request request = {0};
    request_decode(exchange->bytes, exchange->size, &request, UNREAD_ERROR);
    exchange_fail(exchange, request.id, error);
    request_free(&request);
}
