/* The BPF backend's feature for traced events and triggers. */
#include "daemon/capturer/bpf/events/attachment.h"
#include "daemon/capturer/bpf/events/markers.h"
#include "daemon/capturer/bpf/events/probes.h"
#include "daemon/capturer/bpf/events/rules.h"
#include "daemon/capturer/bpf/events/sources.h"
#include "daemon/capturer/bpf/feature.h"
#include "daemon/capturer/feed.h"

struct kdebug {
    struct capturer *capturer;
    struct asker asker;
    struct attachments attachments;
    struct probes probes;
    struct markers markers;
    struct sources sources;
    struct event_table wanted;
    uint64_t skipped[TRIGGERS_MAX]; /* these two as far as they have been reported */
    uint64_t throttled;
};

static void init(void *user)
{
    struct kdebug *kdebug = user;
    kdebug->asker = (struct asker){kdebug->capturer, -1, markers_on_answer, &kdebug->markers};
    kdebug->attachments.capturer = kdebug->capturer;
    kdebug->probes = (struct probes){kdebug->capturer, &kdebug->asker, &kdebug->attachments};
    kdebug->markers = (struct markers){kdebug->capturer, &kdebug->asker, &kdebug->attachments};
    kdebug->sources.capturer = kdebug->capturer;
}

static int select_programs(void *user, struct error *error)
{
    struct kdebug *kdebug = user;
    uint32_t probe_ids[EVENT_RULES_MAX] = {0};
    if (probes_select(&kdebug->probes, probe_ids, error) < 0)
        return error_code(error);
    rules_build(&kdebug->wanted, kdebug->capturer->config, probe_ids,
                kdebug->capturer->setup.restricted);
    sources_select(&kdebug->sources, &kdebug->wanted);
    markers_select(&kdebug->markers);
    return 0;
}

static void report_skipped(struct kdebug *kdebug)
{
    const struct rate_window *rates = kdebug->capturer->kernel_side->bss->event_settings.rates;
    for (uint32_t trigger = 0; trigger < TRIGGERS_MAX; trigger++) {
        uint64_t skipped = __atomic_load_n(&rates[trigger].skipped, __ATOMIC_RELAXED);
        if (skipped == kdebug->skipped[trigger])
            continue;
        struct raw_skipped raw = {.header = feed_header(RAW_SKIPPED, clock_now(), 0, 0),
                                  .count = skipped - kdebug->skipped[trigger],
                                  .trigger = trigger};
        feed_record(kdebug->capturer, &raw, sizeof(raw), NULL);
        kdebug->skipped[trigger] = skipped;
    }
}

static void report_throttling(struct kdebug *kdebug)
{
    uint64_t count = __atomic_load_n(&kdebug->capturer->kernel_side->bss->event_settings.throttled,
                                     __ATOMIC_RELAXED);
    if (count > 0 && kdebug->throttled == 0)
        feed_note(kdebug->capturer,
                  "the kernel throttled a counter, so samples are missing; raise its count, or "
                  "kernel.perf_event_max_sample_rate");
    if (count > kdebug->throttled)
        feed_lost(kdebug->capturer, clock_now(), count - kdebug->throttled, "throttled");
    kdebug->throttled = count;
}

static int arm(void *user, struct error *error)
{
    struct kdebug *kdebug = user;
    struct event_settings *settings = &kdebug->capturer->kernel_side->bss->event_settings;
    if (probes_arm(&kdebug->probes, error) < 0 || markers_arm(&kdebug->markers, error) < 0 ||
        sources_arm(&kdebug->sources, &kdebug->wanted, error) < 0)
        return error_code(error);
    /* What was skipped so far belongs to the old triggers. */
    report_skipped(kdebug);
    uint32_t spare = !settings->active;
    settings->tables[spare] = kdebug->wanted;
    __atomic_store_n(&settings->active, spare, __ATOMIC_SEQ_CST);
    probes_drop_unwanted(&kdebug->probes);
    return 0;
}

static void flush(void *user)
{
    struct kdebug *kdebug = user;
    report_skipped(kdebug);
    report_throttling(kdebug);
    markers_report(&kdebug->markers);
    attachments_follow(&kdebug->attachments);
    if (kdebug->capturer->running)
        markers_prune(&kdebug->markers);
}

static void on_mapping(void *user, const struct tracked_mapping *mapping)
{
    struct kdebug *kdebug = user;
    markers_on_mapping(&kdebug->markers, mapping);
}

static void disarm(void *user)
{
    struct kdebug *kdebug = user;
    sources_disarm(&kdebug->sources);
    probes_disarm(&kdebug->probes);
}

const struct feature kdebug_feature = {
    .size = sizeof(struct kdebug),
    .init = init,
    .select = select_programs,
    .arm = arm,
    .flush = flush,
    .disarm = disarm,
    .on_mapping = on_mapping,
};
