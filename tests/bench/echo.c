/* vkmill-bench-echo measures what nng alone can carry. One process answers another's requests on
 * one connection, with messages as large as a small job's, and does nothing else. */
#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <nng/protocol/reqrep0/req.h>
#include <nng/supplemental/util/platform.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define IN_FLIGHT 64
/* A request can arrive before the context that answered the last one is receiving again. */
#define SERVER_CONTEXTS (2 * IN_FLIGHT)
/* A message holds 1,024 u32, and about the msgpack that libvkmill and the daemon put
 * around them. */
#define REQUEST_BYTES (4096 + 160)
#define REPLY_BYTES (4096 + 80)

/* One nng context, which takes turns at sending and receiving. */
struct exchange {
    nng_aio *aio;
    uint64_t serial; /* leads the client's request, and must come back */
    nng_ctx context;
    bool sending;
};

static atomic_ulong replies;
static atomic_bool stopping;

static void check(int status, const char *what) {
    if (status == 0)
        return;
    fprintf(stderr, "vkmill-bench-echo: %s: %s\n", what, nng_strerror(status));
    _exit(EXIT_FAILURE);
}

static void send_message(struct exchange *exchange, nng_msg *message) {
    exchange->sending = true;
    nng_aio_set_msg(exchange->aio, message);
    nng_ctx_send(exchange->context, exchange->aio);
}

static void receive(struct exchange *exchange) {
    exchange->sending = false;
    nng_ctx_recv(exchange->context, exchange->aio);
}

/* Returns the message that the exchange has received. After a send, it starts a receive and
 * returns NULL. */
static nng_msg *advance(struct exchange *exchange) {
    if (stopping)
        return NULL;
    check(nng_aio_result(exchange->aio), exchange->sending ? "send" : "receive");
    if (!exchange->sending)
        return nng_aio_get_msg(exchange->aio);
    receive(exchange);
    return NULL;
}

static void answer(void *exchange) {
    nng_msg *message = advance(exchange);
    if (!message)
        return;
    check(nng_msg_chop(message, REQUEST_BYTES - REPLY_BYTES), "a request");
    send_message(exchange, message);
}

static void ask(struct exchange *exchange) {
    static const char payload[REQUEST_BYTES];
    nng_msg *message;
    check(nng_msg_alloc(&message, REQUEST_BYTES), "a request");
    memcpy(nng_msg_body(message), payload, REQUEST_BYTES);
    exchange->serial += IN_FLIGHT;
    memcpy(nng_msg_body(message), &exchange->serial, sizeof exchange->serial);
    send_message(exchange, message);
}

static void ask_again(void *argument) {
    struct exchange *exchange = argument;
    nng_msg *reply = advance(exchange);
    if (!reply)
        return;
    bool right = nng_msg_len(reply) == REPLY_BYTES &&
                 memcmp(nng_msg_body(reply), &exchange->serial, sizeof exchange->serial) == 0;
    check(right ? 0 : NNG_EPROTO, "a reply");
    nng_msg_free(reply);
    replies++;
    ask(exchange);
}

static void start_exchanges(nng_socket socket, size_t count, void (*callback)(void *),
                            void (*first)(struct exchange *)) {
    static struct exchange exchanges[SERVER_CONTEXTS];
    for (size_t i = 0; i < count; i++) {
        exchanges[i].serial = i;
        check(nng_ctx_open(&exchanges[i].context, socket), "a context");
        check(nng_aio_alloc(&exchanges[i].aio, callback, &exchanges[i]), "a context");
        first(&exchanges[i]);
    }
}

static _Noreturn void serve(const char *url, int ready) {
    nng_socket socket;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    check(nng_rep0_open(&socket), "the server's socket");
    check(nng_listen(socket, url, NULL, 0), url);
    start_exchanges(socket, SERVER_CONTEXTS, answer, receive);
    close(ready);
    for (;;)
        pause();
}

static double now(void) {
    return (double)nng_clock() / 1e3;
}

static double replies_per_second(const char *url, double warm_up, double seconds) {
    nng_socket socket;
    check(nng_req0_open(&socket), "the client's socket");
    check(nng_socket_set_ms(socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE), "resending");
    check(nng_dial(socket, url, NULL, 0), url);
    start_exchanges(socket, IN_FLIGHT, ask_again, ask);
    nng_msleep((nng_duration)(warm_up * 1e3));
    double begin = now();
    unsigned long before = replies;
    nng_msleep((nng_duration)(seconds * 1e3) + 1);
    return (double)(replies - before) / (now() - begin);
}

static bool parse_seconds(const char *text, double *seconds) {
    char *end;
    *seconds = strtod(text, &end);
    return end > text && *end == '\0' && *seconds >= 0 && *seconds <= 3600;
}

int main(int argc, char **argv) {
    double warm_up, seconds;
    if (argc != 4 || !parse_seconds(argv[2], &warm_up) || !parse_seconds(argv[3], &seconds)) {
        fputs("Usage: vkmill-bench-echo URL WARM_UP SECONDS\n", stderr);
        return 2;
    }
    int ready[2];
    pid_t server = pipe(ready) == 0 ? fork() : -1;
    if (server < 0) {
        perror("vkmill-bench-echo");
        return EXIT_FAILURE;
    }
    if (server == 0)
        serve(argv[1], ready[1]);
    close(ready[1]);
    /* The pipe ends once the server listens or has failed. */
    char byte;
    if (read(ready[0], &byte, 1) != 0 || waitpid(server, NULL, WNOHANG) != 0)
        return EXIT_FAILURE;

    double rate = replies_per_second(argv[1], warm_up, seconds);
    printf("{\"jobs_per_second\": %.1f, \"depth\": %d, \"request_bytes\": %d, \"reply_bytes\": %d, "
           "\"release\": \"nng %s\"}\n",
           rate, IN_FLIGHT, REQUEST_BYTES, REPLY_BYTES, nng_version());
    stopping = true;
    kill(server, SIGKILL);
    waitpid(server, NULL, 0);
    /* nng's threads still hold requests, so nothing is cleaned up under them. */
    _exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}
