#include "daemon/server/session/subscription.h"

#include "daemon/server/loop/log.h"
#include "daemon/server/session/relay.h"

struct subscription {
    LIST_ENTRY(subscription) link;
    struct session *session; /* null once that is destroyed */
    char session_id[SESSION_ID_SIZE];
    struct connection *connection;
    struct stream_form form;
    uint64_t sequence;
    struct run *run;     /* the run being streamed, until its end has been announced */
    struct relay *relay; /* null once the worker has sent everything */
    enum relay_end end;  /* how it did that */
};

#define FOREACH_SUBSCRIPTION(each, list)                              \
    for (struct subscription *each = LIST_FIRST(list), *next_ = NULL; \
         each && (next_ = LIST_NEXT(each, link), true); each = next_)

static struct subscription *find(const struct session *session, const struct connection *connection)
{
    FOREACH_SUBSCRIPTION (subscription, &session->server->subscriptions)
        if (subscription->session == session && subscription->connection == connection)
            return subscription;
    return NULL;
}

static void subscription_free(struct subscription *subscription)
{
    LIST_REMOVE(subscription, link);
    relay_free(subscription->relay);
    run_unref(subscription->run);
    free(subscription);
}

static void on_relay_end(enum relay_end end, struct evbuffer *answer, void *user)
{
    struct subscription *subscription = user;
    subscription->end = end;
    relay_free(TAKE(subscription->relay));
    subscriptions_settle(subscription->connection->server);
}

static int begin_stream(struct subscription *subscription, struct error *error)
{
    const struct session *session = subscription->session;
    if (subscription->run || !session || !session_is_running(session))
        return 0;
    struct relay_request request = {.run = session->run,
                                    .connection = subscription->connection,
                                    .kind = OUTPUT_STREAM,
                                    .session = subscription->session_id,
                                    .sequence = &subscription->sequence,
                                    .on_end = on_relay_end,
                                    .user = subscription};
    enum output_kind kind = subscription->form.progress ? OUTPUT_PROGRESS : OUTPUT_STREAM;
    int fd = run_open_output(session->run, kind, subscription->form.resolved, session->config_text,
                             error);
    if (fd < 0)
        return fd;
    subscription->relay = relay_new(&request, fd);
    subscription->run = run_ref(session->run);
    return 0;
}

int subscription_add(struct session *session, struct connection *connection,
                     struct stream_form form, struct error *error)
{
    struct subscription *subscription = find(session, connection);
    if (subscription && (subscription->form.resolved != form.resolved ||
                         subscription->form.progress != form.progress))
        return error_set(error, ERROR_BUSY,
                         "this connection is subscribed in another form; unsubscribe first");
    if (subscription)
        return 0;

    subscription = xmalloc(sizeof(*subscription));
    *subscription =
        (struct subscription){.session = session, .connection = connection, .form = form};
    memcpy(subscription->session_id, session->id, sizeof(session->id));
    LIST_INSERT_HEAD(&session->server->subscriptions, subscription, link);
    int result = begin_stream(subscription, error);
    if (result < 0)
        subscription_free(subscription);
    return result;
}

void subscription_remove(const struct session *session, const struct connection *connection)
{
    struct subscription *subscription = find(session, connection);
    if (subscription)
        subscription_free(subscription);
}

bool subscription_is_streaming(const struct session *session, const struct connection *connection)
{
    const struct subscription *subscription = find(session, connection);
    return subscription && subscription->run;
}

bool subscriptions_are_streaming(struct server *server)
{
    const struct subscription *subscription;
    LIST_FOREACH (subscription, &server->subscriptions, link)
        if (subscription->run)
            return true;
    return false;
}

void subscription_notify_end(struct connection *connection, const char *session,
                             enum end_reason reason, const char *message)
{
    json_object *params = json_object_new_object();
    tree_set_string(params, "session", session);
    tree_set_string(params, "reason", end_reason_name(reason));
    if (reason == END_FAILED)
        tree_set_string(params, "message", message);
    connection_notify(connection, "session.ended", params);
}

/* A stream that lacks its end has failed, however the run itself ended. */
static void announce_end(const struct subscription *subscription)
{
    const struct run *run = subscription->run;
    bool is_whole = subscription->end == RELAY_COMPLETE;
    subscription_notify_end(subscription->connection, subscription->session_id,
                            is_whole ? run->reason : END_FAILED,
                            run->failure.kind != ERROR_NONE
                                ? run->failure.message
                                : "the session's worker broke off this stream; subscribe again");
}

static void settle(struct subscription *subscription)
{
    bool is_broken = subscription->end == RELAY_MALFORMED;
    if (subscription->run && !subscription->relay &&
        (subscription->run->phase == RUN_FINISHED || is_broken)) {
        announce_end(subscription);
        run_unref(TAKE(subscription->run));
        subscription->session = is_broken ? NULL : subscription->session;
    }
    struct error error;
    if (begin_stream(subscription, &error) < 0) {
        log_message(LOG_WARNING, "session %s: %s", subscription->session_id, error.message);
        subscription_notify_end(subscription->connection, subscription->session_id, END_FAILED,
                                error.message);
        subscription->session = NULL;
    }
    if (!subscription->session && !subscription->run)
        subscription_free(subscription);
}

void subscriptions_settle(struct server *server)
{
    FOREACH_SUBSCRIPTION (subscription, &server->subscriptions)
        settle(subscription);
    struct session *session;
    TAILQ_FOREACH (session, &server->sessions, link)
        session_retry_deferred(session);
}

void subscriptions_forget_session(const struct session *session)
{
    FOREACH_SUBSCRIPTION (subscription, &session->server->subscriptions) {
        if (subscription->session != session)
            continue;
        subscription->session = NULL;
        if (!subscription->run)
            subscription_free(subscription);
    }
}

void subscriptions_forget_connection(const struct connection *connection)
{
    FOREACH_SUBSCRIPTION (subscription, &connection->server->subscriptions)
        if (subscription->connection == connection)
            subscription_free(subscription);
}
