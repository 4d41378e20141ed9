#include "client/serve/visits.h"

#include "proto/base/duration.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <sys/queue.h>

#define TIME_TO_ASK (5 * SECOND)
#define TIME_TO_READ (5 * SECOND)
/* libevent refuses long headers with an answer. This is for all else, such as what follows them. */
#define INPUT_MAX (2 * VISIT_REQUEST_MAX)

struct visit {
    TAILQ_ENTRY(visit) link;
    struct visits *visits;
    struct bufferevent *stream;
    struct evhttp_connection *connection;
    struct evhttp_request *admitted; /* or null */
    struct event *deadline;
    struct event *hangup; /* while the answer is waited for, libevent does not read */
    size_t n_received;
};

struct visits {
    TAILQ_HEAD(, visit) list; /* oldest first */
    size_t count;
    size_t n_admitted;
    struct evconnlistener *listener;
    struct bufferevent *newcomer;
    struct event *welcome;
    visit_callback *on_leaving;
    void *user;
};

static void set_deadline(struct visit *visit, uint64_t wait)
{
    struct timeval time = duration_to_timeval(wait);
    evtimer_add(visit->deadline, &time);
}

/* With a reset, so that the kernel does not go on holding what is unsent. */
static void expel(struct visit *visit)
{
    setsockopt(bufferevent_getfd(visit->stream), SOL_SOCKET, SO_LINGER,
               &(struct linger){.l_onoff = true}, sizeof(struct linger));
    evhttp_connection_free(visit->connection);
}

static void on_deadline(evutil_socket_t unused, short what, void *visit)
{
    expel(visit);
}

static void on_hangup(evutil_socket_t fd, short what, void *visit)
{
    char next;
    if (recv(fd, &next, sizeof(next), MSG_PEEK) <= 0)
        expel(visit);
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *user)
{
    struct visit *visit = user;
    visit->n_received += change->n_added;
    if (visit->n_received > INPUT_MAX)
        event_active(visit->deadline, EV_TIMEOUT, 0);
}

static void on_close(struct evhttp_connection *connection, void *user)
{
    struct visit *visit = user;
    struct visits *visits = visit->visits;
    if (visit->admitted) {
        visits->n_admitted--;
        visits->on_leaving(visit->admitted, visits->user);
    }
    evbuffer_remove_cb(bufferevent_get_input(visit->stream), on_input, visit);
    event_free(visit->deadline);
    event_free(visit->hangup);
    TAILQ_REMOVE(&visits->list, visit, link);
    visits->count--;
    free(visit);
}

static void make_room(struct visits *visits)
{
    struct visit *oldest = TAILQ_FIRST(&visits->list);
    while (oldest && oldest->admitted)
        oldest = TAILQ_NEXT(oldest, link);
    if (oldest && visits->count >= VISITS_MAX)
        expel(oldest);
}

static void add_visit(struct visits *visits, struct bufferevent *stream,
                      struct evhttp_connection *connection)
{
    make_room(visits);
    struct event_base *base = bufferevent_get_base(stream);
    struct visit *visit =
        XNEW(struct visit, .visits = visits, .stream = stream, .connection = connection);
    visit->deadline = evtimer_new(base, on_deadline, visit);
    visit->hangup = event_new(base, bufferevent_getfd(stream), EV_READ, on_hangup, visit);
    TAILQ_INSERT_TAIL(&visits->list, visit, link);
    visits->count++;
    evbuffer_add_cb(bufferevent_get_input(stream), on_input, visit);
    evhttp_connection_set_closecb(connection, on_close, visit);
    set_deadline(visit, TIME_TO_ASK);
}

/* libevent names a connection only with its first whole request. But by now it has made that the
 * argument of the stream's callbacks, or cleared them if it failed. Nothing has been read yet. */
static void on_welcome(evutil_socket_t unused, short what, void *user)
{
    struct visits *visits = user;
    struct bufferevent *stream = TAKE(visits->newcomer);
    void *connection = NULL;
    bufferevent_getcb(stream, NULL, NULL, NULL, &connection);
    if (connection)
        add_visit(visits, stream, connection);
    bufferevent_decref(stream);
    evconnlistener_enable(visits->listener);
}

/* One connection is accepted in each turn of the loop, so that the others are read in between. */
static struct bufferevent *on_accept(struct event_base *base, void *user)
{
    struct visits *visits = user;
    visits->newcomer = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    if (!visits->newcomer)
        abort();
    bufferevent_incref(visits->newcomer);
    evconnlistener_disable(visits->listener);
    event_active(visits->welcome, EV_TIMEOUT, 0);
    return visits->newcomer;
}

struct visits *visits_new(struct evhttp *http, struct evconnlistener *listener,
                          visit_callback *on_leaving, void *user)
{
    struct visits *visits =
        XNEW(struct visits, .listener = listener, .on_leaving = on_leaving, .user = user);
    TAILQ_INIT(&visits->list);
    visits->welcome = evtimer_new(evconnlistener_get_base(listener), on_welcome, visits);
    evhttp_set_bevcb(http, on_accept, visits);
    evhttp_set_max_headers_size(http, VISIT_REQUEST_MAX);
    evhttp_set_max_body_size(http, 0);
    return visits;
}

void visits_free(struct visits *visits)
{
    event_free(visits->welcome);
    free(visits);
}

/* Every connection is listed from before its first byte until it closes. */
static struct visit *visit_of(struct visits *visits, struct evhttp_request *request)
{
    struct visit *visit = TAILQ_FIRST(&visits->list);
    while (visit->connection != evhttp_request_get_connection(request))
        visit = TAILQ_NEXT(visit, link);
    return visit;
}

bool visits_admit(struct visits *visits, struct evhttp_request *request)
{
    if (visits->n_admitted == VISITS_ADMITTED_MAX)
        return false;
    struct visit *visit = visit_of(visits, request);
    visit->admitted = request;
    visits->n_admitted++;
    event_del(visit->deadline);
    event_add(visit->hangup, NULL);
    return true;
}

void visits_reply(struct visits *visits, struct evhttp_request *request, int status)
{
    struct visit *visit = visit_of(visits, request);
    event_del(visit->hangup);
    set_deadline(visit, TIME_TO_READ);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Connection", "close");
    evhttp_send_reply(request, status, NULL, NULL);
}

bool visits_have_admitted(const struct visits *visits)
{
    return visits->n_admitted > 0;
}
