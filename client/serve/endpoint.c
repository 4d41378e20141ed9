#include "client/serve/endpoint.h"

#include "proto/base/text.h"

#include <event2/buffer.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <sys/queue.h>

/* As Go's own endpoint has it. */
#define SECONDS_DEFAULT 30
#define SECONDS_MAX 300

#define HTTP_UNAUTHORIZED_STATUS 401
#define HTTP_TOO_MANY_STATUS 429

_Static_assert(VISITS_ADMITTED_MAX <= SCRAPES_MAX, "each admitted request needs a scrape");

struct order {
    uint64_t seconds;
    struct buffer scraper;
};

static void order_done(struct order *order)
{
    buffer_done(&order->scraper);
}

static void set_header(struct evhttp_request *request, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

static const char *header_of(struct evhttp_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

static void refuse(struct endpoint *endpoint, struct evhttp_request *request, int status,
                   const char *reason)
{
    AUTO_BUFFER struct buffer text = {0};
    text_append_printable(&text, reason);
    set_header(request, "Content-Type", "text/plain; charset=utf-8");
    set_header(request, "X-Content-Type-Options", "nosniff");
    /* With this, `go tool pprof` shows the reason. */
    set_header(request, "X-Go-Pprof", "1");
    evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", buffer_string(&text));
    visits_reply(endpoint->visits, request, status);
}

static void on_scraped(void *request, const struct buffer *profile, const char *failure, void *user)
{
    struct endpoint *endpoint = user;
    if (!profile) {
        refuse(endpoint, request, HTTP_SERVUNAVAIL, failure);
        return;
    }
    /* Alloy insists on this type. */
    set_header(request, "Content-Type", "application/octet-stream");
    set_header(request, "Cache-Control", "no-store");
    evbuffer_add(evhttp_request_get_output_buffer(request), profile->data, profile->length);
    visits_reply(endpoint->visits, request, HTTP_OK);
}

static void on_leaving(struct evhttp_request *request, void *user)
{
    struct endpoint *endpoint = user;
    scrapes_cancel(endpoint->scrapes, request);
}

static int read_parameter(const struct evkeyval *parameter, struct order *order,
                          struct error *error)
{
    if (text_equal(parameter->key, "scraper")) {
        buffer_printf(&order->scraper, "\n%s", parameter->value);
        return 0;
    }
    if (!text_equal(parameter->key, "seconds"))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "unknown parameter \"%.80s\"; there are seconds and scraper",
                         parameter->key);
    if (order->seconds > 0 || text_parse_uint(parameter->value, SECONDS_MAX, &order->seconds) < 0 ||
        order->seconds == 0)
        return error_set(error, ERROR_INVALID_CONFIG, "seconds: give one whole number from 1 to %d",
                         SECONDS_MAX);
    return 0;
}

static int read_order(struct evhttp_request *request, struct order *order, struct error *error)
{
    char *address = NULL;
    ev_uint16_t port = 0;
    evhttp_connection_get_peer(evhttp_request_get_connection(request), &address, &port);
    buffer_printf(&order->scraper, "%s\n%s", address, header_of(request, "User-Agent") ?: "");

    CLEANUP(evhttp_clear_headers) struct evkeyvalq parameters = TAILQ_HEAD_INITIALIZER(parameters);
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    if (evhttp_parse_query_str(query ?: "", &parameters) < 0)
        return error_set(error, ERROR_INVALID_CONFIG, "cannot read the query; write ?seconds=10");
    const struct evkeyval *parameter;
    TAILQ_FOREACH (parameter, &parameters, next)
        if (read_parameter(parameter, order, error) < 0)
            return error_code(error);
    order->seconds = order->seconds ?: SECONDS_DEFAULT;
    return 0;
}

static void take_order(struct endpoint *endpoint, struct evhttp_request *request)
{
    CLEANUP(order_done) struct order order = {0};
    struct error error;
    if (read_order(request, &order, &error) < 0) {
        refuse(endpoint, request, HTTP_BADREQUEST, error.message);
    } else if (!visits_admit(endpoint->visits, request)) {
        error_format(&error, ERROR_LIMIT_EXCEEDED,
                     "%d profiles are being taken or sent, which is the limit; try again later",
                     VISITS_ADMITTED_MAX);
        refuse(endpoint, request, HTTP_TOO_MANY_STATUS, error.message);
    } else if (scrapes_ask(endpoint->scrapes, buffer_string(&order.scraper), order.seconds * SECOND,
                           request, &error) < 0) {
        refuse(endpoint, request, HTTP_SERVUNAVAIL, error.message);
    }
}

static void on_request(struct evhttp_request *request, void *user)
{
    struct endpoint *endpoint = user;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    if (!token_admits(&endpoint->token, header_of(request, "Authorization"))) {
        set_header(request, "WWW-Authenticate", "Basic realm=\"kperf\", Bearer realm=\"kperf\"");
        refuse(endpoint, request, HTTP_UNAUTHORIZED_STATUS,
               "give the token, as a bearer token or as the password of basic authentication");
    } else if (!text_equal(path, ENDPOINT_PATH)) {
        refuse(endpoint, request, HTTP_NOTFOUND,
               "there is only " ENDPOINT_PATH "; turn the scraper's other profiles off");
    } else if (evhttp_request_get_command(request) != EVHTTP_REQ_GET) {
        set_header(request, "Allow", "GET");
        refuse(endpoint, request, HTTP_BADMETHOD, "use GET");
    } else {
        take_order(endpoint, request);
    }
}

void endpoint_init(struct endpoint *endpoint, struct event_base *base, int fd)
{
    endpoint->scrapes = scrapes_new(base, on_scraped, endpoint);
    endpoint->http = evhttp_new(base);
    endpoint->listener = evconnlistener_new(
        base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_DISABLED, 0, fd);
    evhttp_bind_listener(endpoint->http, endpoint->listener);
    /* Or libevent would answer some itself, without asking for the token. */
    evhttp_set_allowed_methods(endpoint->http, UINT16_MAX);
    evhttp_set_gencb(endpoint->http, on_request, endpoint);
    endpoint->visits = visits_new(endpoint->http, endpoint->listener, on_leaving, endpoint);
}

void endpoint_open(struct endpoint *endpoint)
{
    evconnlistener_enable(endpoint->listener);
}

void endpoint_done(struct endpoint *endpoint)
{
    if (!endpoint->http)
        return;
    evhttp_free(endpoint->http);
    visits_free(endpoint->visits);
    scrapes_free(endpoint->scrapes);
}
