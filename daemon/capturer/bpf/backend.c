#include "daemon/capturer/feed.h"
#include "daemon/capturer/kernel/feature.h"
#include "daemon/capturer/track/sideband.h"

/* The worker is woken each time a sixteenth of the ring has been written. */
#define WAKE_FRACTION_BITS 4

static const struct feature *const features[] = {
    &target_feature, &actions_feature, &sampling_feature,
    &kdebug_feature, &stalls_feature,  &timers_feature,
};

#define FOREACH_HOOK(feature, hook)                           \
    ARRAY_FOREACH (feature, features, ARRAY_LENGTH(features)) \
        if ((*(feature))->hook)

static const char *const loss_reasons[LOSS_COUNT] = {
    [LOSS_BUFFER_FULL] = "buffer_full",
    [LOSS_CAPTURE] = "capture_buffer_full",
    [LOSS_THREAD_STATE] = "no_kernel_memory",
};

void pending_want(void)
{
    programs_want("pend_return");
    programs_want("pend_flush");
}

static void read_pended_threads(void)
{
    struct error error;
    if (kernel_side->bss->settings.can_pend && programs_iterate("pend_flush", NULL, &error) < 0)
        feed_note("%s", error.message);
}

static int load(struct error *error)
{
    programs_begin();
    FOREACH_HOOK(feature, select)
    if ((*feature)->select(error) < 0)
        return error_code(error);
    return programs_load(error) ?: programs_attach(error);
}

static int arm(struct error *error)
{
    FOREACH_HOOK(feature, arm)
    if ((*feature)->arm(error) < 0)
        return error_code(error);

    bool can_pend = programs_is_wanted("pend_return");
    if (!can_pend)
        read_pended_threads();
    kernel_side->bss->settings.can_pend = can_pend;
    programs_detach_unwanted();
    return 0;
}

static int prepare(struct error *error)
{
    if (load(error) == 0)
        return 0;
    programs_begin();
    programs_detach_unwanted();
    return error_code(error);
}

static int start(struct error *error)
{
    if (sideband_start(error) < 0)
        return error_code(error);
    uint64_t size = capturer.config->buffer_bytes;
    channel_send(HELPER_FD_CAPTURE, MESSAGE_RING, &size, sizeof(size),
                 bpf_map__fd(kernel_side->maps.ring));

    struct kernel_settings *settings = &kernel_side->bss->settings;
    settings->page_bytes = page_size();
    settings->stack_bytes = capturer.config->stack_bytes;
    settings->wake_shift = __builtin_ctzll(size) - WAKE_FRACTION_BITS;
    if (arm(error) < 0)
        return error_code(error);
    __atomic_store_n(&settings->running, true, __ATOMIC_SEQ_CST);
    return 0;
}

static int configure(struct error *error)
{
    return load(error) < 0 ? error_code(error) : arm(error);
}

static void flush(bool read_pended)
{
    static uint64_t reported[LOSS_COUNT];
    FOREACH_HOOK(feature, flush)
    (*feature)->flush();
    if (read_pended)
        read_pended_threads();
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        uint64_t count = __atomic_load_n(&kernel_side->bss->losses[loss], __ATOMIC_RELAXED);
        if (count > reported[loss])
            feed_lost(clock_now(), count - reported[loss], loss_reasons[loss]);
        reported[loss] = count;
    }
}

static void stop(void)
{
    __atomic_store_n(&kernel_side->bss->settings.running, false, __ATOMIC_SEQ_CST);
    FOREACH_HOOK(feature, disarm)
    (*feature)->disarm();
}

static void on_mapping(const struct tracked_mapping *mapping)
{
    FOREACH_HOOK(feature, on_mapping)
    (*feature)->on_mapping(mapping);
}

static void on_message(struct message *message)
{
    FOREACH_HOOK(feature, on_message)
    if ((*feature)->on_message(message))
        return;
}

const struct backend bpf_backend = {
    .prepare = prepare,
    .start = start,
    .configure = configure,
    .flush = flush,
    .stop = stop,
    .on_mapping = on_mapping,
    .on_message = on_message,
};
