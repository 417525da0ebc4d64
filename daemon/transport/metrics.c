#include "daemon/transport/metrics.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/base/library.h"

/* Any user can connect, so these bound the descriptors and the loop's time that they can take. */
#define MAX_CONNECTIONS 16U
#define IDLE_SECONDS 5U
#define PAUSE_MS 10

/* clang-format off */
#define HTTP_FUNCTIONS(X) \
    X(MHD_add_response_header) X(MHD_create_response_from_buffer) X(MHD_destroy_response) \
    X(MHD_get_daemon_info) X(MHD_get_timeout) X(MHD_queue_response) \
    X(MHD_run) X(MHD_start_daemon) X(MHD_stop_daemon)
/* clang-format on */

static struct { HTTP_FUNCTIONS(LIBRARY_POINTER) } http;

struct metrics {
    const struct server *server;
    struct MHD_Daemon *httpd;
    uv_poll_t poll;
    uv_timer_t timer;
};

static struct MHD_Response *fixed_response(const char *text) {
    return http.MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
}

static struct MHD_Response *metrics_response(const struct server *server) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    server_write_metrics(server, out);
    bool whole = !ferror(out);
    struct MHD_Response *response =
        fclose(out) == 0 && whole
            ? http.MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_COPY)
            : NULL;
    free(text);
    return response;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *body,
                              size_t *body_size, void **state) {
    (void)version, (void)body, (void)body_size, (void)state;
    const struct metrics *metrics = context;
    bool reads = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    unsigned status = strcmp(path, "/metrics") != 0 ? MHD_HTTP_NOT_FOUND
                      : reads                       ? MHD_HTTP_OK
                                                    : MHD_HTTP_METHOD_NOT_ALLOWED;
    struct MHD_Response *response = status == MHD_HTTP_OK
                                        ? metrics_response(metrics->server)
                                        : fixed_response("There is only GET /metrics.\n");
    if (!response)
        return MHD_NO;
    http.MHD_add_response_header(response, "Content-Type",
                                 "text/plain; version=0.0.4; charset=utf-8");
    http.MHD_add_response_header(response, "Allow", "GET, HEAD");
    enum MHD_Result result = http.MHD_queue_response(connection, status, response);
    http.MHD_destroy_response(response);
    return result;
}

static void on_pause_end(uv_timer_t *timer);

static void serve(uv_timer_t *timer) {
    struct metrics *metrics = timer->data;
    http.MHD_run(metrics->httpd);
    uv_poll_stop(&metrics->poll);
    uv_timer_start(&metrics->timer, on_pause_end, PAUSE_MS, 0);
}

static void on_readable(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    serve(&((struct metrics *)poll->data)->timer);
}

static void on_pause_end(uv_timer_t *timer) {
    struct metrics *metrics = timer->data;
    MHD_UNSIGNED_LONG_LONG due_ms = 0;
    uv_poll_start(&metrics->poll, UV_READABLE, on_readable);
    if (http.MHD_get_timeout(metrics->httpd, &due_ms) == MHD_YES)
        uv_timer_start(timer, serve, due_ms, 0);
}

static int listen_on_loopback(uint16_t port, struct error *error) {
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener >= 0 &&
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 &&
        listen(listener, MAX_CONNECTIONS) == 0)
        return listener;
    error_set(error, VKM_FAILED, "cannot serve metrics at 127.0.0.1:%u: %m", port);
    if (listener >= 0)
        close(listener);
    return -1;
}

bool metrics_open(struct metrics **opened, uv_loop_t *loop, const struct server *server,
                  uint16_t port, struct error *error) {
#define ENTRY(name) {#name, &http.name},
    static const struct library_function functions[] = {HTTP_FUNCTIONS(ENTRY){0}};
    if (!library_load("libmicrohttpd.so.12", "libmicrohttpd12", functions, error))
        return FAIL_IN(error, "--metrics-port");
    struct metrics *metrics = *opened = calloc(1, sizeof *metrics);
    if (!metrics)
        return FAIL(error, VKM_NO_MEMORY, "no host memory to serve metrics");
    metrics->server = server;
    int listener = listen_on_loopback(port, error);
    if (listener < 0)
        return false;
    metrics->httpd = http.MHD_start_daemon(
        MHD_USE_EPOLL, 0, NULL, NULL, answer, metrics, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_END);
    const union MHD_DaemonInfo *info =
        metrics->httpd ? http.MHD_get_daemon_info(metrics->httpd, MHD_DAEMON_INFO_EPOLL_FD) : NULL;
    if (!info || uv_poll_init(loop, &metrics->poll, info->epoll_fd) != 0)
        return FAIL(error, VKM_FAILED, "cannot start the server of metrics");
    uv_timer_init(loop, &metrics->timer);
    metrics->poll.data = metrics->timer.data = metrics;
    on_pause_end(&metrics->timer);
    return true;
}

void metrics_destroy(struct metrics *metrics) {
    if (metrics && metrics->httpd)
        http.MHD_stop_daemon(metrics->httpd);
    free(metrics);
}
