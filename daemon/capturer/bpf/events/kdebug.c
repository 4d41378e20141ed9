/* The BPF backend's feature for traced events and triggers. */
#include "daemon/capturer/bpf/events/attachment.h"
#include "daemon/capturer/bpf/events/markers.h"
#include "daemon/capturer/bpf/events/probes.h"
#include "daemon/capturer/bpf/events/rules.h"
#include "daemon/capturer/bpf/events/sources.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/kernel/feature.h"

static struct event_table wanted;

static int select_programs(struct error *error)
{
    uint32_t probe_ids[EVENT_RULES_MAX] = {0};
    if (probes_select(probe_ids, error) < 0)
        return error_code(error);
    rules_build(&wanted, capturer.config, probe_ids);
    sources_select(&wanted);
    markers_select();
    return 0;
}

static void report_skipped(void)
{
    static uint64_t reported[TRIGGERS_MAX];
    const struct rate_window *rates = kernel_side->bss->event_settings.rates;
    for (uint32_t trigger = 0; trigger < TRIGGERS_MAX; trigger++) {
        uint64_t skipped = __atomic_load_n(&rates[trigger].skipped, __ATOMIC_RELAXED);
        if (skipped == reported[trigger])
            continue;
        struct raw_skipped raw = {.header = feed_header(RAW_SKIPPED, clock_now(), 0, 0),
                                  .count = skipped - reported[trigger],
                                  .trigger = trigger};
        feed_record(&raw, sizeof(raw), NULL);
        reported[trigger] = skipped;
    }
}

static void report_throttling(void)
{
    static uint64_t reported;
    uint64_t count = __atomic_load_n(&kernel_side->bss->event_settings.throttled, __ATOMIC_RELAXED);
    if (count > 0 && reported == 0)
        feed_note("the kernel throttled a counter, so samples are missing; raise its count, or "
                  "kernel.perf_event_max_sample_rate");
    if (count > reported)
        feed_lost(clock_now(), count - reported, "throttled");
    reported = count;
}

static int arm(struct error *error)
{
    struct event_settings *settings = &kernel_side->bss->event_settings;
    if (probes_arm(error) < 0 || markers_arm(error) < 0 || sources_arm(&wanted, error) < 0)
        return error_code(error);
    /* What was skipped so far belongs to the old triggers. */
    report_skipped();
    uint32_t spare = !settings->active;
    settings->tables[spare] = wanted;
    __atomic_store_n(&settings->active, spare, __ATOMIC_SEQ_CST);
    probes_drop_unwanted();
    return 0;
}

static void flush(void)
{
    report_skipped();
    report_throttling();
    markers_report();
    attachments_follow();
    if (capturer.running)
        markers_prune();
}

static void disarm(void)
{
    sources_disarm();
    probes_disarm();
}

const struct feature kdebug_feature = {
    .select = select_programs,
    .arm = arm,
    .flush = flush,
    .disarm = disarm,
    .on_mapping = markers_on_mapping,
};
