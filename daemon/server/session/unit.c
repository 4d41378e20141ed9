#include "daemon/server/session/unit.h"

#include "proto/base/duration.h"
#include "proto/base/text.h"

#include <poll.h>
#include <systemd/sd-bus.h>

#define MANAGER "org.freedesktop.systemd1"
#define UNIT_NAME_MAX 255
#define LOOKUP_DEADLINE (25 * SECOND)

struct unit_lookup {
    struct event_base *loop;
    char *name;
    sd_bus *bus;
    struct event *watcher;
    uint64_t deadline;
    sd_bus_message *reply;
    unit_callback *callback;
    void *user;
};

/* The types of unit that have processes. The first is the default. */
static const struct unit_type {
    const char *suffix;
    const char *interface;
} types[] = {
    {".service", MANAGER ".Service"}, {".scope", MANAGER ".Scope"}, {".slice", MANAGER ".Slice"},
    {".socket", MANAGER ".Socket"},   {".mount", MANAGER ".Mount"}, {".swap", MANAGER ".Swap"},
};

static const struct unit_type *find_type(const char *name)
{
    ARRAY_FOREACH (type, types, ARRAY_LENGTH(types))
        if (text_equal(strrchr(name, '.'), type->suffix))
            return type;
    return NULL;
}

static int unreachable(int code, struct error *error)
{
    return error_set(error, ERROR_UNSUPPORTED,
                     "cannot ask systemd for the unit over the system bus (%s); where systemd is "
                     "not running, use --cgroup or -p",
                     strerror(-code));
}

static int read_reply(const struct unit_lookup *lookup, const char **cgroup, struct error *error)
{
    const sd_bus_error *refusal = sd_bus_message_get_error(lookup->reply);
    if (sd_bus_error_has_names(refusal, SD_BUS_ERROR_SERVICE_UNKNOWN, SD_BUS_ERROR_NO_REPLY))
        return unreachable(-sd_bus_error_get_errno(refusal), error);
    if (refusal || sd_bus_message_read(lookup->reply, "v", "s", cgroup) < 0 || **cgroup == '\0')
        return error_set(error, ERROR_NOT_FOUND,
                         "no unit %s is running; `systemctl list-units` shows the system's, and a "
                         "user's unit is reached with --cgroup",
                         lookup->name);
    return 0;
}

static int on_reply(sd_bus_message *reply, void *user, sd_bus_error *unused)
{
    struct unit_lookup *lookup = user;
    lookup->reply = sd_bus_message_ref(reply);
    return 0;
}

static void on_ready(evutil_socket_t fd, short events, void *user);

static void watch(struct unit_lookup *lookup, uint64_t timeout)
{
    short events = sd_bus_get_events(lookup->bus) & POLLOUT ? EV_READ | EV_WRITE : EV_READ;
    if (lookup->watcher)
        event_free(lookup->watcher);
    lookup->watcher = event_new(lookup->loop, sd_bus_get_fd(lookup->bus), events, on_ready, lookup);
    struct timeval wait = duration_to_timeval(timeout);
    event_add(lookup->watcher, &wait);
}

static void on_ready(evutil_socket_t fd, short events, void *user)
{
    struct unit_lookup *lookup = user;
    /* sd-bus closes its descriptor if the peer hangs up. */
    event_del(lookup->watcher);
    int result = 1;
    while (result > 0 && !lookup->reply)
        result = sd_bus_process(lookup->bus, NULL);
    uint64_t now = clock_now();
    if (!lookup->reply && result == 0 && now < lookup->deadline) {
        watch(lookup, lookup->deadline - now);
        return;
    }
    struct error error;
    const char *cgroup = NULL;
    result = lookup->reply ? read_reply(lookup, &cgroup, &error)
                           : unreachable(result ?: -ETIMEDOUT, &error);
    lookup->callback(result < 0 ? NULL : cgroup, result < 0 ? &error : NULL, lookup->user);
}

static int send_request(struct unit_lookup *lookup)
{
    AUTO_FREE char *path = NULL;
    int result = sd_bus_path_encode("/org/freedesktop/systemd1/unit", lookup->name, &path);
    if (result >= 0)
        result = sd_bus_open_system(&lookup->bus);
    if (result < 0)
        return result;
    return sd_bus_call_method_async(lookup->bus, NULL, MANAGER, path,
                                    "org.freedesktop.DBus.Properties", "Get", on_reply, lookup,
                                    "ss", find_type(lookup->name)->interface, "ControlGroup");
}

int unit_lookup_new(struct event_base *loop, const char *name, unit_callback *callback, void *user,
                    struct unit_lookup **result, struct error *error)
{
    if (name[0] == '\0' || strlen(name) > UNIT_NAME_MAX)
        return error_set(error, ERROR_INVALID_CONFIG, "a unit's name has 1 to %d bytes",
                         UNIT_NAME_MAX);
    struct unit_lookup *lookup = xmalloc(sizeof(*lookup));
    *lookup = (struct unit_lookup){
        .loop = loop,
        .name = xasprintf("%s%s", name, find_type(name) ? "" : types[0].suffix),
        .deadline = clock_now() + LOOKUP_DEADLINE,
        .callback = callback,
        .user = user,
    };
    int code = send_request(lookup);
    if (code < 0) {
        unit_lookup_free(lookup);
        return unreachable(code, error);
    }
    watch(lookup, 0);
    *result = lookup;
    return 0;
}

void unit_lookup_free(struct unit_lookup *lookup)
{
    if (!lookup)
        return;
    if (lookup->watcher)
        event_free(lookup->watcher);
    sd_bus_message_unref(lookup->reply);
    sd_bus_close_unref(lookup->bus);
    free(lookup->name);
    free(lookup);
}
