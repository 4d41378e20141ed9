/* Loads the programs that find stalls. */
#include "daemon/capturer/bpf/descriptors.h"
#include "daemon/capturer/bpf/feature.h"
#include "daemon/capturer/feed.h"

/* Each exit comes before its entry, so that no entry is seen whose exit is missed. */
static const char *const interrupt_programs[] = {
    "stall_device_exit",      "stall_device_entry",      "stall_soft_exit", "stall_soft_entry",
    "stall_timer_exit",       "stall_timer_entry",       "stall_call_exit", "stall_call_entry",
    "stall_single_call_exit", "stall_single_call_entry", "stall_work_exit", "stall_work_entry",
};
static const char *const stall_programs[] = {
    "stall_syscall_exit", "stall_syscall_entry", "stall_switch",
    "stall_waking",       "stall_wakeup",        "stall_new_thread",
};

struct stalls {
    struct capturer *capturer;
    bool adopted;
};

static int select_programs(void *user, struct error *error)
{
    struct stalls *stalls = user;
    if (stalls->capturer->config->stalls.threshold == 0)
        return 0;
    ARRAY_FOREACH (name, interrupt_programs, ARRAY_LENGTH(interrupt_programs))
        programs_want_if_possible(stalls->capturer->programs, *name,
                                  "a wake-up from such an interrupt is put down to the "
                                  "thread that it interrupted");
    ARRAY_FOREACH (name, stall_programs, ARRAY_LENGTH(stall_programs))
        programs_want(stalls->capturer->programs, *name);
    if (stalls->capturer->config->stalls.partial) {
        programs_want(stalls->capturer->programs, "stall_adopt");
        programs_want(stalls->capturer->programs, "stall_report_unfinished");
    }
    return 0;
}

static int arm(void *user, struct error *error)
{
    struct stalls *stalls = user;
    stalls->capturer->kernel_side->bss->stall_threshold =
        stalls->capturer->config->stalls.threshold;
    if (stalls->capturer->config->stalls.threshold > 0)
        descriptors_arm(stalls->capturer);
    return 0;
}

static void visit_threads(struct stalls *stalls, const char *program)
{
    struct error error;
    if (programs_is_wanted(stalls->capturer->programs, program) &&
        programs_iterate(stalls->capturer->programs, program, NULL, &error) < 0)
        feed_note(stalls->capturer, "%s", error.message);
}

/* The first flush is the first moment at which the kernel side is running. */
static void flush(void *user)
{
    struct stalls *stalls = user;
    if (!stalls->adopted)
        visit_threads(stalls, "stall_adopt");
    stalls->adopted = true;
}

static void disarm(void *user)
{
    struct stalls *stalls = user;
    visit_threads(stalls, "stall_report_unfinished");
}

const struct feature stalls_feature = {.size = sizeof(struct stalls),
                                       .select = select_programs,
                                       .arm = arm,
                                       .flush = flush,
                                       .disarm = disarm};
