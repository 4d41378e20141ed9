#include "client/live/daemon.h"

#include "client/cli/signals.h"
#include "proto/base/text.h"

#include <string.h>

/* Process-wide: the wait that is under way, which the one user may interrupt. */
static struct patience patience;
static bool has_given_up;

static int on_wait(void *unused)
{
    bool gives_up = signals_are_watched() && !patience_lasts(&patience);
    has_given_up |= gives_up;
    return gives_up;
}

static void begin_wait(const char *what)
{
    patience = (struct patience){.what = what};
}

static const char *awaited_in(const char *method)
{
    if (text_equal(method, "session.start"))
        return "kperfd and its helpers to start the session";
    if (text_equal(method, "session.stop"))
        return "kperfd and its helpers to stop the session and send its last records";
    return "kperfd to answer";
}

int daemon_error(const struct kperf_client *client, struct error *error)
{
    if (has_given_up)
        return error_set(error, ERROR_BUSY,
                         "left without waiting for %s; if it hangs again, see whether kperfd, "
                         "kperfd-worker or kperfd-capturer is stopped",
                         patience.what);
    return error_set(error, error_kind_from_name(kperf_error_name(client)), "%s",
                     kperf_error_message(client));
}

int daemon_connect(const struct arguments *arguments, struct kperf_client **client,
                   struct error *error)
{
    *client = kperf_client_new();
    kperf_on_wait(*client, on_wait, NULL);
    begin_wait("kperfd to accept the connection");
    int result = arguments_has(arguments, "embedded")
                     ? kperf_connect_private(*client)
                     : kperf_connect(*client, arguments_value(arguments, "socket"));
    return result < 0 ? daemon_error(*client, error) : 0;
}

void daemon_disconnect(struct kperf_client **client)
{
    begin_wait("the private kperfd to exit");
    kperf_client_free(TAKE(*client));
}

int daemon_call(struct kperf_client *client, const char *method, json_object *params,
                json_object **result, struct error *error)
{
    return daemon_call_with_fd(client, method, params, -1, result, error);
}

int daemon_call_with_fd(struct kperf_client *client, const char *method, json_object *params,
                        int fd, json_object **result, struct error *error)
{
    AUTO_FREE char *text = NULL;
    begin_wait(awaited_in(method));
    if (kperf_call_with_fd(client, method, params ? tree_text(params) : NULL, fd, &text) < 0)
        return daemon_error(client, error);
    return result ? tree_parse(text, strlen(text), TREE_STRICT, result, error) : 0;
}

int daemon_call_session(struct kperf_client *client, const char *method, const char *session,
                        json_object **result, struct error *error)
{
    AUTO_TREE json_object *params = json_object_new_object();
    tree_set_string(params, "session", session);
    return daemon_call(client, method, params, result, error);
}
