#include "daemon/capturer/bpf/feature.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/runtimes.h"
#include "daemon/capturer/track/sideband.h"
#include "daemon/ipc/reader.h"

#include <bpf/bpf.h>

/* The worker is woken each time an eighth of the ring has been written. */
#define WAKE_FRACTION_BITS 3

extern const struct feature target_feature, actions_feature, counters_feature, system_feature,
    queues_feature, lazy_feature, pet_feature, kdebug_feature, stalls_feature, timers_feature;
static const struct feature *const features[] = {
    &target_feature, &actions_feature, &counters_feature, &system_feature, &queues_feature,
    &lazy_feature,   &pet_feature,     &kdebug_feature,   &stalls_feature, &timers_feature,
};

struct bpf {
    struct capturer *capturer;
    void *states[ARRAY_LENGTH(features)];
    uint64_t reported[LOSS_COUNT];
};

#define FOREACH_HOOK(i, hook)                           \
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++) \
        if (features[i]->hook)

static const char *const loss_reasons[LOSS_COUNT] = {
    [LOSS_BUFFER_FULL] = "buffer_full",
    [LOSS_CAPTURE] = "capture_buffer_full",
    [LOSS_THREAD_STATE] = "no_kernel_memory",
};

static void read_pended_threads(struct bpf *bpf)
{
    struct error error;
    if (bpf->capturer->kernel_side->bss->settings.can_pend &&
        programs_iterate(bpf->capturer->programs, "pend_flush", NULL, &error) < 0)
        feed_note(bpf->capturer, "%s", error.message);
}

static int load(struct bpf *bpf, struct error *error)
{
    programs_begin(bpf->capturer->programs);
    FOREACH_HOOK (i, select)
        if (features[i]->select(bpf->states[i], error) < 0)
            return error_code(error);
    return programs_load(bpf->capturer->programs, error)
               ?: programs_attach(bpf->capturer->programs, error);
}

static int arm(struct bpf *bpf, struct error *error)
{
    FOREACH_HOOK (i, arm)
        if (features[i]->arm(bpf->states[i], error) < 0)
            return error_code(error);

    bool can_pend = programs_is_wanted(bpf->capturer->programs, "pend_return");
    if (!can_pend)
        read_pended_threads(bpf);
    bpf->capturer->kernel_side->bss->settings.can_pend = can_pend;
    programs_detach_unwanted(bpf->capturer->programs);
    return 0;
}

static int prepare(void *user, struct error *error)
{
    struct bpf *bpf = user;
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++)
        bpf->states[i] = state_new(bpf->capturer, features[i]->size);
    FOREACH_HOOK (i, init)
        features[i]->init(bpf->states[i]);
    if (load(bpf, error) == 0)
        return 0;
    programs_begin(bpf->capturer->programs);
    programs_detach_unwanted(bpf->capturer->programs);
    return error_code(error);
}

static int start(void *user, struct error *error)
{
    struct bpf *bpf = user;
    if (sideband_start(bpf->capturer->sideband, error) < 0)
        return error_code(error);
    uint64_t size = bpf->capturer->config->buffer_bytes;
    feed_send(bpf->capturer, MESSAGE_RING, &size, sizeof(size), NULL,
              bpf_map__fd(bpf->capturer->kernel_side->maps.ring));

    struct kernel_settings *settings = &bpf->capturer->kernel_side->bss->settings;
    settings->page_bytes = page_size();
    settings->stack_bytes = bpf->capturer->config->stack_bytes;
    settings->wake_shift = __builtin_ctzll(size) - WAKE_FRACTION_BITS;
    if (arm(bpf, error) < 0)
        return error_code(error);
    runtimes_settle(bpf->capturer->runtimes);
    __atomic_store_n(&settings->running, true, __ATOMIC_SEQ_CST);
    return 0;
}

static int configure(void *user, struct error *error)
{
    struct bpf *bpf = user;
    return load(bpf, error) < 0 ? error_code(error) : arm(bpf, error);
}

static void flush(void *user, bool read_pended)
{
    struct bpf *bpf = user;
    FOREACH_HOOK (i, flush)
        features[i]->flush(bpf->states[i]);
    if (read_pended)
        read_pended_threads(bpf);
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        uint64_t count =
            __atomic_load_n(&bpf->capturer->kernel_side->bss->losses[loss], __ATOMIC_RELAXED);
        if (count > bpf->reported[loss])
            feed_lost(bpf->capturer, clock_now(), count - bpf->reported[loss], loss_reasons[loss]);
        bpf->reported[loss] = count;
    }
}

static void stop(void *user)
{
    struct bpf *bpf = user;
    __atomic_store_n(&bpf->capturer->kernel_side->bss->settings.running, false, __ATOMIC_SEQ_CST);
    FOREACH_HOOK (i, disarm)
        features[i]->disarm(bpf->states[i]);
}

static void on_mapping(void *user, const struct tracked_mapping *mapping)
{
    struct bpf *bpf = user;
    FOREACH_HOOK (i, on_mapping)
        features[i]->on_mapping(bpf->states[i], mapping);
}

/* Any offsets are safe: they lead only to more of that process's memory. */
static void on_runtime(void *user, const struct runtime_notice *notice)
{
    struct bpf *bpf = user;
    struct kperf_bpf *kernel_side = bpf->capturer->kernel_side;
    struct kernel_runtime_key key = {notice->ticket.pid, notice->language % LANGUAGE_COUNT};
    kernel_side->bss->settings.languages |= 1U << key.language;
    if (bpf_map_update_elem(bpf_map__fd(kernel_side->maps.runtime_processes), &key, &notice->kernel,
                            BPF_ANY) < 0)
        feed_note_once(bpf->capturer,
                       "some processes will have only native frames (%s): a session follows the "
                       "language of at most %d at once; narrow the target",
                       strerror(errno), RUNTIME_PROCESSES_MAX);
}

static void on_process_exit(void *user, pid_t pid)
{
    struct kperf_bpf *kernel_side = ((struct bpf *)user)->capturer->kernel_side;
    for (struct kernel_runtime_key key = {pid}; key.language < LANGUAGE_COUNT; key.language++)
        if (kernel_side->bss->settings.languages & 1U << key.language)
            bpf_map_delete_elem(bpf_map__fd(kernel_side->maps.runtime_processes), &key);
}

static void on_message(void *user, struct message *message)
{
    struct bpf *bpf = user;
    FOREACH_HOOK (i, on_message)
        features[i]->on_message(bpf->states[i], message);
}

const struct backend bpf_backend = {
    .size = sizeof(struct bpf),
    .prepare = prepare,
    .start = start,
    .configure = configure,
    .flush = flush,
    .stop = stop,
    .on_mapping = on_mapping,
    .on_runtime = on_runtime,
    .on_process_exit = on_process_exit,
    .on_message = on_message,
};
