/* Counts latencies straight from the raw events. A busy target makes a million of those a second,
 * far more than could be named, encoded and sent. */
#include "daemon/ipc/kdebug.h"
#include "daemon/worker/analyse/analysis.h"
#include "proto/query/latency/meter.h"

#include <sys/param.h>

struct gauge {
    struct analysis *analysis;
    struct meter meter;
    uint32_t known_losses;
};

static void take_event(struct gauge *gauge, const struct raw_event *raw)
{
    if ((int32_t)(raw->losses - gauge->known_losses) > 0) {
        gauge->known_losses = raw->losses;
        meter_note_gap(&gauge->meter);
    }
    if (raw->flags & EVENT_FROM_PROGRAM)
        return;

    struct meter_event event = {.time = gauge->analysis->outbox.now,
                                .debugid = raw->debugid,
                                .cpu = raw->header.cpu,
                                .tid = raw->header.thread.visible_tid,
                                .is_context = !(raw->flags & EVENT_MEASURED)};
    memcpy(event.args, raw->args, sizeof(event.args));
    struct latency over;
    meter_take(&gauge->meter, &event, &over);
}

static void on_record(void *user, const struct raw_header *record, size_t size)
{
    struct gauge *gauge = user;
    if (!gauge->analysis->config->latency.enabled)
        return;
    gauge->meter.figures.config = gauge->analysis->config->latency;
    if (record->kind == RAW_EVENT)
        take_event(gauge, (const struct raw_event *)record);
    if (record->kind == RAW_LOST)
        meter_note_loss(&gauge->meter, ((const struct raw_lost *)record)->count);
}

static void on_watermark(void *user, uint64_t time)
{
    struct gauge *gauge = user;
    if (gauge->meter.figures.config.enabled)
        handoff_put_latency(gauge->analysis->outbox.handoff, &gauge->meter.figures);
}

const struct analyser latency_analyser = {sizeof(struct gauge), .on_record = on_record,
                                          .on_watermark = on_watermark};
