/* The BPF backend's feature for traced events and triggers. */
#include "daemon/capture/bpf/feature.h"
#include "daemon/capture/events/rules.h"
#include "daemon/capture/events/sources.h"
#include "daemon/capture/feed.h"

static struct event_table wanted;

static int select_programs(struct error *error)
{
    uint32_t probe_ids[EVENT_RULES_MAX] = {0};
    ARRAY_FOREACH (entry, capturer.config->events.entries, capturer.config->events.n_entries)
        if (entry->spec.kind != EVENT_KIND_DEBUGID)
            return error_set(error, ERROR_UNSUPPORTED, "this version cannot set probes");
    rules_build(&wanted, capturer.config, probe_ids);
    sources_select(&wanted);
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

static int arm(struct error *error)
{
    struct event_settings *settings = &kernel_side->bss->event_settings;
    if (sources_arm(&wanted, error) < 0)
        return error_code(error);
    uint32_t spare = !settings->active;
    settings->tables[spare] = wanted;
    __atomic_store_n(&settings->active, spare, __ATOMIC_SEQ_CST);
    return 0;
}

const struct feature kdebug_feature = {
    .select = select_programs,
    .arm = arm,
    .flush = report_skipped,
    .disarm = sources_disarm,
};
