#include "daemon/worker/analyse/latency.h"

#include "daemon/ipc/kdebug.h"
#include "daemon/worker/analyse/analysis.h"
#include "proto/query/latency/meter.h"

#include <pthread.h>
#include <sys/param.h>

static struct meter meter;
static uint32_t known_losses;
/* The stream's time, which never goes back, so that a replay of the stream gives the same sums. */
static uint64_t now;

static pthread_mutex_t latest_lock = PTHREAD_MUTEX_INITIALIZER;
static struct latency_figures latest;

static void take_event(const struct raw_event *raw)
{
    if ((int32_t)(raw->losses - known_losses) > 0) {
        known_losses = raw->losses;
        meter_note_gap(&meter);
    }
    if (raw->flags & EVENT_FROM_PROGRAM)
        return;

    struct meter_event event = {.time = now,
                                .debugid = raw->debugid,
                                .cpu = raw->header.cpu,
                                .tid = raw->header.thread.visible_tid,
                                .is_context = !(raw->flags & EVENT_MEASURED)};
    memcpy(event.args, raw->args, sizeof(event.args));
    struct latency over;
    meter_take(&meter, &event, &over);
}

static void on_record(const struct raw_header *record, size_t size)
{
    if (!analysis_config->latency.enabled)
        return;
    meter.figures.config = analysis_config->latency;
    if (record->time > worker_setup.start)
        now = MAX(now, record->time - worker_setup.start);
    if (record->kind == RAW_EVENT)
        take_event((const struct raw_event *)record);
    if (record->kind == RAW_LOST)
        meter_note_loss(&meter, ((const struct raw_lost *)record)->count);
}

static void on_watermark(uint64_t time)
{
    if (!meter.figures.config.enabled)
        return;
    pthread_mutex_lock(&latest_lock);
    latency_figures_copy(&latest, &meter.figures);
    pthread_mutex_unlock(&latest_lock);
}

void latency_copy_latest(struct latency_figures *copy)
{
    pthread_mutex_lock(&latest_lock);
    latency_figures_copy(copy, &latest);
    pthread_mutex_unlock(&latest_lock);
}

const struct analyser latency_analyser = {.on_record = on_record, .on_watermark = on_watermark};
