#include "daemon/server/service/reload.h"

#include "daemon/server/loop/errand.h"
#include "daemon/server/loop/log.h"
#include "daemon/server/service/notify.h"
#include "daemon/server/service/standing.h"

struct reading {
    const char *path;
    bool optional;
    struct settings settings;
    int result;
    struct error error;
};

static struct errand *latest;
static bool has_stopped;

void reload_apply(const struct settings *settings)
{
    policy = settings->policy;
    standing_apply(settings->sessions);
    notify_ready(NULL);
}

static void read_settings(void *data)
{
    struct reading *reading = data;
    reading->result =
        settings_load(&reading->settings, reading->path, reading->optional, &reading->error);
}

static void conclude(const struct reading *reading)
{
    latest = NULL;
    if (reading->result < 0) {
        log_message(LOG_ERR, "the old configuration stays: %s", reading->error.message);
        notify_ready(reading->error.message);
        return;
    }
    reload_apply(&reading->settings);
    log_message(LOG_INFO, "reloaded the configuration");
}

static void finish_reading(void *data, bool is_abandoned)
{
    AUTO_FREE struct reading *reading = data;
    if (!is_abandoned)
        conclude(reading);
    settings_done(&reading->settings);
}

void reload_begin(const char *path, bool optional)
{
    static const struct errand_kind reloading = {read_settings, finish_reading};
    if (has_stopped)
        return;
    notify_reloading();
    errand_abandon(latest);
    struct reading reading = {.path = path, .optional = optional};
    latest = errand_begin(&reloading, geteuid(), xcopy(&reading, sizeof(reading)));
}

void reload_stop(void)
{
    has_stopped = true;
    errand_abandon(TAKE(latest));
}
