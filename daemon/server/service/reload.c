#include "daemon/server/service/reload.h"

#include "daemon/server/loop/errand.h"
#include "daemon/server/loop/log.h"
#include "daemon/server/loop/notify.h"

struct reading {
    struct reloader *reloader;
    const char *path;
    bool optional;
    struct settings settings;
    int result;
    struct error error;
};

void reload_apply(struct reloader *reloader, const struct settings *settings)
{
    reloader->standing.server->policy = settings->policy;
    standing_apply(&reloader->standing, settings->sessions);
    notify_ready(&reloader->standing.server->notifier, NULL);
}

static void read_settings(void *data)
{
    struct reading *reading = data;
    reading->result =
        settings_load(&reading->settings, reading->path, reading->optional, &reading->error);
}

static void conclude(struct reading *reading)
{
    reading->reloader->latest = NULL;
    if (reading->result < 0 ||
        settings_check_state(&reading->settings, reading->reloader->standing.server->state_folder,
                             &reading->error) < 0) {
        log_message(LOG_ERR, "the old configuration stays: %s", reading->error.message);
        notify_ready(&reading->reloader->standing.server->notifier, reading->error.message);
        return;
    }
    reload_apply(reading->reloader, &reading->settings);
    log_message(LOG_INFO, "reloaded the configuration");
}

static void finish_reading(void *data, bool is_abandoned)
{
    AUTO_FREE struct reading *reading = data;
    if (!is_abandoned)
        conclude(reading);
    settings_done(&reading->settings);
}

void reload_begin(struct reloader *reloader, const char *path, bool optional)
{
    static const struct errand_kind reloading = {read_settings, finish_reading};
    if (reloader->has_stopped)
        return;
    notify_reloading(&reloader->standing.server->notifier);
    errand_abandon(reloader->latest);
    struct reading reading = {reloader, .path = path, .optional = optional};
    reloader->latest = errand_begin(reloader->standing.server->errands, &reloading, geteuid(),
                                    xcopy(&reading, sizeof(reading)));
}

void reload_stop(struct reloader *reloader)
{
    reloader->has_stopped = true;
    errand_abandon(TAKE(reloader->latest));
    standing_done(&reloader->standing);
}
